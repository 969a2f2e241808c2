"""What history writes in a day, and how fast a year of a hundred simulated rooms answers."""

import random
import re
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from measure import show, wall_seconds

from csi_agent.serving.history import live
from csi_agent.serving.history.periods import DAY_S
from csi_agent.serving.history.seconds import EMPTY, Run
from csi_agent.serving.history.store import Store

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from daemons import running
from peers import settings
from support import agent

ROOMS, DAYS = 100, 365


def working_day(rng: random.Random) -> bytes:
    """Ten hours in which the count changes about every 20 s."""
    busy = b"".join(bytes([EMPTY + rng.randrange(8)]) * rng.randint(1, 40) for _ in range(2000))
    return (bytes([EMPTY]) * 8 * 3600 + busy[: 10 * 3600]).ljust(DAY_S, bytes([EMPTY]))


def written_bytes() -> int:
    return int(re.search(r"wchar: (\d+)", Path("/proc/self/io").read_text())[1])


def writes(file: Path, rooms: int) -> None:
    day, start = working_day(random.Random(0)), int(time.time()) // DAY_S * DAY_S
    with closing(live.Archive(file, 30)) as archive:
        archive.open()
        before = written_bytes()
        for s in range(0, DAY_S, live.SAVE_S):
            codes = day[s : s + live.SAVE_S]
            archive.save([Run(f"Room {n}", start + s, codes) for n in range(rooms)], start + s)
        with closing(Store(file)) as store:
            store.fold()  # as the daemon does each day
    show(f"written in a day, {rooms} room(s)", (written_bytes() - before) / 1e6, "MB")


def year(folder: Path) -> None:
    rng, file = random.Random(0), folder / "site-history.sqlite"
    now = int(time.time())
    today = now // DAY_S * DAY_S
    with closing(Store(file)) as store:
        store.append(Run(f"Room {n}", today - DAY_S, working_day(rng)) for n in range(ROOMS))
        store.fold()
    with closing(sqlite3.connect(file)) as db, db:
        for back in range(1, DAYS):
            db.execute(
                "INSERT INTO days SELECT room, day - ?1, start - ?1 * 86400, quarters, codes "
                "FROM days WHERE day = ?2",
                (back, today // DAY_S - 1),
            )
    show("kept for each room and day", file.stat().st_size / ROOMS / DAYS / 1000, "KB")
    kept = settings(folder, history={"days": DAYS, "timezone": "Asia/Kolkata"})
    with running(folder, *kept, "--source", "sim") as daemon:
        history = partial(agent, "history", "--socket", daemon.socket, "--csv")
        assert history("--by", "day").stdout.count("\n") > ROOMS * DAYS
        with closing(Store(file)) as store:  # at its longest, just before it is folded
            store.append(
                Run(
                    f"Room {n % ROOMS}",
                    now + (n - live.MAX_JOURNAL_RUNS) // ROOMS * 30,
                    bytes([EMPTY + 1]) * 30,
                )
                for n in range(live.MAX_JOURNAL_RUNS - 100)
            )
        for name, words, at_most in [
            (f"a year of {ROOMS} rooms by day", ("--by", "day"), 1),
            (f"the summary of a year of {ROOMS} rooms", ("--summary",), 5),
            ("a year of one room by hour", ("--room", "Room 7"), None),
            (
                f"a day of {ROOMS} rooms by minute",
                ("--by=minute", "--from=yesterday", "--to=yesterday"),
                None,
            ),
        ]:
            show(
                f"history --csv, {name}",
                wall_seconds(partial(history, *words), 3),
                "s",
                at_most=at_most,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        writes(Path(name) / "one", 1)
        writes(Path(name) / "many", ROOMS)
        year(Path(name))
