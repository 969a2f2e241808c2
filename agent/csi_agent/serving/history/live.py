"""Gives each report its second on the wall clock, and saves them without holding sensing up."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from csi_agent import config
from csi_agent.errors import UserError
from csi_agent.report import Report
from csi_agent.serving.history import query, seconds, summary
from csi_agent.serving.history.names import Names, by_id, by_name
from csi_agent.serving.history.periods import DAY_S, HOUR_S, zone_named
from csi_agent.serving.history.seconds import Run
from csi_agent.serving.history.store import Capacities, Store

log = logging.getLogger(__name__)

SAVE_S = 30
RECENT_S = 600  # the live chart
SLACK_S = 3  # Reports come unevenly. Within this much of the clock, each takes the next second.
MAX_JOURNAL_RUNS = 50_000
MAX_UNSAVED_RUNS = 20_000  # while the disk is full: a week of one room
MAX_QUESTIONS = 16  # that wait for the store

T = TypeVar("T")


def uptime() -> float:
    """Unlike `time.monotonic`, it goes on while the machine sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def answer(
    store: Store,
    question: query.Question,
    unsaved: Iterable[Run] = (),
    capacities: Capacities | None = None,
) -> dict[str, Any]:
    if question.by == query.SUMMARY:
        return summary.answer(store, question, unsaved, store.capacities() | (capacities or {}))
    return query.answer(store, question, unsaved)


class Track:
    """One room's latest seconds."""

    def __init__(self, room: str, start: int) -> None:
        self.capacity: int | None = None
        self._room = room
        self._codes = bytearray()
        self.end = self._taken = start

    def add(self, second: int, code: int) -> None:
        if second > self.end + SLACK_S:
            self._codes += bytes(second - self.end)
            self.end = second
        if second >= self.end - SLACK_S:  # or a source runs faster than real time
            self._codes.append(code)
            self.end += 1

    def since(self, start: int) -> Run:
        length = min(self.end - start, len(self._codes))
        return Run(self._room, self.end - length, bytes(self._codes[len(self._codes) - length :]))

    def unsaved(self) -> Run:
        return self.since(self._taken)

    def take(self) -> Run:
        run, self._taken = self.unsaved(), self.end
        del self._codes[:-RECENT_S]
        return run


class Archive:
    """The history thread's work on the store. Runs that cannot be saved wait in memory."""

    def __init__(self, path: Path, days: int) -> None:
        self.problem: str | None = None
        self.lost_s = 0
        self._store = Store(path)
        self._days = days
        self._unsaved: deque[Run] = deque()
        self._folded = self._pruned = uptime()
        # The journal's length before this run's seconds, until they are first folded.
        # Until then they move with the clock when it is set.
        self._untrusted: int | None = None
        self._rooms: set[str] = set()  # Another daemon may keep its own in the same file.

    def open(self) -> None:
        with suppress(UserError):  # A full disk may still be read, and `save` will tell of it.
            # The last day may be another daemon's, which must still move it if the clock is set.
            self._store.fold(spared=(time.time() - DAY_S, time.time() + DAY_S))
            self._store.prune(self._days, time.time(), by_clock=False)  # It may not be set yet.
        with suppress(UserError):
            self._untrusted = self._store.append([])
        self.save([], time.time())

    def save(self, runs: list[Run], now: float, capacities: Capacities | None = None) -> None:
        self._unsaved += runs
        if self._untrusted is not None:
            self._rooms.update(run.room for run in runs)
        try:
            length = self._store.append(self._unsaved, capacities)
            self._unsaved.clear()
            self._tidy(length, now)
            problem = self._store.damage
        except UserError as error:
            problem = str(error)
        while len(self._unsaved) > MAX_UNSAVED_RUNS:
            self.lost_s += len(self._unsaved.popleft().codes)
        if problem != self.problem:
            log.warning("%s", problem or "The history is being saved again.")
            self.problem = problem

    def set_clock(self, runs: list[Run], by_s: int) -> None:
        """A Pi starts with a wrong clock, so a run's first day moves with it when it is set."""
        self._unsaved += runs
        self._pruned = uptime()  # Only a clock that has been steady for an hour may delete.
        if self._untrusted is not None:
            self._unsaved = deque(run._replace(start=run.start + by_s) for run in self._unsaved)
            with suppress(UserError):
                self._store.shift(by_s, self._untrusted, self._rooms)

    def answer(
        self, question: query.Question, latest: list[Run], capacities: Capacities | None = None
    ) -> dict[str, Any]:
        return answer(self._store, question, [*self._unsaved, *latest], capacities)

    def seconds(self, room: str, start: int, end: int) -> Run:
        runs = self._store.journal(room).get(room, [])
        return Run(room, start, self._store.seconds(room, start, end, runs).tobytes())

    def erase(self, room: str) -> None:
        self._unsaved = deque(run for run in self._unsaved if run.room != room)
        if self._store.path.exists():
            self._store.erase(room)

    def copy_to(self, path: Path, rooms: Mapping[str, str]) -> None:
        with closing(Store(path)) as copy:
            copy.copy_from(self._store, rooms)
            copy.append(r._replace(room=rooms[r.room]) for r in self._unsaved if r.room in rooms)

    def close(self) -> None:
        self._store.close()

    def _tidy(self, journal_length: int, now: float) -> None:
        if journal_length > MAX_JOURNAL_RUNS or uptime() > self._folded + DAY_S:
            self._store.fold()
            self._folded, self._untrusted = uptime(), None
        if uptime() > self._pruned + HOUR_S:
            self._store.prune(self._days, now, by_clock=True)
            self._pruned = uptime()


