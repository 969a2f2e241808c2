"""Edges and workers, through a real Mosquitto."""

import json
import re

import numpy as np
import pytest

from csi_agent.client import Client
from csi_agent.errors import UserError
from csi_agent.estimating import methods
from csi_agent.formats.recording import Writer
from csi_agent.input.simulator import Simulation
from csi_agent.serving.network.mqtt import features
from daemons import running, until
from peers import Mosquitto, observed, settings, working
from support import ROOT, agent

REPORT = "csi-agent/lab/report"
ANSWER = ("t", "state", "count", "confidence", "adapted", "packets", "receivers")


def record(folder, scenes, lost_after_s=np.inf):
    """Nine receivers' files. The last one can end early."""
    folder.mkdir()
    room = Simulation(seed=1, receivers=9)
    paths = [folder / f"{number}.csi" for number in range(1, 10)]
    for people, seconds in scenes:
        room.walk(people)
        for path, batch in zip(paths, room.advance(seconds), strict=True):
            with Writer(path, simulated=True) as writer:
                writer.write([batch[batch.t < lost_after_s] if path == paths[-1] else batch])
    return paths


def test_nine_receivers_through_an_edge_and_a_worker(tmp_path, broker, subscriber):
    as_edge = "--role", "edge", "--mqtt", broker.url, "--room", "lab"
    scene = tmp_path / "scene"
    simulated = f"sim:seed=1,receivers=9,speed=8,scene={scene}"

    def enter(people):
        scene.write_text(str(people))
        edge.report(lambda report: report["sources"][0]["truth"]["count"] == people)

    def is_counted(people):
        enter(people)
        subscriber.coming(REPORT, lambda report: report["count"] == people and report["adapted"])

    with running(tmp_path, *as_edge, "--source", simulated) as edge:
        assert "No worker" in edge.report(lambda r: "worker" in r["reason"])["reason"]
        assert "No worker" in agent("adapt", "--list", "--socket", edge.socket, check=False).stderr
        with working(tmp_path, broker) as worker:
            edge.report(lambda report: report["state"] == "ok")
            for people in (0, 1):
                enter(people)
                teach = "--count", people, "--samples", 12, "--countdown", 3
                assert "Taught" in agent("adapt", "--socket", edge.socket, *teach).stdout
            is_counted(1)
            assert not edge.site.exists()

            broker.stop()
            with Client(edge.socket) as client, pytest.raises(UserError):
                until(lambda: not client.request("labels"))
            broker.start()
            is_counted(0)
            worker.kill()
            worker.wait()
        subscriber.latest("csi-agent/@main/status", "offline".__eq__)
        with working(tmp_path, broker):
            is_counted(1)
            keys = edge.report(lambda report: report["count"] == 1).keys()
            edge.process.kill()
            edge.process.wait()
            subscriber.latest("csi-agent/lab/status", "offline".__eq__)
            silent = subscriber.latest(REPORT, lambda report: report["state"] == "no_signal")
            assert silent["count"] is None
            assert "edge has stopped" in silent["reason"]

    site = tmp_path / "sites" / "lab"
    # Which seconds a live lesson gets is chance, and exact counts need fixed ones.
    for people in (0, 1):
        lesson = record(tmp_path / f"lesson-{people}", [(people, 14)])
        given = [word for file in lesson for word in ("--from", file)]
        agent("adapt", "--site", site, "--count", people, "--samples", 12, *given)
    files = record(tmp_path / "visit", [(0, 8), (1, 12), (4, 12)], lost_after_s=14)
    replayed = agent("replay", *files, "--site", site, "--json").stdout
    local = [json.loads(line) for line in replayed.splitlines()]
    sources = [word for file in files for word in ("--source", f"file:{file},speed=8")]
    since = len(subscriber.messages)
    with working(tmp_path, broker), running(tmp_path, *as_edge, *sources):
        subscriber.coming(REPORT, lambda report: report["t"] >= len(local))
    remote = [report for report in subscriber.heard(REPORT, since) if report["t"]][: len(local)]
    assert [[r[key] for key in ANSWER] for r in remote] == [[r[k] for k in ANSWER] for r in local]
    assert (local[6]["count"], local[18]["count"]) == (0, 1)
    assert local[-2]["count"] > 2
    assert local[-2]["receivers"]["9"]["state"] == "no_signal"
    assert keys >= local[0].keys()


class Edges:
    """Publishes a walker's features as any room."""

    def __init__(self, subscriber):
        self.subscriber = subscriber
        self.method = methods.load()
        self.seconds = observed(self.method, people=1, seconds=8)

    def packed(self, t, seen):
        return features.pack(features.Message(t, 1e9 + t, True, 0, seen), self.method, False)

    def play(self, level, group="main"):
        for t, seen in enumerate(self.seconds, 1):
            self.subscriber.publish(f"csi-agent/{level}/features/{group}", self.packed(t, seen))

    def is_answered(self, level, group="main"):
        self.play(level, group)
        last = self.subscriber.latest(f"csi-agent/{level}/report", lambda r: r["t"] >= 8)
        return last["occupied"]

    def refusal(self, level, payload):
        since = len(self.subscriber.messages)
        self.subscriber.publish(f"csi-agent/{level}/features/main", payload)
        said = until(lambda: self.subscriber.heard(f"csi-agent/{level}/steering", since))
        return said[-1]["refusal"]


