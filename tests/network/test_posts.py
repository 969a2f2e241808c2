"""CSI that reaches an agent by POST."""

import random
import time
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest

from csi_agent.client import Client
from csi_agent.errors import UserError
from csi_agent.formats.packing import pack
from csi_agent.input.simulator import Simulation
from csi_agent.serving.network.http import posters, posts, sender
from daemons import running, until
from homes import Home
from peers import as_json, fetch, settings
from signals import steady
from support import agent, free_port

TOKEN = "correct-horse-battery-staple"
MSGPACK = {"Content_Type": "application/msgpack"}
PLAIN = {"receiver": "door", "tones": [-1, 1], "packets": []}
MATRIX = [1, 2, 3, 4]


def test_receivers_with_their_own_clocks_and_encodings_are_joined(tmp_path):
    room, port = Simulation(receivers=3), free_port()
    room.walk(1)

    def post(receivers):
        """One more second, from so many of the receivers."""
        batches = room.advance(1)
        for batch, offset in zip(batches, (0, 1.8e9, -5000.5), strict=True):
            batch.t[:] += offset
        for body, headers in [
            (as_json(batches[0], "door"), {}),
            (msgpack.packb(as_json(batches[1], "desk")), MSGPACK),
            (msgpack.packb({"receiver": "sofa", "chunk": pack(batches[2:])}), MSGPACK),
        ][:receivers]:
            assert fetch(port, "/csi", body, **headers).content["packets"] > 10
        report = fetch(port, "/report").content
        return {name: each["state"] for name, each in report["receivers"].items()}, report

    with running(tmp_path, "--http", port) as daemon:
        until(lambda: "live page" in daemon.log.read_text())
        until(lambda: post(3)[0] == {"door": "ok", "desk": "ok", "sofa": "ok"})
        until(lambda: post(3)[1]["occupied"])
        assert fetch(port, "/csi", PLAIN | {"instance": "twin"}).status == 409
        until(lambda: post(2)[0] == {"door": "ok", "desk": "ok", "sofa": "no_signal"})
        until(lambda: post(2)[1]["occupied"])


def test_a_poster_is_a_board_of_a_home_and_its_faults_show_in_its_own_room(tmp_path):
    home, port, room = Home(tmp_path), free_port(), Simulation()
    room.walk(1)

    def post(name, seconds=0.1):
        time.sleep(0.1)
        return fetch(port, "/csi", as_json(room.advance(seconds)[0], name))

    def refused(name):
        return [each["cause"] for each in home.ask("status", room=name)["refused"]]

    with home.running("--http", port):
        assert "in no room yet" in post("door").content["error"]
        for name in "Hall", "Lab":
            home.ask("add_room", name=name)
        home.ask("assign_board", board="door", room="Hall")
        until(lambda: post("door").status == 200 and home.ask("status", room="Hall")["occupied"])
        assert home.ask("status", room="Lab")["packets"] == 0
        until(lambda: post("door", 2).status == 409)
        assert (refused("Hall"), refused("Lab")) == (["fast_clock"], [])
        assert "'door'" in fetch(port, "/health").content["problems"][0]


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--role edge --mqtt 127.0.0.1:1", "leave --role out"),
        ("--send 127.0.0.1:1", "a daemon without --rooms"),
        ("--source boards:127.0.0.1 --source boards:127.0.0.2", "one `boards` source"),
    ],
)
def test_what_makes_no_sense_with_many_rooms_is_refused(tmp_path, flags, advice):
    assert advice in agent("run", "--rooms", tmp_path / "rooms", *flags.split(), check=False).stderr
    assert not (tmp_path / "rooms").exists()


