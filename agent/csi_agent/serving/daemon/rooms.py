"""Many rooms in one process, for a home and for a worker. No room can disturb another."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from csi_agent.common.link import Link
from csi_agent.errors import UserError
from csi_agent.estimating.contract import Method
from csi_agent.report import Report, make_report, no_answer, no_signal
from csi_agent.sensing.receiver import Observation
from csi_agent.serving.room import Room

log = logging.getLogger(__name__)

RETRY_S = 30  # before a room that failed is opened again


class Rooms:
    """Use it on the event loop. Each room is being opened, or is open, or has lately failed."""

    def __init__(self, method: Method, closed: Callable[[str, str | None], object]) -> None:
        """`closed` is told the key of a room that is no longer to be used, and any fault."""
        self.failed: dict[str, tuple[str, float]] = {}  # why, and when
        self._method = method
        self._closed = closed
        self._thread = ThreadPoolExecutor(1, "opener")  # A site may need a refit first.
        self._opening: dict[str, tuple[Future[Room], asyncio.Future[Room]]] = {}
        self._open: dict[str, Room] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._open or key in self._opening or key in self.failed

    def __len__(self) -> int:
        return len(self._open) + len(self._opening) + len(self.failed)

    def open(self, key: str, site: Path, name: str, ready: Callable[[Room], None]) -> None:
        def admit(opened: asyncio.Future[Room]) -> None:
            if self._opening.pop(key, None):
                self._open[key] = opened.result()
                ready(opened.result())

        job = self.later(partial(Room, self._method, site, name, live=True))
        opened = asyncio.wrap_future(job)
        opened.add_done_callback(partial(self.isolated, key, admit))
        self._opening[key] = job, opened

    async def opened(self, patience_s: float) -> None:
        if self._opening:
            await asyncio.wait([opened for _, opened in self._opening.values()], timeout=patience_s)

    def close(self, key: str, fault: str | None = None) -> None:
        self._opening.pop(key, None)
        if room := self._open.pop(key, None):
            self.later(room.close)  # It saves, and must end before a reopening.
        self._closed(key, fault)

    def isolated(self, key: str, work: Callable, *arguments: object) -> None:
        """Do work for one room. If it fails, that room alone is closed, for RETRY_S."""
        try:
            work(*arguments)
        except Exception as error:
            expected = isinstance(error, UserError | OSError)
            log.error("the room %s failed: %s", key, error, exc_info=not expected)
            self.failed[key] = str(error) if expected else "see its log", time.monotonic()
            self.close(key, self.failed[key][0])

    def forget_failures(self) -> None:
        now = time.monotonic()
        self.failed = {key: each for key, each in self.failed.items() if now - each[1] < RETRY_S}

    def later(self, work: Callable[[], Any]) -> Future:
        """Do slow work on the disk, after the openings and closings that are under way."""
        return self._thread.submit(work)

    def shut_down(self) -> None:
        for job, _ in self._opening.values():
            job.cancel()
        self._opening.clear()
        self._thread.shutdown()
        for room in self._open.values():
            room.close()


class Placeholder:
    """Stands in for a room that is being opened, or that has failed with a `problem`."""

    def __init__(self, method: Method, simulated: bool, problem: str | None = None) -> None:
        self.method = method
        self.simulated = simulated
        self.wanted: dict[str, Link] = {}
        self._problem = problem and f"This room has stopped, and is tried again soon: {problem}"
        self.report = self.step(0, {})

    def step(self, t: int, observations: Mapping[str, Observation]) -> Report:
        state = "failed" if self._problem else "warming_up"
        occupancy = no_answer(state, self._problem or "The room's site is being opened.")
        self.report = make_report(t, "", self.simulated, occupancy, no_signal(), None, [])
        self.report["time"] = round(time.time(), 3)
        return self.report

    def handle(self, request: Mapping[str, Any]) -> Mapping[str, Any]:
        raise UserError(self.report["reason"])
