"""The SQLite file.

New seconds are appended to `journal`, which costs a page or two. Now and then it is folded into
`days`: a row for each room and UTC day, with totals by the quarter hour so that a year reads fast.
"""

import json
import os
import shutil
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from csi_agent.errors import UserError
from csi_agent.serving.history.periods import DAY_S, QUARTER_S
from csi_agent.serving.history.seconds import TOTALS, Run, join, total
from csi_agent.serving.history.stretches import NO_DAY, Stretches, pack, unpack

FORMAT = 2  # 1 lacked the bit AT_LEAST, capacities and stretches, and reads as it is
APPLICATION_ID = int.from_bytes(b"csih", "big")
ID_OFFSET = 68  # of the application id in an SQLite file
QUARTERS = DAY_S // QUARTER_S
SPARE_DAYS = 2  # The oldest local day that is kept can begin in an earlier UTC day.
SHARING_BYTES = 32 << 10  # SQLite needs this much disk even to read, unless it reads alone.
# A file whose definitions differ from these by a single letter counts as damaged.
SCHEMA = f"""
    BEGIN;
    CREATE TABLE journal (room TEXT NOT NULL, start INTEGER NOT NULL, codes BLOB NOT NULL);
    CREATE TABLE days (
        room TEXT NOT NULL, day INTEGER NOT NULL, start INTEGER NOT NULL,
        quarters BLOB NOT NULL, codes BLOB NOT NULL, PRIMARY KEY (room, day)
    );
    CREATE INDEX by_day ON days (day, room, start);
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = 1;
    COMMIT;
"""
TO_FORMAT_2 = """
    BEGIN;
    CREATE TABLE IF NOT EXISTS capacities (room TEXT PRIMARY KEY, capacity INTEGER);
    PRAGMA user_version = 2;
    COMMIT;
"""
TABLES = ("journal", "days", "capacities")  # Each begins with the column `room`.
# SQLite keeps no checksums, and stores a value of any type in any column.
SOUND = "typeof(room) = 'text' AND typeof(start) = 'integer' AND start BETWEEN 0 AND 1e11"
NO_SPAN = 1, 0

Capacities = dict[str, int | None]  # by room