def test_an_agent_sends_to_another_that_has_a_radio_of_its_own(tmp_path, certificate):
    port, near, far = free_port(), tmp_path / "near", tmp_path / "far"
    http = {"listen": str(port), "token": TOKEN}
    http |= {"cert_file": certificate.cert, "key_file": certificate.key}
    send = {"url": f"https://127.0.0.1:{port}", "token": TOKEN, "name": "hall"}
    send |= {"ca_file": certificate.cert}
    with running(far, *settings(far, send=send), "--source", "sim:people=1,receivers=2") as remote:
        remote.report(lambda report: report["dropped"].get("unsent_packets"))
        with running(near, *settings(near, http=http), "--source", "sim:people=1") as local:
            report = local.report(
                lambda r: (
                    r["occupied"] and [x["state"] for x in r["receivers"].values()] == ["ok"] * 3
                )
            )
    assert report["receivers"].keys() == {"1", "hall", "hall.2"}


def test_simulated_posts_mark_the_reports_and_never_take_a_local_name(tmp_path):
    port = free_port()
    with running(tmp_path, "--http", port, "--source", f"esp32:{tmp_path}/none") as daemon:
        until(lambda: "live page" in daemon.log.read_text())
        assert "local receiver" in fetch(port, "/csi", PLAIN | {"receiver": "1"}).content["error"]
        assert not daemon.status()["simulated"]
        assert fetch(port, "/csi", PLAIN | {"simulated": True}).status == 200
        daemon.report(lambda report: report["simulated"])


def test_plain_packets_keep_their_values_in_any_order():
    packets = [
        {"t": 2, "csi": [0] * 8, "rssi": -40, "sender": "A4:CF:12:33:A5:DD"},
        {"t": 1, "csi": [1, 2, 3, 4, 5, 6, 7, 8.5], "rssi": None},
    ]
    [batch] = posts.decode(PLAIN | {"rx": 2, "packets": packets})
    assert batch.csi[0].tolist() == [[[1 + 2j], [3 + 4j]], [[5 + 6j], [7 + 8.5j]]]
    assert (batch.t.tolist(), batch.sender.tolist()) == ([1, 2], [0, 0xA4CF1233A5DD])
    np.testing.assert_array_equal(batch.rssi, [np.nan, -40])


@pytest.mark.parametrize(
    ("packets", "complaint"),
    [
        ([{"csi": MATRIX}], "`t` is missing"),
        ([{"t": 0, "csi": MATRIX[:2]}], "as 4 numbers"),
        ([{"t": 0, "csi": ["1"] * 4}], "as 4 numbers"),
        ([{"t": 0, "csi": [1, float("nan")] * 2}], "finite"),
        ([{"t": 0, "csi": MATRIX}, {"t": 990, "csi": MATRIX}], "in seconds"),
        ([{"t": 0, "csi": MATRIX}, {"t": 10.4, "csi": MATRIX}], r"span 10\.4 s, .* at most 10;"),
    ],
)
def test_a_bad_post_is_explained(packets, complaint):
    with pytest.raises(UserError, match=complaint):
        posts.decode(PLAIN | {"packets": packets})


@pytest.mark.parametrize("chunk", [[steady(0, 1, 5000)], [steady(0, 25), steady(3, tones=56)]])
def test_a_large_chunk_is_sent_whole_in_posts_that_fit(chunk):
    parts = list(sender.split(chunk))
    assert max(len(pack(part)) for part in parts) < posts.MAX_BYTES
    arrived = [batch for part in parts for batch in posts.decode({"chunk": pack(part)})]
    assert len(parts) > 1
    assert sum(map(len, arrived)) == sum(map(len, chunk))


def test_a_poster_whose_clock_runs_fast_is_refused_and_the_room_is_undisturbed(tmp_path):
    port, statuses = free_port(), []
    with running(tmp_path, "--http", port, "--source", "sim:people=1") as daemon:
        before, began = daemon.report(lambda report: report["state"] == "ok"), time.monotonic()
        with Client(daemon.socket) as client:
            reports = client.reports()
            for second in range(3):
                post = {"receiver": "rogue", "chunk": pack([steady(10 * second, 10)])}
                statuses.append(fetch(port, "/csi", msgpack.packb(post), **MSGPACK).status)
                assert next(reports)["state"] == "ok"
        after = daemon.status()
        assert after["t"] - before["t"] <= time.monotonic() - began + 3
    assert statuses == [200, 409, 409]
    assert [(each["receiver"], each["cause"]) for each in after["refused"]] == [
        ("rogue", "fast_clock")
    ]


