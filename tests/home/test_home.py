"""`run --rooms`, through the real daemon."""

import json
import random
import shutil
import signal
import stat
import subprocess
import threading
import zipfile
from contextlib import suppress

import pytest

from csi_agent.client import Client
from csi_agent.errors import UserError
from csi_agent.serving.history.store import Store
from csi_agent.serving.home import backup, lone, registry
from daemons import running, until
from homes import Home, sending, walked
from peers import Mosquitto, Subscriber
from standins.own_board import OwnBoard, Powered
from support import AGENT, agent

A, B, C = "127.0.0.2", "127.0.0.3", "127.0.0.4"
ODD = "Küche/#1 <b>"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


def refusal(done):
    assert done.returncode == 1
    return done.stderr


def answered_s(home, room):
    rooms = home.ask("history", by="summary", room=room)["rooms"]
    return [use["room"] for use in rooms if use["coverage"]]


def test_boards_are_found_assigned_followed_and_replaced(home):
    with home.running():
        home.command("rooms", "add", ODD)
        home.command("rooms", "add", "Hall", "--capacity", 4)
        assert "already" in refusal(home.command("rooms", "add", "hall", check=False))
        assert f"--room: Hall, {ODD}" in refusal(home.command("status", check=False))
        with sending(home.port, A, device=0xA1):
            until(lambda: home.found(A)["rate_hz"] > 100)
            (found,) = home.listed("boards")
            assert (found["name"], found["room"]) == (f"{A}-a1", None)
            assert home.ask("status", room=ODD)["sources"][0]["packets"] == 0
            home.report(ODD, lambda report: "no board yet" in report["reason"])
            home.command("boards", "assign", A, ODD)
            home.report(ODD)
            home.teach(ODD)
            assert "high" in home.command("settings", "--room", ODD, "--sensitivity", "high").stdout
            with subprocess.Popen(
                [*AGENT, "watch", "--json", "--socket", home.socket, "--room", ODD],
                stdout=subprocess.PIPE,
            ) as watching:
                watched = json.loads(watching.stdout.readline())
                watching.terminate()
            assert watched["room"] == ODD
            doctor = home.command("doctor", "--room", ODD, "--seconds", 1)
            assert f"receiver {A}-a1" in doctor.stdout
            home.command("correct", "--room", ODD, "--count", 1)
            assert "1 person" in home.command("adapt", "--list", "--room", ODD).stdout
        hall = json.loads(home.command("status", "--json", "--room", "Hall").stdout)
        assert (hall["count"], hall["capacity"], hall["packets"]) == (None, 4, 0)
        assert hall["settings"]["sensitivity"] == "normal"

        with sending(home.port, B, device=0xA1):  # a new lease
            until(lambda: [(b["address"], b["room"]) for b in home.ask("boards")] == [(B, ODD)])
            assert list(home.report(ODD)["receivers"]) == [f"{A}-a1"]
        with sending(home.port, C, device=0xC3):
            home.command("boards", "replace", f"{A}-a1", home.found(C)["name"])
            report = home.report(ODD, lambda r: r["receivers"][f"{C}-c3"]["state"] == "ok")
            assert report["adapted"] and list(report["receivers"]) == [f"{C}-c3"]
        with sending(home.port, A, mhz=2462):
            home.command("boards", "replace", C, home.found(A)["name"])
            changed = home.report(ODD, lambda report: report["state"] == "link_changed")
            assert "channel 11 (taught: 6)" in changed["reason"]


def retained(broker):
    with Subscriber(broker) as late:
        late.publish("end", "end")
        late.latest("end")
        return {m.topic: m.payload for m in late.messages if m.retain}


def test_a_rename_keeps_all_and_a_removal_leaves_nothing(home, tmp_path):
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as heard,
        home.running("--mqtt", broker.url),
        sending(home.port, A, device=1),
    ):
        home.furnish("Old", A)
        home.teach("Old")
        heard.publish("csi-agent/Old/hold", "90", retain=True)
        heard.latest("csi-agent/Old/state", lambda state: state["hold_s"] == 90)
        (device,) = {m.topic for m in heard.messages if m.topic.startswith("homeassistant/")}
        before = heard.latest(device)["components"]

        home.command("rooms", "rename", "Old", "New")
        after = heard.latest(device, lambda config: config["device"]["name"] == "New")["components"]
        assert [c["unique_id"] for c in after.values()] == [c["unique_id"] for c in before.values()]
        assert heard.coming("csi-agent/New/report")["adapted"]
        heard.publish("csi-agent/New/command", {"op": "labels"})
        assert heard.latest("csi-agent/New/reply")["reply"]["labels"]
        assert (
            list(home.ask("history")["rooms"]) == until(lambda: answered_s(home, "New")) == ["New"]
        )
        kept = retained(broker)
        assert kept["csi-agent/New/hold"] == b"90" and not any("Old" in topic for topic in kept)

        assert "--yes" in refusal(home.command("rooms", "remove", "New", input="", check=False))
        assert len(home.listed("rooms")) == 1
        broker.stop()
        home.ask("backup")  # It stores the history.
        home.command("rooms", "remove", "New", input="y\n")
        assert home.found(A)["room"] is None
        broker.start()
        until(lambda: not registry.read(home.rooms).leftovers)
    assert not list((home.rooms / "sites").iterdir())
    assert not Store(home.rooms / "history.sqlite").journal()


