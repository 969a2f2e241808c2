"""A worker's overview and history of a whole building, through a real Mosquitto."""

import csv
import io
import time
from collections import Counter

import pytest

from csi_agent import __version__, config
from csi_agent.serving.history.live import History
from csi_agent.serving.network.messages import to_json
from csi_agent.serving.network.mqtt import overview
from csi_agent.serving.room import Room
from daemons import running, until
from peers import fetch, settings, store_history, working
from signals import Levels
from support import agent, free_port

TOKEN = "correct-horse-battery-staple"


def counted(people, **more):
    """A lone agent's report."""
    report = Room(Levels(), live=True).report
    answer = {"state": "ok", "reason": None, "count": people, "occupied": people > 0}
    return report | answer | {"adapted": True} | more


def rooms(port):
    return {each["room"]: each for each in fetch(port, "/overview").content["rooms"]}


def kinds(room):
    return [each["kind"] for each in room["attention"]]


def test_edges_and_lone_agents_are_listed_with_their_use_and_their_needs(
    tmp_path, broker, subscriber
):
    port, own_port = free_port(), free_port()
    (tmp_path / "edge").mkdir()
    (crowded := tmp_path / "edge" / "config.toml").write_text("capacity = 1")
    on_broker = "--mqtt", broker.url, "--source", "sim:people=4"
    as_edge = "--config", crowded, "--role", "edge", "--room", "=Lab", "--http", own_port
    subscriber.publish("csi-agent/Attic/status", "offline", retain=True)
    with (
        working(tmp_path, broker, "--http", port),
        running(tmp_path / "edge", *on_broker, *as_edge) as edge,
        running(tmp_path, *on_broker, "--room", "Café") as lone,
    ):
        until(lambda: sum(bool(each["occupied"]) for each in rooms(port).values()) == 2)
        until(lambda: kinds(rooms(port)["=Lab"]) == ["over_capacity"])
        assert rooms(port)["=Lab"]["page"] == f"http://127.0.0.1:{own_port}/"
        edge.report(lambda report: "over_capacity" in kinds(report))
        assert kinds(rooms(port)["Attic"]) == ["offline"]
        reports = fetch(port, "/rooms").content
        assert [each["room"] for each in reports] == ["=Lab", "Attic", "Café"]
        assert reports[2].keys() >= lone.status().keys()
        until(lambda: fetch(port, "/metrics").content.count("\ncsi_people{") == 2)
        assert fetch(port, "/health").content["rooms"] == 1
        assert [each.get("version") for each in reports] == [__version__, None, __version__]
        assert fetch(port, "/metrics").content.count(f',version="{__version__}"}} 1.0') == 2

        def peaks():
            text = agent("history", "--csv", "--socket", tmp_path / "worker.sock").stdout
            return {row["room"] for row in csv.DictReader(io.StringIO(text)) if row["peak_count"]}

        until(lambda: peaks() == {"'=Lab", "Café"})
        for daemon in (edge, lone):
            daemon.process.kill()
            daemon.process.wait()
        until(lambda: {room["state"] for room in rooms(port).values()} == {"offline"})
        assert {each["count"] for each in fetch(port, "/rooms").content} == {None}
        subscriber.publish("csi-agent/Attic/status", "", retain=True)
        until(lambda: "Attic" not in rooms(port))


def test_an_offline_room_stays_listed_when_worker_and_broker_restart(tmp_path, broker, subscriber):
    port, began = free_port(), time.time()
    with working(tmp_path, broker, "--http", port):
        for name in ("Lab", "Old"):
            until(
                lambda n=name: (
                    subscriber.publish(f"csi-agent/{n}/report", counted(1)) or n in rooms(port)
                )
            )
        subscriber.publish("csi-agent/Old/status", "", retain=True)
        until(lambda: "Old" not in rooms(port))
    broker.stop()
    broker.start()
    with working(tmp_path, broker, "--http", port):
        [(name, room)] = rooms(port).items()
    assert (name, room["count"]) == ("Lab", None) and began - 1 <= room["last_heard"] <= time.time()


def test_a_thousand_rooms_behind_a_token(tmp_path, broker, subscriber):
    port, allowed = free_port(), {"Authorization": f"Bearer {TOKEN}"}
    guarded = settings(tmp_path, http={"listen": str(port), "token": TOKEN})
    store_history(tmp_path / "sites/history-main.sqlite", "r0", time.time() - 1, [9] * 600)
    silent = {"state": "no_signal", "rate_hz": 0, "silent_s": 200, "sender": None, "link": None}
    report = counted(2, receivers={"door": silent})

    def listed():
        for number in range(1000):
            subscriber.client.publish(f"csi-agent/r{number}/report", to_json(report))
        subscriber.publish("csi-agent/bad/report", {"count": "many"})
        found = fetch(port, "/overview", **allowed).content["rooms"]
        time.sleep(0.5)
        return sum(each["count"] == 2 for each in found) == 1000 and found

    with working(tmp_path, broker, *guarded):
        for path in ("/rooms", "/overview", "/history?by=day", "/history.csv", "/metrics"):
            assert fetch(port, path).status == 401
            assert fetch(port, path, Origin="http://evil.example", **allowed).status == 403
        assert fetch(port, "/").status == 200
        found = until(listed)
        refusal = agent("status", "--socket", tmp_path / "worker.sock", check=False)
    assert len(found) == 1000
    assert found[0]["today"]["peak_count"] == 9
    assert "Receiver door has been silent for 3 minutes" in found[0]["attention"][0]["text"]
    assert "this is a worker" in refusal.stderr


@pytest.mark.parametrize("error_s", [0, -1800, 1800, -1e9])
def test_a_backlog_is_recorded_when_it_happened_whatever_the_edge_s_clock(
    tmp_path, monkeypatch, error_s
):
    added, now = [], 2e9
    history = History(config.History(days=0), tmp_path / "none", Counter())
    monkeypatch.setattr(
        history, "add", lambda _, report, late: added.append((report["count"], now - late))
    )
    clocks = type("Clocks", (), {"time": lambda: now, "monotonic": lambda: now})
    monkeypatch.setattr(overview, "time", clocks)
    building = overview.Overview(history, 1)
    for second in range(60):
        now = 2e9 + (50 if 10 < second < 50 else second)
        building.add("lab", counted(second, time=2e9 + second + error_s))
    assert added[-59:] == [(second, 2e9 + second) for second in range(1, 60)]
    assert added[:-59] in ([], [(0, 2e9)])
