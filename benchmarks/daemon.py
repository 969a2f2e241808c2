"""The real daemon, adapted, fed simulated Intel 5300 records over real netlink (needs root)."""

import itertools
import multiprocessing
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import csiread
from measure import percent_of_a_core, show, wall_seconds

from csi_agent.formats import encode
from csi_agent.input.simulator import Simulation

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from daemons import Daemon, memory_mb, running, until
from standins import connector
from standins.namespace import own_network
from support import AGENT, agent

SECONDS = 15
SETTLE_SECONDS = 7  # longer than the pipeline takes to warm up, or to give up on a signal


class Radio:
    """Sends 30 x 3 x 3 records one by one, at their pace."""

    def __init__(self) -> None:
        self._room = Simulation(streams=3, rate_hz=100)
        self._link = connector.Connector()
        self.sent = 0

    def log(self, people: int, seconds: float) -> bytes:
        self._room.walk(people)
        return encode.intel5300(self._room.advance(seconds)[0])

    def send(self, records: list[bytes], rate_hz: int, seconds: float) -> None:
        start = time.monotonic()
        for n, record in zip(range(round(rate_hz * seconds)), itertools.cycle(records)):
            due = start + n / rate_hz
            if (early := due - time.monotonic()) > 0:
                time.sleep(early)
            self._link.play([connector.renumbered(record, self.sent, round(due * 1e6))])
            self.sent += 1


def decode_with_csiread() -> None:
    """How csiread is used live: it takes packet by packet, and counts nobody."""
    link, reader = connector.Connector(), csiread.Intel(None, 3, 3)
    link.bind((0, 1 << (connector.INDEX - 1)))
    link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
    while True:
        try:
            message = link.recv(4096)
        except OSError:  # It fell behind, and the kernel dropped some.
            continue
        reader.pmsg(message[36 : 36 + int.from_bytes(message[32:34], sys.byteorder)])


def peer_percent(radio: Radio, records: list[bytes], rate_hz: int) -> float:
    peer = multiprocessing.get_context("fork").Process(target=decode_with_csiread, daemon=True)
    peer.start()
    until(connector.waiting_bytes)
    percent = percent_of_a_core(peer.pid, partial(radio.send, records, rate_hz, 4))
    peer.kill()
    peer.join()
    return percent


def live(folder: Path) -> None:
    radio = Radio()
    for people in range(3):
        capture = folder / f"{people}.dat"
        capture.write_bytes(radio.log(people, 52))
        agent("adapt", "--site", folder / "site", "--from", capture, "--count", people)
    records = connector.records(radio.log(2, 20))
    peers = {rate_hz: peer_percent(radio, records, rate_hz) for rate_hz in (1000, 20_000)}
    radio.sent = 0
    with running(folder, "--source", "intel5300") as daemon:
        until(connector.waiting_bytes)
        load = partial(percent_of_a_core, daemon.process.pid)
        for rate_hz, at_most, most_mb in [(1000, 1, 55), (20_000, None, 60)]:
            name = f"daemon at {rate_hz // 1000} kHz"
            radio.send(records, rate_hz, 3)
            percent = load(partial(radio.send, records, rate_hz, SECONDS))
            assert daemon.status()["state"] == "ok"
            show(name, percent, "% core", at_most=at_most)
            show(
                "  beside a peer that only decodes",
                percent,
                "% core",
                peer=("csiread", peers[rate_hz]),
            )
            time.sleep(SETTLE_SECONDS)
            show("  packets lost", radio.sent - daemon.status()["packets"], "", at_most=0)
            show("  peak memory", memory_mb(daemon.process.pid, "VmHWM"), "MB", at_most=most_mb)
        show("daemon in silence", load(partial(time.sleep, SECONDS)), "% core", at_most=0.1)


def commands(daemon: Daemon) -> None:
    def seconds(*command: object) -> float:
        return wall_seconds(partial(subprocess.run, command, check=True, capture_output=True))

    show("Python doing nothing", seconds(sys.executable, "-c", ""), "s")
    show("csi-agent --help", seconds(*AGENT, "--help"), "s", at_most=0.1)
    show("csi-agent status", seconds(*AGENT, "status", "--socket", daemon.socket), "s", at_most=0.1)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as network:
        with running(Path(folder), "--source", "sim") as daemon:
            commands(daemon)
        try:
            network.enter_context(own_network())
        except PermissionError:
            print("The daemon's own figures need root, for a network namespace.")
        else:
            live(Path(folder))


if __name__ == "__main__":
    main()
