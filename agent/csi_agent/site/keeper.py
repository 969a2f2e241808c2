"""Keeps a running room's site loaded, doing the slow work where sensing need not wait for it."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

from csi_agent.errors import UserError
from csi_agent.methods.contract import Method
from csi_agent.site import fitting
from csi_agent.site.folder import stamp

T = TypeVar("T")

# One thread for all rooms, so that only one fit at a time takes memory. It starts on first use.
_BACKGROUND = ThreadPoolExecutor(1, "site")


class Keeper:
    """`fitted` is swapped whole, so the sensing thread can read it at any time."""

    def __init__(self, method: Method, path: Path | None) -> None:
        self.path = path
        self.problem: str | None = None  # why `fitted` is no longer what the folder holds
        self._method = method
        self._job: Future | None = None
        self._stamp = stamp(path) if path else None
        self.fitted = self._load()

    def submit(self, work: Callable[[], T]) -> "Future[T]":
        """Do `work` in the background. What it changes is in `fitted` once it is done."""

        def job() -> T:
            try:
                return work()
            finally:
                self._reload()

        future = self._job = _BACKGROUND.submit(job)
        return future

    def watch(self) -> None:
        """Notice a change that another process made."""
        if self.path and stamp(self.path) != self._stamp and (not self._job or self._job.done()):
            self._job = _BACKGROUND.submit(self._reload)

    def close(self) -> None:
        wait([self._job] if self._job else [])

    def _reload(self) -> None:
        if self.path and (latest := stamp(self.path)) != self._stamp:
            self._stamp = latest
            try:
                self.fitted, self.problem = self._load(), None
            except (UserError, OSError) as error:
                self.problem = str(error)

    def _load(self) -> fitting.Fitted:
        exists = self.path and self.path.exists()
        return fitting.load(self.path, self._method) if self.path and exists else fitting.Fitted()
