"""Real ESP32 measurements in current firmwares' framing, taught and read over the socket."""

import threading
import time
from contextlib import ExitStack, contextmanager
from itertools import cycle, groupby

import pytest

import csi_agent
from csi_agent.client import Client
from daemons import running, until
from standins import board
from support import data

PIECE_S = 5
ENDED = ("done", "failed")


def measured(name):
    """A real recording's buffers and their times, at about 50 a second."""
    return list(board.buffers(csi_agent.read(data(f"rooms/{name}.csi"))))[::2]


class ClockedBoard:
    """Its packets carry its own time, so they can be played as fast as they are taken."""

    def __init__(self, client, send):
        self._client, self._send, self._sent = client, send, 0
        self.restart()

    def restart(self):
        self._counter = self._clock_s = 0

    def play(self, name):
        """The report after each piece of a recording."""
        for _, piece in groupby(measured(name)[:2800], lambda packet: packet[0] // PIECE_S):
            stamped = [
                (buffer, counter, round((self._clock_s + t % PIECE_S) * 1e6))
                for counter, (t, buffer) in enumerate(piece, self._counter)
            ]
            self._send(stamped)
            self._counter += len(stamped)
            self._sent += len(stamped)
            self._clock_s += PIECE_S
            yield until(
                lambda: (now := self._client.status())["packets"] > self._sent - 150 and now
            )

    def teach(self, name, count):
        reports = self.play(name)
        next(reports)
        progress = self._client.request("adapt", count=count, samples=30)
        while progress["phase"] not in ENDED:
            progress = (next(reports, None) or self._client.status())["adaptation"]
        assert progress["phase"] == "done", progress

    def counts(self, name):
        """Once the change of scene has sunk in."""
        return {report["count"] for report in list(self.play(name))[-3:]}


@contextmanager
def esp_csi_on_a_cable(folder):
    with board.plugged(folder / "ttyUSB0") as console:

        def send(stamped):
            if stamped[0][1] == 0:
                console.write(b"CSI_DATA,9,02:0\xff\xfeESP-ROM:esp32s3\r\nrst:0x1 (POWERON)\r\n")
            console.write(b"".join(board.esp_csi(*each) for each in stamped))
            console.flush()

        yield f"esp32:{folder}/ttyUSB0", lambda: board.is_opened(console), send


@contextmanager
def espectre_on_the_network(_):
    port = board.free_udp_port()
    with board.joined(port) as send_datagram:

        def send(stamped):
            for first in range(0, len(stamped), 7):
                send_datagram(b"".join(board.espectre(*each) for each in stamped[first:][:7]))

        yield f"udp:{port}", lambda: board.is_listened_at(port), send


@pytest.mark.parametrize("transport", [esp_csi_on_a_cable, espectre_on_the_network])
def test_a_taught_room_is_counted_before_and_after_a_stall_and_a_restart(tmp_path, transport):
    with (
        transport(tmp_path) as (spec, is_open, send),
        running(tmp_path, "--source", spec) as daemon,
        Client(daemon.socket) as client,
    ):
        until(is_open)
        esp32 = ClockedBoard(client, send)
        esp32.teach("pulse-bedroom/0-empty-2", 0)
        esp32.teach("pulse-bedroom/1-walking-2", 1)
        assert esp32.counts("pulse-bedroom/1-walking-3") == {1}

        assert daemon.report(lambda report: report["state"] == "no_signal")["count"] is None
        esp32.restart()
        assert esp32.counts("pulse-bedroom/0-empty-2") == {0}  # It was taught by its start.
        report = client.status()
        assert len(report["receivers"]) == 1 and report["sources"][0]["losses"] == {}


@contextmanager
def unclocked_boards(port, scene):
    """RuView and ESPectre's MicroPython streamer, in real time and in bunches of five.

    RuView overhears a second sender, and ESPectre loses a datagram in each hundred.
    """
    neighbour, enough = cycle(measured("chips-c6/0-empty-1")), threading.Event()

    def send(ruview, espectre):
        start = time.monotonic()
        for n, (_, buffer) in enumerate(cycle(measured(scene))):
            if n % 5 == 0 and enough.wait(start + n / 50 - time.monotonic()):
                return
            ruview(board.ruview(buffer if n % 3 else next(neighbour)[1], n, node=2))
            if n % 100 != 50:
                espectre(board.micro_espectre(buffer, n))

    with ExitStack() as parts:
        links = [parts.enter_context(board.joined(port, f"127.0.0.{n}")) for n in (2, 3)]
        thread = threading.Thread(target=send, args=links)
        thread.start()
        parts.callback(thread.join)
        parts.callback(enough.set)
        yield


def test_boards_without_a_clock_tell_an_empty_room_from_a_walker(tmp_path):
    port = board.free_udp_port()
    spec = f"udp:{port},from=127.0.0.2+127.0.0.3"
    with running(tmp_path, "--source", spec) as daemon, Client(daemon.socket) as client:
        with unclocked_boards(port, "chips-c3/0-empty-3"):
            daemon.report(lambda report: report["t"] >= 2)
            client.request("adapt", count=0, samples=10)
            taught = daemon.report(lambda r: r.get("adaptation", {}).get("phase") in ENDED)
            assert taught["adaptation"]["phase"] == "done", taught
            empty = daemon.report(lambda report: report["adapted"] and report["state"] == "ok")
            assert empty["count"] == 0
        assert daemon.report(lambda report: report["state"] == "no_signal")["count"] is None
        with unclocked_boards(port, "chips-c3/1-walking-3"):
            report = daemon.report(lambda report: report["occupied"])
    assert report["receivers"].keys() == {"127.0.0.2-node2", "127.0.0.3"}
    assert 0 < report["losses"]["datagrams lost"] < 0.01 * report["packets"]
    assert report["losses"]["other_sender"] > 0.1 * report["packets"]