class Store:
    """For use from one thread. It opens the file when it must, so it outlasts any fault in it."""

    def __init__(self, path: Path, reads_only: bool = False) -> None:
        self.path = path
        self._reads_only = reads_only
        self.damage: str | None = None  # what became of a file that could not be read
        self._connection: sqlite3.Connection | None = None

    def append(self, runs: Iterable[Run], capacities: Capacities | None = None) -> int:
        """Gives the journal's length, which marks this place in it."""
        with self._transaction() as db:
            _upgrade(db)
            db.executemany(
                "INSERT INTO capacities VALUES (?1, ?2) "
                "ON CONFLICT (room) DO UPDATE SET capacity = ?2 WHERE capacity IS NOT ?2",
                (capacities or {}).items(),
            )
            db.executemany("INSERT INTO journal VALUES (?, ?, ?)", runs)
            return db.execute("SELECT ifnull(max(rowid), 0) FROM journal").fetchone()[0]

    def shift(self, by_s: int, after: int, rooms: Iterable[str]) -> None:
        """Move in time what these rooms appended since the journal had the length `after`."""
        with self._transaction() as db:
            db.execute(
                "UPDATE journal SET start = start + ? "
                "WHERE rowid > ? AND room IN (SELECT value FROM json_each(?))",
                (by_s, after, json.dumps([*rooms])),
            )

    def erase(self, room: str) -> None:
        with self._transaction() as db:
            _upgrade(db)
            for table in TABLES:
                db.execute(f"DELETE FROM {table} WHERE room = ?", (room,))

    def copy_from(self, other: "Store", rooms: Mapping[str, str]) -> None:
        """Add all that it has of these rooms, under the keys that they map to."""
        with self._transaction() as db:
            _upgrade(db)
            for table in TABLES:
                for room, *rest in other._rows(table):
                    if room in rooms:
                        places = ", ?" * len(rest)
                        db.execute(f"INSERT INTO {table} VALUES (?{places})", [rooms[room], *rest])

    def fold(self, spared: tuple[float, float] = NO_SPAN) -> None:
        """The runs that start within `spared` stay in the journal."""
        with self._transaction() as db:
            _upgrade(db)
            db.execute("BEGIN IMMEDIATE")
            for room, runs in self.journal(None, spared).items():
                for day, of_day in _by_day(runs).items():
                    codes = self.seconds(room, day * DAY_S, (day + 1) * DAY_S, of_day)
                    start = max(min(run.start for run in of_day), day * DAY_S)
                    packed = pack(Stretches.of(codes))
                    db.execute(
                        "INSERT INTO days VALUES (?, ?, ?, ?, ?) ON CONFLICT (room, day) DO UPDATE "
                        "SET start = min(start, excluded.start), "
                        "quarters = excluded.quarters, codes = excluded.codes",
                        (room, day, start, total(codes, QUARTER_S).tobytes(), packed),
                    )
            db.execute("DELETE FROM journal WHERE start NOT BETWEEN ? AND ?", spared)

    def prune(self, days: int, now: float, by_clock: bool) -> None:
        """Keep the latest `days` that are stored; `by_clock`, the oldest goes if it has expired.

        So a clock that is wrong by years cannot erase everything at once.
        """
        today, kept = now // DAY_S, days + SPARE_DAYS
        with self._transaction() as db:
            query = "SELECT DISTINCT day FROM days WHERE day <= ? ORDER BY day DESC"
            db.executemany(
                "DELETE FROM days WHERE day = ?", db.execute(query, (today,)).fetchall()[kept:]
            )
            if by_clock:
                oldest = "day = (SELECT min(day) FROM days)"
                db.execute(f"DELETE FROM days WHERE {oldest} AND day <= ?", (today - kept,))

    def journal(
        self, room: str | None = None, left_out: tuple[float, float] = NO_SPAN
    ) -> dict[str, list[Run]]:
        """Each room's runs, oldest first. Those that follow on from each other become one."""
        runs: dict[str, list[tuple[int, bytearray]]] = defaultdict(list)
        with self._transaction() as db:
            for name, start, codes in db.execute(
                f"SELECT room, start, codes FROM journal WHERE {SOUND} "
                "AND typeof(codes) = 'blob' AND room = ifnull(?, room) "
                "AND start NOT BETWEEN ? AND ? ORDER BY rowid",
                (room, *left_out),
            ):
                if (own := runs[name]) and own[-1][0] + len(own[-1][1]) == start:
                    own[-1][1].extend(codes)
                else:
                    own.append((start, bytearray(codes)))
        return {
            name: [Run(name, at, bytes(codes)) for at, codes in own] for name, own in runs.items()
        }

    def rooms(self, start: int, end: int) -> dict[str, int]:
        """The rooms with a folded day that touches this span, and when the first such begins."""
        with self._transaction() as db:
            query = f"SELECT room, min(start) FROM days WHERE day BETWEEN ? AND ? AND {SOUND}"
            return dict(db.execute(f"{query} GROUP BY +room", _days(start, end)))

    def capacities(self) -> Capacities:
        """Each room's latest."""
        with self._transaction() as db:
            query = "SELECT * FROM capacities WHERE typeof(capacity) = 'integer' AND capacity > 0"
            return dict(db.execute(query)) if _format(db) > 1 else {}

    def seconds(self, room: str, start: int, end: int, runs: Iterable[Run]) -> np.ndarray:
        """The code of each second, from the folded days and then from `runs`."""
        days = self._column("codes", room, start, end)
        stored = [Run(room, day * DAY_S, unpack(packed).seconds()) for day, packed in days]
        return join([*stored, *runs], start, end)

    def stretches(
        self, room: str, start: int, end: int, runs: Iterable[Run]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The edges in Unix time, and the code between each two, of the days that touch a span."""
        first, last = _days(start, end)
        days = [NO_DAY] * (last + 1 - first)
        for day, packed in self._column("codes", room, start, end):
            days[day - first] = unpack(packed)
        for day, of_day in _by_day(runs).items():
            if first <= day <= last:
                seconds = self.seconds(room, day * DAY_S, (day + 1) * DAY_S, of_day)
                days[day - first] = Stretches.of(seconds)
        edges = np.concatenate([[first * DAY_S], *(day.lengths for day in days)]).cumsum()
        return edges, np.concatenate([day.codes for day in days])

    def quarters(self, room: str, start: int, end: int, runs: Sequence[Run]) -> np.ndarray:
        """TOTALS for each quarter hour. Only those that `runs` touch need the seconds."""
        first, last = _days(start, end)
        size = QUARTERS * TOTALS.itemsize
        days = [bytes(size)] * (last + 1 - first)
        for day, packed in self._column("quarters", room, start, end):
            if len(packed) == size:
                days[day - first] = packed
        totals = np.frombuffer(bytearray().join(days), TOTALS)
        for day, of_day in _by_day(runs).items():
            if first <= day <= last:
                low = max(min(run.start for run in of_day) // QUARTER_S, day * QUARTERS)
                high = min(max(run.end for run in of_day) // QUARTER_S + 1, (day + 1) * QUARTERS)
                codes = self.seconds(room, low * QUARTER_S, high * QUARTER_S, of_day)
                totals[low - first * QUARTERS : high - first * QUARTERS] = total(codes, QUARTER_S)
        return totals[(start - first * DAY_S) // QUARTER_S : (end - first * DAY_S) // QUARTER_S]

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
        if not os.path.exists(self.path):  # noqa: PTH110 (it never raises)
            for suffix in ("-wal", "-shm"):  # SQLite leaves a deleted file's latest rows there.
                with suppress(OSError):
                    Path(f"{self.path}{suffix}").unlink()

    def _rows(self, table: str) -> Iterator[tuple]:
        with self._transaction() as db:
            yield from db.execute(f"SELECT * FROM {table} ORDER BY rowid")

    def _column(self, name: str, room: str, start: int, end: int) -> list[tuple[int, bytes]]:
        first, last = _days(start, end)
        with self._transaction() as db:
            rows = db.execute(
                f"SELECT day, {name} FROM days WHERE room = ? AND day BETWEEN ? AND ? "
                f"AND typeof(day) = 'integer' AND typeof({name}) = 'blob'",
                (room, first, last),
            )
            return [row for row in rows if first <= row[0] <= last]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """Whole or not at all. One that is begun inside another is part of it."""
        if self._connection and self._connection.in_transaction:
            yield self._connection
            return
        try:
            if self._connection and not self.path.exists():
                self.close()  # To delete the file is to start afresh.
            with self._connection or self._open() as db:
                yield db
        except (sqlite3.Error, OSError, UnicodeError) as error:
            is_damage = type(error) in (sqlite3.DatabaseError, UnicodeDecodeError)  # not the disk's
            if is_damage and not self._reads_only:
                self._set_aside()
            why = getattr(error, "strerror", None) or error
            raise UserError(f"The history in {self.path} cannot be used: {why}.") from None

    def _open(self) -> sqlite3.Connection:
        if not self._reads_only:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite's side files copy the mode.
        os.close(os.open(self.path, os.O_RDONLY if self._reads_only else os.O_CREAT, 0o600))
        db = sqlite3.connect(self.path)
        try:
            db.text_factory = lambda text: text.decode(errors="replace")
            if shutil.disk_usage(self.path).free < SHARING_BYTES:
                db.execute("PRAGMA locking_mode = EXCLUSIVE")
            db.execute(f"PRAGMA query_only = {self._reads_only}")
            db.execute("PRAGMA page_size = 1024")  # An append writes a whole page.
            kind, version, tables = (
                db.execute(query).fetchone()[0]
                for query in (
                    "PRAGMA application_id",
                    "PRAGMA user_version",
                    "SELECT count(*) FROM sqlite_master",
                )
            )
            if (tables or self._reads_only) and kind != APPLICATION_ID:
                raise self._foreign()
            if tables and not 1 <= version <= FORMAT:
                raise UserError(
                    f"{self.path} has format {version}, and this csi-agent reads {FORMAT}; "
                    "upgrade csi-agent."
                )
            if not tables:  # Before there is a WAL, so that the file's own header names its kind.
                db.executescript(SCHEMA)
            elif not _definitions(db) >= _sound_definitions(version):
                raise sqlite3.DatabaseError("its tables are damaged")
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA cache_size = -256")  # KB
        except BaseException:
            db.close()
            raise
        self._connection = db
        return db

    def _foreign(self) -> UserError:
        return UserError(
            f"{self.path} is not a history; move it away, or name another `file` in [history]."
        )

    def _set_aside(self) -> None:
        """Only a file that says that it is a history."""
        self.close()
        aside = self.path.with_name(f"{self.path.name}.damaged-{time.time_ns()}")
        with suppress(OSError):
            with self.path.open("rb") as file:
                if file.read(ID_OFFSET + 4)[ID_OFFSET:] != APPLICATION_ID.to_bytes(4, "big"):
                    raise self._foreign() from None
            self.path.rename(aside)
            self.damage = f"The history was damaged and has begun anew. The old one is {aside}."


def _format(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _upgrade(db: sqlite3.Connection) -> None:
    if _format(db) == 1:
        db.executescript(TO_FORMAT_2)


def _definitions(db: sqlite3.Connection) -> set[tuple]:
    return set(db.execute("SELECT name, sql FROM sqlite_master"))


def _sound_definitions(version: int) -> set[tuple]:
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(SCHEMA + TO_FORMAT_2 * (version > 1))
        return _definitions(db)


def _days(start: int, end: int) -> tuple[int, int]:
    """The first and the last UTC day of a span."""
    return start // DAY_S, (end - 1) // DAY_S


def _by_day(runs: Iterable[Run]) -> dict[int, list[Run]]:
    days = defaultdict(list)
    for run in runs:
        for day in range(run.start // DAY_S, (run.end - 1) // DAY_S + 1):
            days[day].append(run)
    return days
