"""One agent on a real Mosquitto."""

import signal
import socket
import subprocess
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi_agent.config import Http
from csi_agent.serving.network.connecting import page_url
from csi_agent.serving.network.mqtt import topics
from csi_agent.serving.network.mqtt.outbox import Outbox
from daemons import running, until
from peers import Mosquitto, Subscriber, settings
from support import agent, program

REPORT, STATUS = "csi-agent/room/report", "csi-agent/room/status"


def test_home_assistant_finds_the_room_and_its_button_works(tmp_path, broker, subscriber):
    def configs():
        found = {each.topic for each in subscriber.messages if each.topic.endswith("/config")}
        return [config for topic in found for config in subscriber.heard(topic)]

    level = "csi-agent/Caf%C3%A9%20%231%2F%2B"
    subscriber.publish(f"{level}/command", {"op": "adapt", "count": 7}, retain=True)
    words = "--mqtt", broker.url, "--room", "Café #1/+", "--source", "sim:speed=30"
    with running(tmp_path, *words) as daemon:
        config = until(configs)[0]
        assert config["device"]["name"] == "Café #1/+ (simulated)"
        count, button = (config["components"][key] for key in ("count", "relearn"))
        assert count["value_template"] == "{{ value_json.count }}"
        assert count["availability_mode"] == "all"
        for each in count["availability"]:
            subscriber.latest(each["topic"], "online".__eq__)
        state = subscriber.latest(count["state_topic"], lambda state: state["count"] == 0)
        assert (state["occupancy"], state["zone"], state["adaptation"]) == ("OFF", None, "idle")

        subscriber.publish(button["command_topic"], button["payload_press"])
        assert subscriber.latest(f"{level}/reply")["reply"]["label"]["count"] == 0
        subscriber.coming(count["state_topic"], lambda state: "Taught" in state["adaptation"])
        assert daemon.report(lambda report: report["adapted"])

        for nonsense in (b"\xff", b"[]", b'{"op": "dance", "ref": "r"}', b" " * 20_000):
            subscriber.publish(button["command_topic"], nonsense)
        until(lambda: len(subscriber.heard(f"{level}/reply")) == 5)
        replies = subscriber.heard(f"{level}/reply")[1:]
        assert all(reply["error"] for reply in replies)
        assert replies[2]["ref"] == "r"

        subscriber.publish("homeassistant/status", "online")
        until(lambda: len(configs()) == 2)
    subscriber.latest(f"{level}/status", "offline".__eq__)


def test_a_silent_room_is_unavailable_and_a_killed_agent_offline(tmp_path, broker, subscriber):
    with running(tmp_path, "--mqtt", broker.url, "--source", f"esp32:{tmp_path}/none") as daemon:
        assert subscriber.latest(REPORT)["count"] is None
        assert subscriber.latest("csi-agent/room/signal") == "offline"
        assert subscriber.latest("csi-agent/room/state")["occupancy"] is None
        subscriber.latest(STATUS, "online".__eq__)
        daemon.process.kill()
        daemon.process.wait()
        subscriber.latest(STATUS, "offline".__eq__)


def test_twins_show_in_status_and_only_the_elder_speaks(tmp_path, broker, subscriber):
    def install(name, people):
        (tmp_path / name).mkdir()
        source = f"sim:speed=10,people={people}"
        return running(tmp_path / name, "--mqtt", broker.url, "--source", source)

    def has_twin(daemon):
        return "twin: " in agent("status", "--socket", daemon.socket).stdout

    with install("elder", 0) as elder:
        subscriber.latest(REPORT, lambda report: report["count"] == 0)
        with install("younger", 2) as younger:
            until(lambda: has_twin(elder) and has_twin(younger))
            since = len(subscriber.messages)
            later = younger.report(lambda report: report["occupied"])["t"] + 10
            younger.report(lambda report: report["t"] > later)
            specs = {report["sources"][0]["spec"] for report in subscriber.heard(REPORT, since)}
            assert specs == {"sim:speed=10,people=0"}
            assert "offline" not in subscriber.heard(STATUS)
            younger.process.kill()
            younger.process.wait()
        until(lambda: subscriber.heard(STATUS)[-2:] == ["offline", "online"])
        assert not has_twin(elder)
        with install("heir", 2) as heir:
            until(lambda: has_twin(heir))
            elder.process.terminate()
            assert elder.process.wait() == 0
            subscriber.latest(REPORT, lambda report: report["occupied"])
            assert subscriber.heard(STATUS)[-1] == "online" and not has_twin(heir)


def test_the_hold_time_bridges_an_absence_and_outlasts_a_restart(tmp_path, broker, subscriber):
    state, scene = "csi-agent/room/state", tmp_path / "scene"
    words = "--mqtt", broker.url, "--source", f"sim:speed=20,scene={scene}"
    subscriber.publish("csi-agent/room/hold", "600.0", retain=True)
    scene.write_text("2")
    with running(tmp_path, *words) as daemon:
        subscriber.latest(state, lambda state: state["occupancy"] == "ON")
        scene.write_text("0")
        held = subscriber.latest(state, lambda state: state["count"] == 0)
        assert (held["occupancy"], held["hold_s"]) == ("ON", 600)
        for nonsense in ("nan", "-1", "soon", "0"):
            subscriber.publish("csi-agent/room/hold", nonsense)
        subscriber.latest(state, lambda state: state["occupancy"] == "OFF")
        assert daemon.status()["dropped"]["refused_messages"] == 3