def test_both_ends_know_of_a_wrong_token_and_of_a_twin(tmp_path):
    def sender(folder, token):
        send = {"url": f"http://127.0.0.1:{port}", "token": token, "name": "hall"}
        return running(
            tmp_path / folder, *settings(tmp_path / folder, send=send), "--source", "sim"
        )

    def says(daemon, kind, words):
        return daemon.report(
            lambda r: any(each["kind"] == kind and words in each["text"] for each in r["attention"])
        )

    port = free_port()
    with running(tmp_path, *settings(tmp_path, http={"listen": str(port), "token": TOKEN})) as hub:
        says(hub, "no_signal", "waits for receivers to post")
        with sender("wrong", TOKEN[::-1]) as wrong:
            says(hub, "refused_receiver", "A receiver at 127.0.0.1 is refused: its token is wrong")
            says(wrong, "send_problem", "the token is wrong")
        with sender("first", TOKEN):
            hub.report(lambda report: report["state"] == "ok")
            with sender("second", TOKEN) as second:
                report = says(hub, "refused_receiver", "another receiver is posting as 'hall'")
                says(second, "send_problem", "give each its own name")
        assert "twin" in [each["cause"] for each in report["refused"]]
        says(hub, "no_signal", "Receiver hall has been silent")


@pytest.fixture
def post(monkeypatch):
    """Posts `seconds` of CSI that begin at `t`, at the time `at`. None if that is refused."""
    clock, gate = SimpleNamespace(), posters.Posters(has_local_receivers=False)
    monkeypatch.setattr(posters, "time", clock)

    def post(name, at, t, seconds=0.2, **more):
        clock.monotonic = lambda: at
        try:
            return gate.admit(name, "here", None, [steady(t, seconds)], **more)[0].t[-1]
        except UserError as refusal:
            assert "clock runs ahead" in str(refusal)

    return post


def test_posters_that_stall_catch_up_drift_and_restart_are_never_refused(post):
    rng, arrivals = random.Random(0), {"a": 0.0, "b": 0.0}
    for at in np.arange(0, 600, 0.2):
        for name, t in [("a", at * 1.01), ("b", at % 100 + 1e9 * (at > 250))]:
            arrivals[name] = max(arrivals[name], at + (at > 1 and rng.random() < 0.01) * 4)
            assert post(name, arrivals[name], t) is not None


@pytest.mark.parametrize("speed", [1.5, 10, 1000])
def test_a_fast_clock_never_gets_far_and_is_taken_back_once_it_is_mended(post, speed):
    for at in np.arange(0, 60, 0.2):
        assert post("door", at, at) is not None
        reached = post("rogue", at, min(at, 40) * speed + max(at - 40, 0))
        assert reached is None or reached < at + 3 or at > 40
        assert reached is None or not 10 < at < 40
    assert reached == pytest.approx(at, abs=3)


def test_a_receiver_that_restarts_is_not_taken_for_a_twin():
    gate = posters.Posters(has_local_receivers=False)

    def cause():
        with pytest.raises(UserError) as refusal:
            gate.admit("hall", "here", "second", [steady(0)])
        return refusal.value.cause

    gate.admit("hall", "here", "first", [steady(0)])
    assert [cause(), cause()] == [None, None]
    gate.admit("hall", "here", "first", [steady(1)])
    assert cause() == "twin"


def test_recordings_may_be_played_fast_unless_the_site_does_not_know_them(post):
    for t in range(30):
        assert None not in [post(name, t / 10, t, 1) for name in "ab"]
    assert [post("c", 3 + t / 10, t, 1, is_taught=False) for t in range(5)][-1] is None
