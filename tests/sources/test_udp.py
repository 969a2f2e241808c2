import json
import os
import random
import socket
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi_agent.errors import UserError
from csi_agent.input.sources import open_source, udp
from csi_agent.native import lib
from daemons import until
from formats import wire
from standins.board import espectre, free_udp_port, is_listened_at, joined, micro_espectre, ruview
from standins.listener import listening
from support import data, program

USED = [*range(1, 27), *range(38, 64)]


def buffer(seed=0):
    pairs = np.zeros((64, 2), np.int8)
    pairs[USED] = np.random.default_rng(seed).integers(5, 60, (len(USED), 2))
    return pairs.tobytes()


def values(payload):
    pairs = np.frombuffer(payload, np.int8).reshape(-1, 2)
    return pairs[:, 1] + 1j * pairs[:, 0]


@contextmanager
def source(options=""):
    port = free_udp_port()
    with listening(f"udp:{port}{options}") as listener:
        until(lambda: is_listened_at(port))
        yield listener, port


def fed(datagrams, arrivals=None, at_once=20):
    """A board that has been given these datagrams, and its packets' times."""
    board, times = udp.Board(("10.0.0.1", lib.BOARD_RUVIEW, 1)), []
    arrivals = np.arange(len(datagrams)) / 50 if arrivals is None else arrivals
    timed = [(each, float(t), "", []) for each, t in zip(datagrams, arrivals, strict=True)]
    for start in range(0, len(timed), at_once):
        times += sorted(t for batch in board.feed(timed[start:][:at_once]) for t in batch.t)
    return board, np.array(times)


def test_two_real_ruview_boards_on_one_port_are_two_receivers_despite_a_stall():
    lines = data("reported/ruview_hex.csi.jsonl").read_text().splitlines()
    sent, resumed = {1: [], 2: []}, threading.Event()
    with source() as (listener, port), joined(port) as send:
        listener.on_delivery = resumed.wait
        threading.Timer(0.5, resumed.set).start()
        for row in map(json.loads, lines):
            node, magic = row["node_id"], int(row["magic"], 16).to_bytes(4, "little")
            if "iq_hex" in row:
                sent[node].append(bytes.fromhex(row["iq_hex"]))
                send(ruview(sent[node][-1], len(sent[node]), node))
            else:
                send((magic + bytes([node])).ljust(row["size"], b"\0"))
        listener.until_packets(81)
    for node, payloads in sent.items():
        batches = listener.by_name[f"127.0.0.1-node{node}"]
        heard = [packet for b in batches for packet in zip(b.t, b.csi[:, :, 0, 0], strict=True)]
        for (_, csi), payload in zip(sorted(heard, key=lambda p: p[0]), payloads, strict=True):
            np.testing.assert_array_equal(csi, values(payload))
        usable = {tuple(sorted(b.layout.tones[b.layout.valid])) for b in batches}
        assert len(usable) == 1 and len(usable.pop()) >= 48  # Long and short frames are one link.
        assert {(b.layout.channel, b.rssi[0]) for b in batches} == {(6, -50)}
    assert not listener.source.skipped and not listener.source.losses


@pytest.mark.parametrize(
    ("datagram", "name", "channel"),
    [
        (lambda b, n: ruview(b, n, 3, 5180) + b"C5L8".ljust(16), "127.0.0.1-node3", 36),
        (micro_espectre, "127.0.0.1", 0),
        (lambda b, n: micro_espectre(b, n + 50, flags=b""), "127.0.0.1", 0),
        (lambda b, n: espectre(b, n, n * 10_000), "127.0.0.1-a1b2c3", 6),
        (lambda b, n: espectre(b, n, n * 10_000, version=5), "127.0.0.1-a1b2c3", 6),
        (lambda b, n: espectre(b, n, n * 10_000, version=2, fresh=False), "127.0.0.1-a1b2c3", 6),
    ],
)
def test_each_firmware_keeps_its_name_through_losses_and_a_restart(datagram, name, channel):
    with source() as (listener, port):
        for counters in [*range(100), *range(107, 120)], range(10):
            with joined(port) as send:  # A restarted board has another port.
                for counter in counters:
                    send(datagram(buffer(counter), counter))
        listener.until_packets(123)
    assert listener.names == {name} and {b.layout.channel for b in listener.batches} == {channel}
    np.testing.assert_array_equal(listener.batches[0].csi[0, :, 0, 0], values(buffer()))
    assert (np.diff(np.concatenate([batch.t for batch in listener.batches])) >= 0).all()
    if datagram(buffer(), 0)[3] != 50:  # Only a counter that starts at 0 can show a restart.
        assert listener.source.losses == {udp.LOST: 7}