class History:
    """Use it on the event loop. With 0 days it keeps the live chart alone, in memory."""

    def __init__(self, settings: config.History, file: Path, dropped: Counter[str]) -> None:
        zone_named(settings.timezone)  # A mistake stops the daemon, as any other in its config.
        self.names: Names = None
        self._settings = settings
        self._dropped = dropped
        self._archive = Archive(file, settings.days)
        self._thread = ThreadPoolExecutor(1, "history")
        self._tracks: dict[str, Track] = {}
        self._boot_time = time.time() - uptime()  # It moves when the clock is set.
        self._questions = 0

    @property
    def problem(self) -> str | None:
        return self._archive.problem

    @property
    def is_on(self) -> bool:
        return self._settings.days > 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator["History"]:
        async def keep_saving() -> None:
            while True:
                await asyncio.sleep(SAVE_S)
                try:
                    await self.save()
                except Exception:  # One failure must not be the end of saving.
                    log.exception("the history could not be saved")

        self._later(self._archive.open)
        saving = asyncio.create_task(keep_saving())
        try:
            yield self
        finally:
            saving.cancel()
            await self.save()
            self._later(self._archive.close)
            self._thread.shutdown()

    def add(self, room: str, report: Report, late_s: float = 0) -> None:
        """The answer for the second that ended `late_s` ago."""
        second = int(self._now() - late_s)
        track = self._tracks.get(room)
        if track and second > track.end + DAY_S:
            self._later(self._archive.save, [track.take()], second)
            track = None
        if not track:
            track = self._tracks[room] = Track(room, second)
        track.add(second, seconds.encode(report["count"], report["occupied"], report["at_least"]))
        track.capacity = report.get("capacity")

    async def save(self) -> None:
        now, runs, capacities = self._now(), self._take(), self._capacities()
        self._tracks = {room: t for room, t in self._tracks.items() if t.end > now - RECENT_S}
        if self.is_on:
            await asyncio.shield(self._on_thread(self._archive.save, runs, now, capacities))
        if self._archive.lost_s:
            self._dropped["history_seconds"] = self._archive.lost_s

    async def ask(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Answer the request `history`."""
        days, zone = self._settings.days, self._settings.timezone
        if not days:
            raise UserError("history is off; set `days` under [history] in the config file")
        question = query.Question.read(by_id(fields, self.names), self._now(), days, zone)
        latest = [track.unsaved() for track in self._tracks.values()]
        found = await self._read(self._archive.answer, question, latest, self._capacities())
        return by_name(found, self.names) | {"days": days}

    def erase(self, room: str) -> Future[None]:
        self._tracks.pop(room, None)
        return self._thread.submit(self._archive.erase, room)

    async def copy_to(self, path: Path, rooms: Mapping[str, str]) -> None:
        """Write these rooms, up to this second, into a new file under the keys that they map to."""
        await self.save()
        if self.is_on:
            await self._on_thread(self._archive.copy_to, path, rooms)

    async def recent(self, room: str) -> dict[str, Any]:
        """The count in each of the last RECENT_S seconds, and the time of the last."""
        end, track = int(self._now()) + 1, self._tracks.get(room)
        if track and abs(track.end - end) <= SLACK_S + 1:
            end = track.end
        start = end - RECENT_S
        runs = [track.since(start)] if track else []
        if self.is_on:
            with suppress(UserError):
                runs.append(await self._read(self._archive.seconds, room, start, end))
        return {"counts": seconds.counts(seconds.join(runs, start, end)), "time": end - 1}

    def _now(self) -> float:
        now = time.time()
        boot_time, before = now - uptime(), self._boot_time
        self._boot_time = boot_time
        if abs(boot_time - before) > SLACK_S:
            self._later(self._archive.set_clock, self._take(), round(boot_time - before))
            self._tracks.clear()
        return now

    def _capacities(self) -> Capacities:
        return {room: track.capacity for room, track in self._tracks.items()}

    def _take(self) -> list[Run]:
        return [run for track in self._tracks.values() if (run := track.take()).codes]

    async def _read(self, work: Callable[..., T], *arguments: Any) -> T:
        if self._questions >= MAX_QUESTIONS:
            raise UserError("too many questions about the history are waiting; try again")
        self._questions += 1
        try:
            return await self._on_thread(work, *arguments)
        finally:
            self._questions -= 1

    def _on_thread(self, work: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
        return asyncio.wrap_future(self._thread.submit(work, *arguments))

    def _later(self, work: Callable[..., None], *arguments: Any) -> None:
        if self.is_on:
            self._thread.submit(work, *arguments)
