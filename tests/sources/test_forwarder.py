"""The agent's side, against a router written from docs/openwrt.md."""

import hmac
import os
import random
import socket
import struct
from contextlib import ExitStack, suppress

import pytest

from csi_agent.errors import UserError
from csi_agent.formats import encode
from csi_agent.input.simulator import Simulation
from csi_agent.input.sources import forwarder, open_source
from daemons import until
from standins.listener import listening
from support import free_port

SECRET = "correct horse battery staple"
(BATCH,) = Simulation(radio="ath9k").advance(0.3)
RECORDS = encode.atheros(BATCH, order="big")


def tag(key, message):
    return hmac.digest(key, message, "sha256")


class Router:
    def __init__(self, connection, name=b"hall", run=b"first", secret=SECRET):
        self.connection, self.frames = connection, 0
        hello = struct.pack("5s16s8s32s", b"CSIF\x01", b"nonce", run, name)
        self.key = tag(secret.encode(), connection.recv(21, socket.MSG_WAITALL) + hello)
        self.hello = hello + tag(self.key, b"router")

    def join(self):
        self.connection.sendall(self.hello)
        verdict = self.connection.recv(33, socket.MSG_WAITALL)
        self.proved = verdict[1:] == tag(self.key, verdict[:1])
        return verdict[0]

    def frame(self, total, records=RECORDS):
        count = len(BATCH) if records else 0
        body = struct.pack("<4I", self.frames, len(records), count, total % 2**32) + records
        self.frames += 1
        return body + tag(self.key, body)

    def send(self, total, records=RECORDS):
        self.connection.sendall(self.frame(total, records))


def until_closed(connection):
    with suppress(ConnectionResetError):
        while connection.recv(100):
            pass


@pytest.fixture
def agent(monkeypatch):
    monkeypatch.setattr(forwarder, "PATIENCE_SECONDS", 600)  # so that no close is a time-out
    port = free_port()
    with listening(f"forwarder:{port}", secret=SECRET) as agent, ExitStack() as connections:

        def connect(host="127.0.0.1"):
            return connections.enter_context(socket.create_connection((host, port), 60))

        agent.connect = connect
        agent.until_problem("no router has connected")
        yield agent


def joined(agent, **identity):
    router = Router(agent.connect(), **identity)
    assert router.join() == 0 and router.proved
    return router


def test_routers_arrive_under_their_names_however_their_bytes_are_cut(agent):
    hall, attic = joined(agent), joined(agent, name=b"attic")
    frame = hall.frame(len(BATCH))
    hall.connection.sendall(frame[:7])
    attic.send(len(BATCH))
    agent.assert_heard([BATCH])
    assert agent.names == {"attic"}
    hall.connection.sendall(frame[7:])
    agent.until_packets(2 * len(BATCH))
    assert agent.names == {"hall", "attic"}
    assert (agent.source.problem, agent.source.losses) == (None, {})


def test_it_listens_on_one_loopback_address_unless_asked(agent):
    with pytest.raises(ConnectionRefusedError):
        agent.connect("127.0.0.2")
    port = free_port()
    with listening(f"forwarder:127.0.0.2:{port}", secret=SECRET) as other:
        other.until_problem("no router")
        with socket.create_connection(("127.0.0.2", port), 60) as connection:
            assert Router(connection).join() == 0


@pytest.mark.parametrize(
    ("spec", "secret", "words"),
    [
        ("forwarder", None, "needs a secret"),
        ("forwarder:0.0.0.0:7450", "", "needs a secret"),
        ("forwarder:0.0.0.0", SECRET, "HOST:PORT"),
        ("forwarder:70000", SECRET, "HOST:PORT"),
        ("forwarder:7450,name=x", SECRET, "unknown"),
    ],
)
def test_a_bad_spec_is_refused(spec, secret, words):
    with pytest.raises(UserError, match=words):
        open_source(spec, secret=secret)