def test_no_room_disturbs_another(tmp_path, broker, subscriber):
    edges = Edges(subscriber)
    sound = edges.packed(1, edges.seconds[-1])
    (tmp_path / "sites" / "damaged").mkdir(parents=True)
    (tmp_path / "sites" / "damaged" / "site.json").write_text("{")
    subscriber.publish("csi-agent/old/features/main", sound, retain=True)
    with working(tmp_path, broker, *settings(tmp_path, mqtt={"max_rooms": 3})):
        assert edges.is_answered("good")
        assert "msgpack" in edges.refusal("good", b"\xc1")
        assert "topic level" in edges.refusal("g%6Fod", sound)
        assert "printable" in edges.refusal("a%00b", sound)
        spoiled = observed(edges.method, people=1, seconds=3)[-1]
        spoiled["1"].features["motion"][0] = np.nan
        assert "numbers" in edges.refusal("other", edges.packed(1, spoiled))

        subscriber.publish("csi-agent/damaged/features/main", sound)
        until(lambda: "damaged" in (tmp_path / "worker.log").read_text())
        assert "is damaged" in edges.refusal("damaged", sound)

        assert edges.is_answered("..%2F%23%2B")
        assert subscriber.latest("csi-agent/..%2F%23%2B/report")["room"] == "../#+"
        assert "3 rooms" in edges.refusal("fourth", sound)

        subscriber.publish("csi-agent/good/features/main", edges.packed(11, edges.seconds[-1]))
        report = subscriber.latest("csi-agent/good/report", lambda report: report["t"] == 11)
        assert report["losses"]["seconds_not_received"] == 2
        assert report["time"] == 1e9 + 11
    assert not subscriber.heard("csi-agent/old/report")


def test_workers_share_rooms_by_group(tmp_path, broker, subscriber):
    edges, upstairs = Edges(subscriber), tmp_path / "upstairs"
    with (
        working(tmp_path, broker),
        working(upstairs, broker, *settings(upstairs, mqtt={"group": "floor 2"})),
    ):
        assert edges.is_answered("hall")
        assert edges.is_answered("attic", group="floor%202")
        subscriber.publish("csi-agent/attic/command", {"op": "labels"})
        site = subscriber.latest("csi-agent/attic/reply")["reply"]["site"]
        assert site == str(upstairs / "sites" / "attic")
    for room in ("hall", "attic"):
        assert [r["t"] for r in subscriber.heard(f"csi-agent/{room}/report")][:8] == [*range(1, 9)]
    assert len(subscriber.heard("csi-agent/attic/reply")) == 1


def test_an_edge_says_why_its_worker_refuses_it(tmp_path, broker):
    other = ROOT / "tests" / "fixtures" / "model-format-1.tflite"
    as_edge = "--role", "edge", "--mqtt", broker.url, "--source", "sim:speed=5", "--model", other
    with working(tmp_path, broker), running(tmp_path, *as_edge) as edge:
        report = edge.report(lambda report: "different models" in report["reason"])
    assert (report["state"], report["count"]) == ("no_worker", None)


def test_the_controls_work_through_an_edge_and_the_worker_keeps_them(tmp_path, broker, subscriber):
    def shows(**settings):
        edge.report(lambda report: report.get("settings") == settings)

    as_edge = "--role", "edge", "--mqtt", broker.url, "--source", "sim:speed=5,people=1"
    with running(tmp_path, *as_edge, "--sensitivity", "low") as edge:
        with working(tmp_path, broker, "--sensitivity", "high", "--hold", 30):
            shows(sensitivity="low", hold_s=30)
            with Client(edge.socket) as client:
                assert client.settings(hold_s=7) == {"sensitivity": "low", "hold_s": 7}
            for leaf, payload in ("sensitivity", "normal"), ("longest_hold", "9.0"):
                subscriber.publish(f"csi-agent/room/{leaf}", payload)
            wanted = {"sensitivity": "normal", "longest_hold_s": 9, "basis": "moving"}
            subscriber.latest("csi-agent/room/state", lambda state: state | wanted == state)
            subscriber.publish("csi-agent/room/nobody", "PRESS")
            edge.report(lambda report: report["corrections"] == 1)
        edge.report(lambda report: report["state"] == "no_worker")
        with working(tmp_path, broker):
            shows(sensitivity="normal", hold_s=9)


def test_an_edge_s_twin_neither_disturbs_it_nor_takes_its_answers(tmp_path, broker):
    as_edge = "--role", "edge", "--mqtt", broker.url, "--source"
    (tmp_path / "twin").mkdir()
    with working(tmp_path, broker), running(tmp_path, *as_edge, "sim:speed=5") as edge:
        edge.report(lambda report: report["count"] == 0)
        with running(tmp_path / "twin", *as_edge, "sim:speed=5,people=2") as twin:
            report = twin.report(lambda report: report["t"] > 10)
            assert (report["count"], report["attention"][0]["kind"]) == (None, "twin")
            with Client(edge.socket) as client:
                assert client.request("labels")["labels"] == []
            edge.report(lambda r: r["count"] == 0 and r["attention"][0]["kind"] == "twin")


def test_the_manual_s_broker_rules_let_a_building_work(tmp_path):
    manual = (ROOT / "docs" / "network.md").read_text()
    rules = re.findall(r"^    ((?:pattern|user|topic) .*)", manual, re.MULTILINE)
    (tmp_path / "acl").write_text("\n".join(rules) + "\n")
    with Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/acl") as broker:
        url = f"mqtt://%s@127.0.0.1:{broker.port}"
        as_edge = "--role", "edge", "--mqtt", url % "lab", "--room", "lab"
        with (
            working(tmp_path, broker, "--mqtt", url % "worker"),
            running(tmp_path, *as_edge, "--source", "sim:speed=10") as edge,
        ):
            edge.report(lambda report: report["count"] == 0)
            with Client(edge.socket) as client:
                assert client.request("labels")["labels"] == []