def test_espectres_records_come_several_at_once_on_its_own_clock_and_stale_ones_are_dropped():
    records = [espectre(buffer(n), n, 7**n, version=5, fresh=n != 2) for n in range(8)]
    board, t = fed([b"".join(records)])
    assert np.round(t * 1e6).tolist() == [7**n - 1 for n in range(8) if n != 2]
    assert board.skipped == {udp.REPEATED: 1} and not board.lost


@pytest.mark.parametrize(
    ("datagram", "counters", "packets", "lost"),
    [
        (ruview, [1, 3, 2, 4], 4, 0),
        (ruview, [1, 2, 2, 3, 2, 4], 4, 0),
        (ruview, [5, 1005], 2, 999),
        (ruview, [2**32 - 2, 2**32 - 1, 0, 2], 4, 1),
        (ruview, [5000, 3, 4], 3, 0),
        (ruview, [0, 1, 2, 0, 1, 2], 6, 0),
        (micro_espectre, [253, 254, 2, 3], 4, 3),
        (micro_espectre, [90, 91, 0, 1], 4, 0),
    ],
)
def test_late_repeated_wrapped_and_restarted_counters_are_no_loss(
    datagram, counters, packets, lost
):
    board, _ = fed([datagram(buffer(), counter) for counter in counters])
    assert (board.packets, board.lost) == (packets, lost)


@pytest.mark.parametrize(("rate_hz", "bunch"), [(100, 10), (30, 5), (10, 1), (50, 100)])
def test_bunches_are_spread_over_the_time_in_which_they_were_measured(rate_hz, bunch):
    n = np.arange(600)
    arrivals = (n // bunch * bunch + bunch - 1) / rate_hz + n % bunch * 1e-5
    _, t = fed([ruview(buffer(), i) for i in n], arrivals, at_once=2 * bunch)
    assert np.abs(t - n / rate_hz)[4 * bunch :].max() < 0.5 / rate_hz


def test_a_real_silence_stays_one():
    arrivals = np.concatenate([np.arange(200) / 50, 14 + np.arange(200) / 50])
    _, t = fed([ruview(buffer(), n) for n in range(400)], arrivals, at_once=10)
    np.testing.assert_allclose(t, arrivals)


@given(st.lists(st.sampled_from([0, 1e-4, 0.004, 0.02, 0.3, 40]), min_size=1), st.integers(1, 30))
def test_time_never_goes_back_nor_passes_the_arrival(gaps, at_once):
    arrivals = np.cumsum(gaps)
    _, t = fed([ruview(buffer(), n) for n in range(len(gaps))], arrivals, at_once)
    assert (np.diff(t) >= 0).all() and (t <= arrivals).all()


def test_only_the_named_addresses_are_taken():
    with source(",from=127.0.0.2+127.0.0.3") as (listener, port):
        for host in range(1, 5):
            with joined(port, f"127.0.0.{host}") as send:
                send(ruview(buffer(), 0))
        until(lambda: listener.source.skipped[udp.REFUSED] == 2 and listener.packets == 2)
    assert listener.names == {"127.0.0.2-node1", "127.0.0.3-node1"}
    assert listener.source.health()["refused"] == ["127.0.0.1", "127.0.0.4"]


def test_a_board_whose_address_has_changed_is_the_sources_problem():
    with source(",from=127.0.0.2") as (listener, port):
        with joined(port, "127.0.0.7") as send:
            send(ruview(buffer(), 0))
        listener.until_problem("only from 127.0.0.7")
        with joined(port, "127.0.0.2") as send:
            send(ruview(buffer(), 0))
        until(lambda: listener.source.problem is None)
    with source(",from=192.0.2.1") as (listener, _):
        listener.until_problem("this host alone")


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ("udp", "PORT or HOST:PORT"),
        ("udp:70000", "PORT or HOST:PORT"),
        ("udp:0.0.0.0:5005", "name the boards' addresses"),
        ("udp:192.168.1.2:5005", "name the boards' addresses"),
        ("udp:0.0.0.0:5005,from=", "not an IPv4 address"),
        ("udp:0.0.0.0:5005,from=0.0.0.0", "each board's own"),
        ("udp:0.0.0.0:5005,from=192.168.1.0/24", "not an IPv4 address"),
        ("udp:[::]:5005", "not an IPv4 address"),
        ("udp:5005,pace=50", "needs from="),
    ],
)
def test_a_spec_that_is_open_to_all_or_unclear_is_refused(spec, complaint):
    with pytest.raises(UserError, match=complaint):
        open_source(spec)


