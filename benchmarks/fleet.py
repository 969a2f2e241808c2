"""One daemon with ten rooms of three boards that measure each other, tags checked."""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from measure import percent_of_a_core, show

from csi_agent.input.simulator import Simulation

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from daemons import memory_mb, until
from homes import Home
from standins.board import buffers
from standins.own_board import RATE_HZ, OwnBoard, Powered

ROOMS, BOARDS = 10, 3
LINKS = ROOMS * BOARDS * (BOARDS - 1)
SETTLE_SECONDS, SECONDS = 8, 20


def main(folder: Path, parts: ExitStack) -> None:
    walked = Simulation(radio="esp32", rate_hz=RATE_HZ)
    walked.walk(2)
    boards = {
        f"127.0.0.{n + 2}": OwnBoard(bytes([2, 0, 0, 0, 0, n])) for n in range(ROOMS * BOARDS)
    }
    parts.enter_context(Powered(boards, [buffer for _, buffer in buffers(walked.advance(40))]))
    home = parts.enter_context(Home(folder, f"boards:127.0.0.1,at={'+'.join(boards)}").running())
    for n, address in enumerate(boards):
        if n % BOARDS == 0:
            home.ask("add_room", name=f"Room {n // BOARDS}")
        home.ask("assign_board", board=home.found(address)["name"], room=f"Room {n // BOARDS}")
    until(lambda: all(room["state"] == "ok" for room in home.ask("rooms")))
    time.sleep(SETTLE_SECONDS)

    percent = percent_of_a_core(pid := home.process.pid, lambda: time.sleep(SECONDS))
    reports = [home.ask("status", room=f"Room {n}") for n in range(ROOMS)]
    links = [link for report in reports for link in report["receivers"].values()]
    assert len(links) == LINKS and all(link["rate_hz"] > 0.9 * RATE_HZ for link in links), links
    name = f"{ROOMS} rooms of {BOARDS} own boards, {LINKS} links at {RATE_HZ} Hz"
    show(name, percent, "% core", at_most=10)
    show("  packets lost", sum(sum(each["losses"].values()) for each in reports), "", at_most=0)
    show("  peak memory", memory_mb(pid, "VmHWM"), "MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ExitStack() as parts:
        main(Path(folder), parts)