def test_reports_wait_for_the_broker_and_what_does_not_fit_is_counted(tmp_path, broker, subscriber):
    config = settings(tmp_path, mqtt={"url": broker.url, "buffer_s": 30, "discovery": False})
    with running(tmp_path, *config, "--source", "sim:speed=30") as daemon:
        subscriber.latest(REPORT)
        broker.stop()
        away = daemon.report(lambda report: report["dropped"].get("mqtt_messages"))
        daemon.process.send_signal(signal.SIGSTOP)  # The subscriber must be back first.
        broker.start()
        until(lambda: subscriber.subscriptions == 2)
        daemon.process.send_signal(signal.SIGCONT)
        subscriber.latest(REPORT, lambda report: report["t"] > away["t"])
        last = subscriber.latest(REPORT, lambda r: r["t"] > daemon.status()["t"] - 10)
        dropped = daemon.status()["dropped"]["mqtt_messages"]
    seconds = {report["t"] for report in subscriber.heard(REPORT)}
    missing = set(range(1, last["t"])) - seconds
    assert 0 < dropped <= len(missing) <= dropped + 10  # A few may die inside the broker.
    assert not any(each.topic.startswith("homeassistant") for each in subscriber.messages)


def test_tls_and_credentials(tmp_path, certificate):
    passwords = tmp_path / "passwords"
    subprocess.run(
        [program("mosquitto_passwd"), "-c", "-b", passwords, "me", "hun:ter@2"], check=True
    )
    guarded = f"password_file {passwords}\ncertfile {certificate.cert}\nkeyfile {certificate.key}"
    guarded += f"\ncafile {certificate.cert}\nrequire_certificate true"

    def log_in(client):
        client.tls_set(*map(str, (certificate.cert, certificate.cert, certificate.key)))
        client.username_pw_set("me", "hun:ter@2")

    def agent_with(password, **files):
        url = f"mqtts://me:{password}@127.0.0.1:{broker.port}"
        mine = {"cert_file": certificate.cert, "key_file": certificate.key}
        config = settings(tmp_path, mqtt={"url": url, **mine, **files})
        return running(tmp_path, *config, "--source", "sim:speed=10")

    with Mosquitto(tmp_path, guarded) as broker, Subscriber(broker, prepare=log_in) as subscriber:
        with agent_with("hun%3Ater%402") as daemon:
            until(lambda: "certificate verify failed" in daemon.log.read_text())
        with agent_with("hunter3", ca_file=certificate.cert) as daemon:
            until(lambda: "check the username and password" in daemon.log.read_text())
            assert "hunter3" not in daemon.log.read_text()
        assert not subscriber.messages
        with agent_with("hun%3Ater%402", ca_file=certificate.cert):
            assert subscriber.latest(REPORT, lambda report: report["state"] == "ok")["count"] == 0


def test_a_server_that_is_no_broker_is_tried_again(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        words = "--mqtt", f"127.0.0.1:{server.getsockname()[1]}", "--source", "sim:speed=10"
        with running(tmp_path, *words) as daemon:
            for nonsense in (b"HTTP/1.1 400 Bad Request\r\n\r\n", b"\x90\x01\x00", b"\x30\x01\x00"):
                with server.accept()[0] as connection:
                    connection.recv(1024)
                    connection.sendall(nonsense)
            assert daemon.report(lambda report: report["state"] == "ok")


@pytest.mark.parametrize(
    ("section", "complaint"),
    [
        ({"url": "http://me:hunter2@127.0.0.1"}, "expected mqtt://"),
        ({"url": "mqtt://me:hunter2@127.0.0.1:x"}, "expected mqtt://"),
        ({"url": "mqtt://127.0.0.1", "ca_file": "ca.pem"}, "write mqtts://"),
        ({"url": "mqtts://127.0.0.1", "ca_file": "ca.pem"}, "ca.pem: No such file"),
        ({"url": "mqtt://127.0.0.1", "prefix": "a/#"}, "no wildcard"),
        ({"url": "mqtt://127.0.0.1", "role": "worker"}, "takes no --source"),
        ({"role": "edge"}, "give --mqtt"),
    ],
)
def test_a_mistake_stops_the_start(tmp_path, section, complaint):
    places = "--socket", tmp_path / "socket", "--site", tmp_path / "site"
    config = settings(tmp_path, mqtt=section)
    done = agent("run", *config, *places, "--source", "sim", check=False, timeout=60)
    assert done.returncode == 1
    assert complaint in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.parametrize(
    ("http", "link"),
    [
        ({}, None),
        ({"listen": "127.0.0.1:8080", "proxy": "172.30.32.2"}, None),
        ({"listen": "0.0.0.0:8080"}, "http://192.0.2.7:8080/"),
        ({"listen": "[fd00::1]:443", "cert_file": "cert.pem"}, "https://[fd00::1]:443/"),
        ({"listen": "8080", "url": "https://rooms.example"}, "https://rooms.example/"),
    ],
)
def test_the_link_to_the_page_is_one_that_others_can_follow(http, link):
    assert page_url(Http(**http), "192.0.2.7") == link


def test_what_was_not_confirmed_goes_again_in_order():
    outbox, sent = Outbox(100, Counter()), []

    def send(_topic, payload):
        sent.append(payload)
        return len(sent)

    for payload in (b"a", b"b", b"c"):
        outbox.put(("topic", payload))
    outbox.drain(send)
    outbox.confirm(1)
    outbox.put(("topic", b"d"))
    outbox.rewind()
    outbox.drain(send)
    assert b"".join(sent) == b"abcbcd"


@given(st.text(st.sampled_from("aA1 -_./#+$@%é😀"), min_size=1, max_size=64).map(str.strip))
def test_a_room_s_name_stays_text(name):
    if name:
        assert not set(topics.level(name)) & set("/#+$@")
        assert topics.room_at(topics.level(name)) == name
        folder = topics.identifier(name)
        assert set(folder) <= set("0123456789abcdefA-_")
        assert 0 < len(folder) <= 64
        assert folder != topics.identifier(f"{name}/")