def test_addresses_as_people_type_them():
    health = open_source("UDP:0.0.0.0:5005, From = 10.0.0.1, 10.0.0.2 + 10.0.0.3,").health()
    assert health["named"] == ["10.0.0.1", "10.0.0.2", "10.0.0.3"]


def test_a_port_in_use_is_named_and_taken_once_it_is_free():
    port = free_udp_port()
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", port))
        with listening(f"udp:{port}") as listener:
            listener.until_problem("already in use")
            other.close()
            until(lambda: listener.source.problem is None)


def test_damage_makes_no_board_and_boards_are_bounded():
    with source() as (listener, port), joined(port) as send:
        for datagram in (b"hello", ruview(buffer(), 0, node=200)[:-1], b"\0"):
            send(datagram)
        for node in range(udp.MAX_BOARDS + 3):
            send(ruview(buffer(), 0, node))
        until(lambda: listener.source.skipped[udp.TOO_MANY] == 3)
    assert listener.source.skipped == {"damaged": 1, "cut short": 1, udp.TOO_MANY: 3}
    assert len(listener.names) == len(listener.source.health()["boards"]) == udp.MAX_BOARDS


def test_a_paced_board_is_sent_datagrams_and_its_answers_are_taken(network):
    with socket.socket(type=socket.SOCK_DGRAM) as board:
        board.bind(("127.0.0.2", udp.PACING_PORT))
        board.settimeout(30)
        with source(",from=127.0.0.2+127.0.0.3,pace=100") as (listener, port):
            for n in range(20):
                _, (collector, _) = board.recvfrom(10)
                board.sendto(espectre(buffer(), n, n * 10_000), (collector, port))
            listener.until_packets(20)


def test_fuzzed_datagrams_under_the_sanitisers(tmp_path):
    """The C fuzzer mangles these seeds. Python then takes what such bytes can queue."""
    seeds = [ruview(buffer(), 1), ruview(buffer()[:106], 2), micro_espectre(buffer(), 3)]
    seeds += [espectre(buffer(), 4, 1) + espectre(2 * buffer(), 5, 2, version=2)]
    (tmp_path / "seeds").write_bytes(b"".join(len(s).to_bytes(2, "little") + s for s in seeds))
    files = [
        Path(__file__).with_name("fuzz_boards.c"),
        *wire.C_SOURCES,
        wire.NATIVE / "decoding/boards.c",
    ]
    checks = ["-O0", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    build = [program("gcc"), *checks, f"-I{wire.NATIVE}", *set(files), "-lm", "-o", "fuzzer"]
    subprocess.run([*build, "-Wno-psabi"], check=True, cwd=tmp_path)
    inputs = int(os.environ.get("FUZZ_INPUTS", 20_000))
    subprocess.run(["./fuzzer", "seeds", str(inputs)], check=True, cwd=tmp_path, timeout=900)

    chance = random.Random(0)
    payloads = [chance.randbytes(2 * chance.randrange(1, 513)) for _ in range(inputs // 100)]
    board, _ = fed([ruview(payload, n) for n, payload in enumerate(payloads)])
    assert board.packets + board.skipped.total() == len(payloads)
