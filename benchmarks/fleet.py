"""The real daemon, fed by ten groups of three boards that measure each other, tags checked."""

import selectors
import socket
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from measure import percent_of_a_core, show

from csi_agent.input.fleet.wire import PORT
from csi_agent.input.simulator import Simulation

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from daemons import memory_mb, running
from standins.board import buffers
from standins.own_board import OwnBoard

GROUPS, GROUP_SIZE, RATE_HZ = 10, 3, 50
LINKS = GROUPS * GROUP_SIZE * (GROUP_SIZE - 1)
FRAMES_PER_REPORT = 4  # from each peer. The firmware fits nine measurements in one.
SETTLE_SECONDS, SECONDS = 15, 20


class Boards:
    """Board n is at 127.0.0.n+2. Each hears a simulated room with two walkers."""

    def __init__(self, parts: ExitStack) -> None:
        room = Simulation(radio="esp32", rate_hz=RATE_HZ)
        room.walk(2)
        self._buffers = [buffer for _, buffer in buffers(room.advance(SETTLE_SECONDS + SECONDS))]
        self._selector = parts.enter_context(selectors.DefaultSelector())
        self._agents: dict[OwnBoard, tuple[socket.socket, tuple]] = {}
        self._frame, self._start = 0, time.monotonic()
        for n in range(GROUPS * GROUP_SIZE):
            link = parts.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            link.bind((f"127.0.0.{n + 2}", PORT))
            mac = bytes([2, 0, 0, 0, 0, n])
            self._selector.register(link, selectors.EVENT_READ, OwnBoard(mac))

    def run(self, seconds: int) -> None:
        for _ in range(seconds * RATE_HZ // FRAMES_PER_REPORT):
            self._frame += FRAMES_PER_REPORT
            while (wait := self._start + self._frame / RATE_HZ - time.monotonic()) > 0:
                self._answer(wait)
            for board, (link, agent) in self._agents.items():
                if board.rate_hz:
                    link.sendto(board.report(self._measurements(board)), agent)

    def _answer(self, wait: float) -> None:
        for (link, _, _, board), _ in self._selector.select(wait):
            datagram, agent = link.recvfrom(2000)
            self._agents[board] = link, agent
            if reply := board.answer(datagram):
                link.sendto(reply, agent)

    def _measurements(self, board: OwnBoard) -> list[bytes]:
        return [
            board.measurement(peer, n * 10**6 // RATE_HZ, self._buffers[n % len(self._buffers)])
            for n in range(self._frame - FRAMES_PER_REPORT, self._frame)
            for peer in board.peers
        ]


def source(group: int) -> str:
    numbers = range(group * GROUP_SIZE, (group + 1) * GROUP_SIZE)
    at, only = "+".join(f"127.0.0.{n + 2}" for n in numbers), "+".join(f"{n:06x}" for n in numbers)
    return f"--source=boards:127.0.0.1,at={at},only={only}"


def main(folder: Path, parts: ExitStack) -> None:
    daemon = parts.enter_context(running(folder, *map(source, range(GROUPS))))
    boards, pid = Boards(parts), daemon.process.pid
    boards.run(SETTLE_SECONDS)
    percent = percent_of_a_core(pid, lambda: boards.run(SECONDS))
    report = daemon.status()
    assert report["state"] == "ok" and len(report["receivers"]) == LINKS, report
    assert all(each["rate_hz"] > 0.9 * RATE_HZ for each in report["receivers"].values())
    show(f"daemon with {LINKS} links of own boards at {RATE_HZ} Hz", percent, "% core", at_most=10)
    show("  packets lost", sum(report["losses"].values()), "", at_most=0)
    show("  peak memory", memory_mb(pid, "VmHWM"), "MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ExitStack() as parts:
        main(Path(folder), parts)
