"""One daemon with twenty rooms of three boards each, fed over UDP."""

import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from measure import percent_of_a_core, show

from csi_agent.input.simulator import Simulation

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from daemons import memory_mb, until
from homes import Home
from standins import board

ROOMS, BOARDS, RATE_HZ = 20, 3, 50
SETTLE_SECONDS, SECONDS = 6, 15


def main(folder: Path, parts: ExitStack) -> None:
    walked = Simulation(radio="esp32", receivers=BOARDS, rate_hz=RATE_HZ)
    walked.walk(2)
    buffers = [[buffer for _, buffer in board.buffers([batch])] for batch in walked.advance(30)]
    home = parts.enter_context(Home(folder).running())
    addresses = [f"127.0.0.{2 + n}" for n in range(ROOMS * BOARDS)]
    boards = [parts.enter_context(board.joined(home.port, address)) for address in addresses]
    until(lambda: board.is_listened_at(home.port))
    for send in boards:
        send(board.ruview(buffers[0][0], 0))
    for n, address in enumerate(addresses):
        if n % BOARDS == 0:
            home.ask("add_room", name=f"Room {n // BOARDS}")
        home.ask("assign_board", board=home.found(address)["name"], room=f"Room {n // BOARDS}")
    start = time.monotonic()

    def play(first_s: int, last_s: int) -> None:
        for n in range(first_s * RATE_HZ, last_s * RATE_HZ):
            time.sleep(max(0, start + n / RATE_HZ - time.monotonic()))
            for number, send in enumerate(boards):
                send(board.ruview(buffers[number % BOARDS][n], n))

    def taken() -> int:
        return sum(home.ask("status", room=room["id"])["packets"] for room in rooms)

    play(0, SETTLE_SECONDS)
    pid, last_s = home.process.pid, SETTLE_SECONDS + SECONDS
    percent = percent_of_a_core(pid, partial(play, SETTLE_SECONDS, last_s))
    rooms = home.ask("rooms")
    assert [room["state"] for room in rooms] == ["ok"] * ROOMS
    show(f"{ROOMS} rooms of {BOARDS} UDP boards at {RATE_HZ} Hz", percent, "% core", at_most=8)
    until(lambda: all(room["state"] == "no_signal" for room in home.ask("rooms")))
    show("  packets lost", len(boards) * RATE_HZ * last_s - taken(), "", at_most=0)
    show("  peak memory", memory_mb(pid, "VmHWM"), "MB", at_most=90)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ExitStack() as parts:
        main(Path(folder), parts)
