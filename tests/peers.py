"""What an agent meets on the network: a real Mosquitto, a subscriber, a worker, an HTTP client."""

import http.client
import json
import socket
import subprocess
from contextlib import contextmanager, suppress

import paho.mqtt.client as paho

from csi_agent.input.simulator import Simulation
from csi_agent.sensing.receiver import Receivers
from csi_agent.sensing.timeline import Timeline
from csi_agent.serving.history.seconds import Run, encode
from csi_agent.serving.history.store import Store
from daemons import PATIENCE_S, started, until
from support import AGENT, free_port, program


class Mosquitto:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / "mosquitto.conf"
        # Started by root, it would otherwise become a user who cannot read the test's folder.
        self._config.write_text(f"user root\nlistener {self.port} 127.0.0.1\n{settings}\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [program("mosquitto"), "-c", self._config]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        until(self._listens)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        assert self.process.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Subscriber:
    """Keeps every message of its topics, through restarts of the broker."""

    def __init__(self, broker, topics="#", prepare=lambda client: None):
        self.messages = []
        self.subscriptions = 0
        self.client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe(topics)
        client.on_subscribe = self._subscribed
        client.on_message = lambda _, __, message: self.messages.append(message)
        client.reconnect_delay_set(0.05, 0.1)
        prepare(client)
        client.connect("127.0.0.1", broker.port)

    def __enter__(self):
        self.client.loop_start()
        until(lambda: self.subscriptions)
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def _subscribed(self, *_):
        self.subscriptions += 1

    def publish(self, topic, payload, retain=False):
        payload = json.dumps(payload) if isinstance(payload, dict) else payload
        self.client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(PATIENCE_S)

    def heard(self, topic, since=0):
        """Its payloads, as maps where they are JSON and otherwise as text."""
        texts = [each.payload.decode() for each in self.messages[since:] if each.topic == topic]
        return [json.loads(text) if text.startswith("{") else text for text in texts]

    def latest(self, topic, condition=bool):
        """Wait until the topic's newest message meets the condition."""
        return until(lambda: [x for x in self.heard(topic)[-1:] if condition(x)])[0]

    def coming(self, topic, condition=bool):
        """Wait for a message that meets the condition and has yet to arrive."""
        since = len(self.messages)
        return until(lambda: [x for x in self.heard(topic, since) if condition(x)])[0]


def settings(folder, **sections):
    """The flags for a config file with these sections."""
    lines = []
    for section, keys in sections.items():
        lines += [f"[{section}]", *(f"{k} = {json.dumps(v, default=str)}" for k, v in keys.items())]
    folder.mkdir(exist_ok=True)
    (folder / "config.toml").write_text("\n".join(lines))
    return "--config", folder / "config.toml"


@contextmanager
def working(folder, broker, *words):
    """A worker with its sites and log in the folder."""
    log = folder / "worker.log"
    role = ["--role", "worker", "--mqtt", broker.url, "--site", folder / "sites"]
    role += ["--socket", folder / "worker.sock"]
    with started([*AGENT, "run", *role, *map(str, words)], log) as process:
        until(lambda: process.poll() is not None or "connected to" in log.read_text())
        assert process.poll() is None, log.read_text()
        yield process


def fetch(port, path, body=None, tls=None, **headers):
    """A GET, or with a body a POST. The response has `content`, parsed if it is JSON."""
    if isinstance(body, dict):
        body = json.dumps(body)
    headers = {"Content-Type": "application/json"} | {
        key.replace("_", "-"): value for key, value in headers.items()
    }
    kind, options = (
        (http.client.HTTPSConnection, {"context": tls}) if tls else (http.client.HTTPConnection, {})
    )
    connection = kind("127.0.0.1", port, timeout=PATIENCE_S, **options)
    try:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        content = response.read()
    finally:
        connection.close()
    kind = response.getheader("Content-Type")
    read = json.loads if "json" in kind else bytes.decode if "text/" in kind else bytes
    response.content = read(content)
    return response


def as_json(batch, receiver):
    """A post in the plain form, as a receiver's own firmware would write it."""
    parts = batch.csi.reshape(len(batch), -1).view("f4").astype(int).tolist()
    packets = [{"t": t, "csi": csi} for t, csi in zip(batch.t.tolist(), parts, strict=True)]
    axes = {
        "tones": batch.layout.tones.tolist(),
        "rx": batch.csi.shape[2],
        "tx": batch.csi.shape[3],
    }
    return {"receiver": receiver, **axes, "packets": packets}


def observed(method, people, seconds, **room):
    """What an edge would see in each second of a simulated room."""
    simulation, receivers = Simulation(**room), Receivers(method)
    simulation.walk(people)
    recordings = {str(n): iter([[batch]]) for n, batch in enumerate(simulation.advance(seconds), 1)}
    return [receivers.observe(heard, {}) for _, heard in Timeline().merge(recordings)][:seconds]


def store_history(path, room, start, counts, at_least=False):
    """Add a count, or None, for each second from the Unix time `start`."""
    store = Store(path)
    store.append([Run(room, int(start), bytes(encode(count, None, at_least) for count in counts))])
    store.fold()
    store.close()
