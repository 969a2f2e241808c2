"""A daemon with a folder of rooms, and boards that send it real recorded bytes over UDP."""

import json
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import cycle

import csi_agent
from csi_agent.client import Client, NoDaemon
from daemons import PATIENCE_S, started, until
from standins import board
from support import AGENT, agent, data

RATE_HZ, SPEED, BUNCH = 50, 8, 5


@cache
def walked():
    recording = csi_agent.read(data("rooms/pulse-bedroom/1-walking-2.csi"))
    return [buffer for _, buffer in board.buffers(recording)][::2]


class Home:
    def __init__(self, folder, source=None):
        folder.mkdir(exist_ok=True)
        self.rooms, self.socket, self.log = folder / "rooms", folder / "socket", folder / "log"
        self.port = board.free_udp_port()
        self.source = source or f"udp:{self.port}"

    @contextmanager
    def running(self, *words):
        flags = ["--rooms", self.rooms, "--socket", self.socket, "--source", self.source]
        with started([*AGENT, "run", *flags, *map(str, words)], self.log) as self.process:
            until(lambda: self.process.poll() is not None or "listening at" in self.log.read_text())
            assert self.process.poll() is None, self.log.read_text()
            yield self

    def ask(self, op, **fields):
        try:
            with Client(self.socket, PATIENCE_S) as client:
                return client.request(op, **fields)
        except NoDaemon:
            raise AssertionError(self.log.read_text()) from None

    def command(self, *words, **options):
        return agent(*words, "--socket", self.socket, **options)

    def listed(self, what):
        return json.loads(self.command(what, "--json").stdout)

    def report(self, room, condition=lambda report: report["state"] == "ok"):
        return until(lambda: condition(report := self.ask("status", room=room)) and report)

    def found(self, address):
        return until(lambda: [b for b in self.ask("boards") if b["address"] == address])[0]

    def furnish(self, room, address):
        self.ask("add_room", name=room)
        self.ask("assign_board", board=self.found(address)["name"], room=room)
        return self.report(room)

    def teach(self, room):
        self.command("adapt", "--room", room, "--count", 1, "--samples", 10, "--force")
        return self.report(room, lambda report: report["adapted"] and report["state"] == "ok")


@contextmanager
def sending(port, address, device=None, node=1, mhz=2437):
    """ESPectre with that `device` id, whose own clock runs fast; or else RuView, in real time."""
    enough, buffers = threading.Event(), walked()

    def play(send):
        start, rate_hz = time.monotonic(), RATE_HZ * (SPEED if device else 1)
        for n, buffer in enumerate(cycle(buffers)):
            if n % BUNCH == 0 and enough.wait(start + n / rate_hz - time.monotonic()):
                return
            if device:
                send(board.espectre(buffer, n, n * 1_000_000 // RATE_HZ, device))
            else:
                send(board.ruview(buffer, n, node, mhz))

    with ExitStack() as parts:
        thread = threading.Thread(
            target=play, args=[parts.enter_context(board.joined(port, address))]
        )
        thread.start()
        parts.callback(thread.join)
        parts.callback(enough.set)
        yield