def test_a_wrong_secret_or_a_replayed_hello_gets_no_proof(agent):
    wrong = Router(agent.connect(), secret="another long secret")
    assert wrong.join() == 1
    agent.until_problem("another secret")
    replay = Router(agent.connect())
    replay.hello = joined(agent).hello
    assert replay.join() == 1 and not replay.proved


@pytest.mark.parametrize(
    "spoil",
    [
        lambda frame, earlier: frame[:50] + bytes([frame[50] ^ 1]) + frame[51:],
        lambda frame, earlier: earlier,
        lambda frame, earlier: frame[:4] + struct.pack("<I", 1 << 30) + frame[8:16],
    ],
    ids=["changed", "replayed", "oversized"],
)
def test_a_spoilt_frame_ends_the_connection_undelivered(agent, spoil):
    router = joined(agent)
    earlier = router.frame(len(BATCH))
    router.connection.sendall(earlier + spoil(router.frame(2 * len(BATCH)), earlier))
    until_closed(router.connection)
    assert agent.packets == len(BATCH)


def test_losses_are_counted_across_connections_and_wraps_but_not_restarts(agent):
    size = len(BATCH)
    first = joined(agent)
    first.send(-5)
    agent.until_packets(size)
    again = joined(agent)  # before the agent has noticed that the first connection is dead
    until_closed(first.connection)
    again.send(-5 + 7 + size)
    agent.until_packets(2 * size)
    again.connection.close()
    agent.until_problem("hung up")
    joined(agent, run=b"second").send(1000)
    agent.until_packets(3 * size)
    assert agent.source.losses == {"not forwarded": 7}


def test_a_taken_name_and_one_router_too_many_are_refused(agent):
    routers = [joined(agent, name=b"r%d" % n) for n in range(forwarder.MAX_ROUTERS)]
    assert Router(agent.connect(), name=b"r0", run=b"other").join() == 2
    assert Router(agent.connect(), name=b"extra").join() == 3
    routers.pop().connection.close()
    until(lambda: Router(agent.connect(), name=b"extra").join() == 0)
    routers[0].send(len(BATCH))
    agent.until_packets(len(BATCH))


def test_a_stalled_router_gives_up_its_name(agent, monkeypatch):
    stalled = joined(agent)
    with monkeypatch.context() as patch:
        patch.setattr(forwarder, "PATIENCE_SECONDS", 0.2)
        stalled.send(0, b"")
        agent.until_problem("silent")
    joined(agent, run=b"rebooted").send(len(BATCH))
    agent.until_packets(len(BATCH))


def test_idle_strangers_cannot_keep_a_router_out(agent):
    strangers = [agent.connect() for _ in range(forwarder.MAX_STRANGERS + 5)]
    joined(agent).send(len(BATCH))
    agent.until_packets(len(BATCH))
    until_closed(strangers[0])


def damaged(rng, message):
    at = rng.randrange(len(message))
    return message[:at] + rng.randbytes(rng.randrange(9)) + message[at + rng.randrange(9) :]


def test_damage_anywhere_disturbs_no_other_router(agent, caplog):
    rng, steady = random.Random(0), joined(agent)
    for trial in range(int(os.environ.get("FUZZ_INPUTS", 300))):
        with socket.create_connection(steady.connection.getpeername(), 60) as connection:
            router = Router(connection, name=b"noisy")
            if trial % 3 == 0:
                message = damaged(rng, router.hello)
            elif trial % 3 == 1:
                message = router.hello + damaged(rng, router.frame(trial))
            else:  # A true router, with a faulty driver.
                message = router.hello + router.frame(trial, damaged(rng, RECORDS))
            with suppress(OSError):  # The agent may be quicker to hang up.
                connection.sendall(message)
                connection.shutdown(socket.SHUT_WR)
            until_closed(connection)
        agent.batches.clear()
        assert "internal error" not in caplog.text
        caplog.clear()
        steady.send(0, b"")
    steady.send(len(BATCH))
    agent.assert_heard([BATCH])
