"""A real edge, and a real worker with a building's rooms, on a real Mosquitto. Simulated CSI."""

import http.client
import itertools
import json
import os
import shutil
import sys
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgpack
from measure import percent_of_a_core, show, wall_seconds

from csi_agent.common.label import Label
from csi_agent.estimating import methods
from csi_agent.formats.packing import pack
from csi_agent.input.simulator import Simulation
from csi_agent.serving.network.mqtt import features
from csi_agent.teaching import changes
from csi_agent.teaching.gathering import Gathering

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from daemons import memory_mb, running, until
from peers import Mosquitto, Subscriber, as_json, fetch, observed, working
from support import free_port

SECONDS, SETTLE_SECONDS = 15, 5
POSTS_PER_S = 5  # from each receiver, as `--send` makes them
METHOD = methods.load()


def paced(steps: Callable[[int], None], per_second: int) -> Callable[[int], None]:
    """A function that takes the next so many seconds of numbered steps, in real time."""
    numbers = itertools.count()

    def play(seconds: int) -> None:
        start = time.monotonic()
        for n in range(seconds * per_second):
            time.sleep(max(0, start + n / per_second - time.monotonic()))
            steps(next(numbers))

    return play


def edge(folder: Path, broker: Mosquitto, kind: str) -> None:
    room, port, bodies = Simulation(receivers=9, rate_hz=100), free_port(), []
    room.walk(2)
    for _ in range((SECONDS + SETTLE_SECONDS) * POSTS_PER_S):
        for number, batch in enumerate(room.advance(1 / POSTS_PER_S)):
            bodies.append(
                json.dumps(as_json(batch, f"r{number}"), separators=(",", ":"))
                if kind == "json"
                else msgpack.packb({"receiver": f"r{number}", "chunk": pack([batch])})
            )
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def post(n: int) -> None:
        connection.request("POST", "/csi", bodies[n], {"Content-Type": f"application/{kind}"})
        assert b"packets" in connection.getresponse().read()

    words = "--role", "edge", "--mqtt", broker.url, "--http", port
    with working(folder, broker), running(folder, *words) as daemon:
        until(lambda: "live page" in daemon.log.read_text())
        play = paced(post, 9 * POSTS_PER_S)
        play(SETTLE_SECONDS)
        load = percent_of_a_core(daemon.process.pid, partial(play, SECONDS))
        assert daemon.status()["occupied"]
        show(f"edge, 9 receivers at 100 Hz posting {kind}", load, "% core", at_most=10)
        show("  its memory", memory_mb(daemon.process.pid), "MB")
    per_receiver = sum(map(len, bodies)) / 9 / (SECONDS + SETTLE_SECONDS)
    show("  posted by each receiver", per_receiver / 1000, "KB/s")


def teach(site: Path, receivers: int) -> None:
    lessons = []
    for people in range(3):
        gathering = Gathering(Label(count=people), 20, {})
        for seen in observed(METHOD, people, 20, receivers=receivers):
            gathering.add(seen)
        lessons.append(gathering.finish())
    changes.teach(site, METHOD, lessons)


def worker(folder: Path, broker: Mosquitto, rooms: int, receivers: int, *words: object) -> None:
    """Every room is adapted and occupied, which costs the most."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    teach(site := folder / "site", receivers)
    names = [f"r{receivers}-{number}" for number in range(rooms)]
    for name in names:
        shutil.copytree(site, folder / "sites" / name, copy_function=os.link)
    seconds = observed(METHOD, 2, 30, receivers=receivers)[2:]
    ticks_per_s, steering = 50, 0
    answered: Counter[str] = Counter()

    def hear(_client: object, _data: object, message: object) -> None:
        nonlocal steering
        if message.topic.endswith("/steering"):
            steering = zlib.crc32(message.payload)
        elif b'"occupied":true' in message.payload:
            answered.update(reports=1, bytes=len(message.payload))

    def packed(t: int) -> bytes:
        message = features.Message(t + 1, time.time(), True, steering, seconds[t % len(seconds)])
        return features.pack(message, METHOD, False)

    def publish(tick: int) -> None:
        payload = packed(tick // ticks_per_s)
        for name in names[tick % ticks_per_s :: ticks_per_s]:
            edges.client.publish(f"csi-agent/{name}/features/main", payload)

    topics = [("csi-agent/+/report", 0), ("csi-agent/+/steering", 0)]
    with working(folder, broker, *words) as process, Subscriber(broker, topics) as edges:
        edges.client.on_message = hear
        play = paced(publish, ticks_per_s)
        for _ in range(30):  # until every site is open
            answered.clear()
            play(2)
            if 0.95 < answered["reports"] / (2 * rooms) < 1.05:
                break
        answered.clear()
        load = percent_of_a_core(process.pid, partial(play, SECONDS))
        rate = answered["reports"] / SECONDS
        name = f"worker, {rooms:,} rooms of {receivers} receiver(s)" + ", --http" * bool(words)
        show(name, load, "% core", at_most=100)
        show("  reports that reached a subscriber", rate, "/s", at_least=0.99 * rooms)
        show(
            "  CPU for each",
            1e4 * load / rate,
            "us",
            at_most=250 if receivers == 1 and not words else None,
        )
        show("  its memory", memory_mb(process.pid), "MB")
        for path in ("/overview", "/rooms", "/metrics") if words else ():
            show(f"  GET {path}", wall_seconds(partial(fetch, words[1], path), 2), "s")
    show("  features of each room", len(packed(9)) / 1000, "KB/s")
    show("  reports of each room", answered["bytes"] / answered["reports"] / 1000, "KB/s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name)) as mosquitto:
        edge(Path(name), mosquitto, "msgpack")
        edge(Path(name), mosquitto, "json")
        worker(Path(name), mosquitto, rooms=1000, receivers=1)
        worker(Path(name), mosquitto, 1000, 1, "--http", free_port())
        worker(Path(name), mosquitto, rooms=100, receivers=9)