def test_a_removal_deletes_the_device_and_what_the_broker_kept(home, tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as heard:
        with home.running("--mqtt", broker.url):
            home.ask("add_room", name="Hall")
            heard.latest("csi-agent/Hall/status", lambda status: status == "online")
            (device,) = {m.topic for m in heard.messages if m.topic.startswith("homeassistant/")}
            (will,) = heard.latest(device)["components"]["state"]["availability"]
            home.ask("remove_room", room="Hall")
            for topic in device, "csi-agent/Hall/status", "csi-agent/Hall/signal":
                until(lambda topic=topic: heard.heard(topic)[-1] == "")
            home.ask("add_room", name="Lab")
            heard.latest("csi-agent/Lab/status", lambda status: status == "online")
            home.process.kill()
            home.process.wait()
        heard.latest(will["topic"], lambda status: status == "offline")
        assert b"online" not in retained(broker).values()


def test_of_two_daemons_rooms_with_one_name_only_the_elder_speaks(home, tmp_path):
    def kinds(report):
        return {each["kind"] for each in report["attention"]}

    def speakers(name):
        since = len(heard.messages)
        for _ in range(3):
            heard.coming(f"csi-agent/{name}/report")
        return {report["capacity"] for report in heard.heard(f"csi-agent/{name}/report", since)}

    (tmp_path / "lone.toml").write_text('room = "Hall"\ncapacity = 1\nsources = ["sim"]')
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as heard,
        running(tmp_path, "--config", tmp_path / "lone.toml", "--mqtt", broker.url) as elder,
        home.running("--mqtt", broker.url),
    ):
        heard.publish("csi-agent/Hall/hold", "90", retain=True)
        for name in "Hall", "Lab":
            home.ask("add_room", name=name, capacity=2)
        home.report("Hall", lambda report: "twin" in kinds(report))
        assert "twin" in kinds(elder.status()) - kinds(home.ask("status", room="Lab"))
        assert (speakers("Hall"), speakers("Lab")) == ({1}, {2})

        home.ask("rename_room", room="Hall", name="Porch")
        elder.report(lambda report: "twin" not in kinds(report))
        kept = retained(broker)
        assert (kept["csi-agent/Hall/status"], kept["csi-agent/Hall/hold"]) == (b"online", b"90")

        home.ask("rename_room", room="Porch", name="Hall")
        home.report("Hall", lambda report: "twin" in kinds(report))
        elder.process.kill()
        elder.process.wait()
        heard.coming("csi-agent/Hall/report", lambda report: report["capacity"] == 2)


def test_a_damaged_site_stops_no_other_room(home):
    with sending(home.port, A, device=1):
        with home.running():
            home.furnish("Hall", A)
            home.ask("add_room", name="Lab")
        site = registry.site_of(home.rooms, registry.read(home.rooms).room("Lab").id)
        site.mkdir(exist_ok=True)
        (site / "site.json").write_text("{")
        with home.running():
            home.report("Hall")
            lab = home.ask("status", room="Lab")
            assert (lab["state"], lab["count"]) == ("failed", None)
            assert "damaged" in lab["attention"][0]["text"]
            second = agent("run", "--rooms", home.rooms, "--socket", site / "s", check=False)
            assert "a running csi-agent uses" in refusal(second)


