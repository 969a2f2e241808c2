import os
import random
import socket
import threading
from contextlib import ExitStack, suppress
from itertools import islice

import msgpack
import numpy as np
import pytest

from csi_agent import Client
from csi_agent.errors import UserError
from csi_agent.serving.daemon import server
from csi_agent.serving.room import OPERATIONS
from daemons import PATIENCE_S, until
from signals import steady

FUZZ_INPUTS = int(os.environ.get("FUZZ_INPUTS", 2000))


def connect(served):
    raw = socket.socket(socket.AF_UNIX)
    raw.connect(str(served.socket))
    raw.settimeout(PATIENCE_S)
    return raw


def exchange(served, *pieces):
    """Every message that these bytes earn."""
    unpacker = msgpack.Unpacker()
    with connect(served) as raw:
        with suppress(ConnectionError):
            for piece in pieces:
                raw.sendall(piece)
            raw.shutdown(socket.SHUT_WR)
        with suppress(ConnectionError):
            while data := raw.recv(1 << 16):
                unpacker.feed(data)
    return list(unpacker)


def ask(served, op, **fields):
    with Client(served.socket) as client:
        return client.request(op, **fields)


def test_reports_flow_before_the_first_packet(served):
    with Client(served.socket) as client:
        for report in [client.status(), *islice(client.reports(), 2)]:
            assert (report["t"], report["state"], report["count"]) == (0, "no_signal", None)


def test_each_subscriber_gets_every_report(served):
    with Client(served.socket) as one, Client(served.socket) as other:
        streams = [one.reports(), other.reports()]
        served.feed(12, level=4)
        for stream in streams:
            reports = list(islice((report for report in stream if report["t"]), 10))
            assert [report["t"] for report in reports] == list(range(1, 11))
            assert reports[-1]["count"] == 3


def test_the_tap_gives_the_csi_as_it_arrived(served):
    with Client(served.socket) as client:
        chunks = client.chunks()
        served.feed(1, level=7)
        receiver, [batch] = next(each for each in chunks if each[1])
        assert receiver == "1"
        np.testing.assert_array_equal(batch.csi, steady(0, level=7).csi)
        assert next(chunks) == ("", [])


def test_requests_may_be_cut_anywhere_and_are_answered_in_order(served):
    requests = [{"op": "labels"}, {"op": "dance"}, [1], {"op": ["status"]}, {"op": "status"}]
    stream = b"".join(map(msgpack.packb, requests))
    messages = exchange(served, *(bytes([byte]) for byte in stream))
    assert [[*each] for each in messages] == [["reply"], *3 * [["error"]], ["reply"]]
    assert "dance" in messages[1]["error"]
    assert messages[4]["reply"]["state"] == "no_signal"


@pytest.mark.parametrize(
    "rubbish",
    [
        b"\xc1",
        b"\xa2\xff\xff",
        b"\x81\x90\x01",
        b"\x91" * 5000,
        b"\xdd\xff\xff\xff\xff",
        b"\xc6\x7f\xff\xff\xff" + bytes(1 << 20),
        (b"\xdc\x27\x10" + bytes(9999)) * 100,
        b"\xdc\x4e\x20" * 1000,
    ],
    ids=["reserved", "not text", "list as key", "deep", "long", "large", "wide", "hollow"],
)
def test_rubbish_gets_one_error_and_ends_the_connection(served, rubbish):
    [message] = exchange(served, rubbish + msgpack.packb({"op": "status"}))
    assert "expected requests in msgpack" in message["error"]


def test_a_client_that_never_reads_is_cut_off_while_the_others_miss_nothing(served):
    with connect(served) as deaf, connect(served) as mute, Client(served.socket) as client:
        deaf.sendall(msgpack.packb({"op": "subscribe"}))
        mute.sendall(b"\x81\xa2op")
        reports, seen = client.reports(), [0]
        while not served.hub.dropped:
            assert served.t < 20_000
            served.feed(20)
            while seen[-1] < served.t - 1:
                seen += filter(None, [next(reports)["t"]])
        assert seen == list(range(len(seen)))
        assert client.status()["dropped"] == {"slow_clients": 1}


