"""The real daemon, adapted, fed by eight simulated ESP32 boards over UDP."""

import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from measure import percent_of_a_core, show

from csi_agent.input.simulator import Simulation

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from daemons import memory_mb, running, until
from standins import board
from support import agent

BOARDS, RATE_HZ = 8, 100
SETTLE_SECONDS, SECONDS = 6, 15
ROOM = {"radio": "esp32", "receivers": BOARDS, "rate_hz": RATE_HZ}


def teach(folder: Path) -> list[list[bytes]]:
    """Teach the room's site 0 to 2 people, and give each board's buffers of two walkers."""
    room = Simulation(**ROOM)
    for people in range(3):
        room.walk(people)
        paths = [folder / f"{n}.txt" for n in range(BOARDS)]
        for path, batch in zip(paths, room.advance(22), strict=True):
            timed = enumerate(board.buffers([batch]))
            path.write_bytes(b"".join(board.esp_csi(b, n, int(t * 1e6)) for n, (t, b) in timed))
        files = [word for path in paths for word in ("--from", path)]
        agent("adapt", "--site", folder / "site", *files, "--count", people)
    return [[buffer for _, buffer in board.buffers([batch])] for batch in room.advance(30)]


def main(folder: Path, parts: ExitStack) -> None:
    buffers, port = teach(folder), board.free_udp_port()
    daemon = parts.enter_context(running(folder, "--source", f"udp:{port}"))
    boards = [parts.enter_context(board.joined(port, f"127.0.0.{2 + n}")) for n in range(BOARDS)]
    until(lambda: board.is_listened_at(port))
    start = time.monotonic()

    def send(first_s: int, last_s: int) -> None:
        for n in range(first_s * RATE_HZ, last_s * RATE_HZ):
            time.sleep(max(0, start + n / RATE_HZ - time.monotonic()))
            for node, (its_buffers, its_send) in enumerate(zip(buffers, boards, strict=True), 1):
                its_send(board.ruview(its_buffers[n], n, node, mhz=2462))

    send(0, SETTLE_SECONDS)
    pid, last_s = daemon.process.pid, SETTLE_SECONDS + SECONDS
    percent = percent_of_a_core(pid, partial(send, SETTLE_SECONDS, last_s))
    report = daemon.status()
    assert report["state"] == "ok" and report["adapted"] and len(report["receivers"]) == BOARDS
    show(f"daemon with {BOARDS} UDP boards at {RATE_HZ} Hz", percent, "% core", at_most=3)
    heard = until(lambda: (now := daemon.status())["t"] > last_s and now)["sources"][0]["packets"]
    show("  packets lost", BOARDS * RATE_HZ * last_s - heard, "", at_most=0)
    show("  peak memory", memory_mb(pid, "VmHWM"), "MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ExitStack() as parts:
        main(Path(folder), parts)