def test_a_kill_during_changes_loses_none_that_was_confirmed(home):
    confirmed, timing = ["room 0"], random.Random(0)
    with sending(home.port, A, device=1):
        with home.running():
            home.furnish(confirmed[0], A)
            home.teach(confirmed[0])
        for _ in range(3):
            with home.running(), Client(home.socket) as client:
                (room,) = [each for each in client.request("rooms") if each["boards"]]
                assert room["adapted"]
                assert room["name"] in (confirmed[-1], f"room {len(confirmed)}")
                threading.Timer(timing.uniform(0.05, 0.3), home.process.kill).start()
                with suppress(UserError):
                    while True:
                        name, spare = f"room {len(confirmed)}", f"spare {timing.random()}"
                        client.request("rename_room", room=room["id"], name=name)
                        confirmed.append(name)
                        client.request("add_room", name=spare)
                        client.request("remove_room", room=spare)
                assert home.process.wait() == -signal.SIGKILL
    assert len(confirmed) > 3
    with home.running():
        until(lambda: not registry.read(home.rooms).leftovers)
    sites = {site.name for site in (home.rooms / "sites").iterdir()}
    assert sites <= registry.read(home.rooms).names.keys()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The backup of a lone room that was taught, with a secret in its config."""
    folder = tmp_path_factory.mktemp("lone")
    alone = Home(folder)
    (folder / "lone.toml").write_text('capacity = 3\n[forwarder]\nsecret = "sixteen-letters!"')
    flags = "--source", f"udp:{alone.port}", "--room", "Lone", "--config", folder / "lone.toml"
    with running(folder, *flags), sending(alone.port, A, device=1):
        alone.report("Lone")
        alone.teach("Lone")
        alone.ask("settings", hold_s=77)
        until(lambda: answered_s(alone, "Lone"))  # A fast board's seconds are ahead of the clock.
        assert [room["boards"] for room in alone.ask("rooms")] == [[f"{A}-1"]]
        assert "--rooms DIR" in refusal(alone.command("rooms", "add", "Hall", check=False))
        alone.command("backup", folder / "backup")
        assert "already there" in refusal(alone.command("backup", folder / "backup", check=False))
    return folder / "backup"


def test_a_lone_room_is_taken_into_a_home_whole(home, saved):
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    with home.running():
        home.ask("add_room", name="Hall")
        with pytest.raises(UserError, match="stop it first"):
            backup.restore(saved, home.rooms, add=True)
    with pytest.raises(UserError, match="has rooms already"):
        backup.restore(saved, home.rooms)
    agent("restore", saved, "--rooms", home.rooms, "--add")
    assert "sixteen-letters!" in (home.rooms / "config.toml").read_text()
    assert registry.read(home.rooms).room("Lone").device == "Lone"
    assert "Lone" in agent("history", "--rooms", home.rooms, "--summary").stdout
    with home.running():
        assert answered_s(home, "Lone") == ["Lone"]
        with sending(home.port, A, device=1):
            report = home.report("Lone")
    assert (report["adapted"], report["capacity"], report["settings"]["hold_s"]) == (True, 3, 77)
    backup.restore(saved, home.rooms, overwrite=True)
    assert list(registry.read(home.rooms).names.values()) == ["Lone"]


def test_stopped_rooms_are_taken_in_from_their_configs(home, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(lone, "UNITS_CONFIGS", tmp_path)
    monkeypatch.setattr(lone, "UNITS_STATE", tmp_path / "state")
    agent("simulate", tmp_path / "empty.dat", "--count", 0, "--seconds", 12)
    agent(
        "adapt", "--from", tmp_path / "empty.dat", "--count", 0, "--site", tmp_path / "state/a/site"
    )
    shutil.copytree(tmp_path / "state/a", tmp_path / "state/b")
    texts = {"a": "", "b": "", "c": f'room = "Lone"\nsite = "{saved.parent}/site"'}
    for name, text in texts.items():
        (tmp_path / f"{name}.toml").write_text(text)
        backup.restore(tmp_path / f"{name}.toml", home.rooms, add=True)
    with home.running(), sending(home.port, A, device=1):
        assert answered_s(home, "Lone") == ["Lone"] and home.report("Lone")["adapted"]
        rooms = {room["name"]: room["boards"] for room in home.ask("rooms") if room["adapted"]}
    assert rooms == {"a": ["1"], "b": ["b-1"], "Lone": [f"{A}-1"]}


def test_a_lone_room_of_our_own_boards_is_taken_in_with_its_keys(tmp_path):
    own = {f"127.0.18.{n}": OwnBoard(bytes([2, 0, 0, 0, 0, n])) for n in (1, 2)}
    home = Home(tmp_path, f"boards:127.0.0.1,at={'+'.join(own)}")
    with Powered(own, walked()):
        with running(tmp_path, "--source", home.source, "--room", "Lone"):
            home.report("Lone")
            home.command("boards", "blink", "000002")
            until(lambda: own["127.0.18.2"].identify)
            home.command("backup", tmp_path / "backup")
        backup.restore(tmp_path / "backup", home.rooms)
        with home.running():
            links = home.report("Lone")["receivers"]
    assert links.keys() == {"000001-from-000002", "000002-from-000001"}


def test_a_damaged_or_newer_backup_is_refused_before_anything_is_written(saved, tmp_path):
    def with_manifest(**changes):
        with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "zip", "w") as new:
            manifest = json.loads(old.read(backup.MANIFEST))
            for name in manifest["files"]:
                new.writestr(name, old.read(name))
            new.writestr(backup.MANIFEST, json.dumps(manifest | changes))
        return (tmp_path / "zip").read_bytes()

    whole = saved.read_bytes()
    middle = len(whole) // 2
    for content, words in [
        (whole[:middle], "not a zip file"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "cannot restore"),
        (with_manifest(format=2), "format 2"),
        (with_manifest(files=["../rooms.json"]), "other files"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(UserError, match=words):
            backup.restore(tmp_path / "bad", tmp_path / "rooms")
        assert not (tmp_path / "rooms").exists()