def test_a_tap_that_is_never_read_is_cut_off(served):
    with Client(served.socket) as deaf:
        chunks = deaf.chunks()
        while not served.hub.dropped:
            assert served.t < 200
            served.feed(1, rate_hz=2000)
        with pytest.raises(UserError, match="closed the connection"):
            list(chunks)


def test_a_flood_of_requests_does_not_stall_sensing(served):
    done = threading.Event()

    def flood():
        while not done.is_set():
            with connect(served) as rude, suppress(ConnectionError):
                rude.sendall(msgpack.packb({"op": "status"}) * 100_000)

    flooder = threading.Thread(target=flood)
    flooder.start()
    try:
        until(lambda: served.hub.dropped)
        served.feed(50)
        until(lambda: ask(served, "status")["t"] >= 49)
    finally:
        done.set()
        flooder.join()


def test_clients_past_the_limit_are_told_and_a_place_comes_free(served):
    with ExitStack() as crowd:
        for _ in range(server.MAX_CLIENTS):
            crowd.enter_context(Client(served.socket)).status()
        with pytest.raises(UserError, match="already has 256 clients"):
            ask(served, "status")
    until(lambda: "reply" in exchange(served, msgpack.packb({"op": "status"}))[0])


def test_taps_are_limited(served):
    with ExitStack() as crowd:
        for _ in range(server.MAX_TAPS):
            crowd.enter_context(Client(served.socket)).chunks()
        with pytest.raises(UserError, match="already tap"):
            ask(served, "tap")


def test_an_adaptation_ends_with_its_client(served):
    served.feed(3)
    with Client(served.socket) as client:
        client.request("adapt", count=1)
        assert ask(served, "progress")["phase"] == "gathering"  # Another client came and went.
        assert ask(served, "progress")["phase"] == "gathering"
    until(lambda: ask(served, "progress")["phase"] == "cancelled")
    assert ask(served, "labels")["labels"] == []


def test_a_client_that_leaves_does_not_cancel_a_later_adaptation(served):
    with Client(served.socket) as later:
        with connect(served) as earlier:
            earlier.sendall(msgpack.packb({"op": "adapt", "count": 1}))
            until(lambda: later.request("cancel")["phase"] == "cancelled")
            later.request("adapt", count=2)
            earlier.shutdown(socket.SHUT_WR)
            while earlier.recv(1 << 16):  # until the daemon has hung up
                pass
        assert later.request("progress")["phase"] == "gathering"


def test_a_broken_output_disturbs_nothing(served, caplog):
    with served.hub.reports.subscribed(lambda report: 1 / 0):
        served.feed(5, level=3)
        until(lambda: ask(served, "status")["count"] == 2)
    assert "an output failed" in caplog.text


def test_fuzzed_requests_are_answered_or_refused(served, caplog):
    rng = random.Random(0)
    values = [None, True, 0, 1, -1, 2**63, 1e308, float("nan"), "", "x" * 999, b"\xff", [], {}]
    values += [[[1, 2]], [[1, "2"]], {"op": 1}, msgpack.ExtType(1, b""), msgpack.Timestamp(1)]
    operations = {**OPERATIONS, "status": (), "subscribe": ()}

    def request():
        op = rng.choice([*operations])
        keys = rng.choices([*operations[op] * 4, "op", b"op"], k=rng.randrange(3))
        packed = bytearray(msgpack.packb({"op": op} | {key: rng.choice(values) for key in keys}))
        for _ in range(rng.choice([0, 0, 1, 3])):
            at = rng.randrange(len(packed) + 1)
            packed[at : at + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
        return bytes(packed)

    kinds = set()
    for _ in range(FUZZ_INPUTS // 2):
        kinds.update(*exchange(served, request() + request()))
    assert {"reply", "error"} <= kinds <= {"reply", "error", "report"}
    assert [record for record in caplog.records if record.exc_info] == []
    served.feed(5, level=3)
    until(lambda: ask(served, "status")["count"] == 2)
