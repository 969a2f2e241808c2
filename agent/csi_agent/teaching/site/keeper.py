"""Keeps a running room's site loaded, doing the slow work where sensing need not wait for it."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Annotated, Any, TypedDict, TypeVar

from csi_agent.errors import UserError
from csi_agent.estimating.contract import Method, State, Tracker
from csi_agent.teaching.site import fitting, notes
from csi_agent.teaching.site.folder import stamp
from csi_agent.teaching.site.manifest import Manifest
from csi_agent.teaching.site.packing import pack_arrays, unpack_arrays

T = TypeVar("T")

UNKNOWN_AGE_S = 30 * 86_400  # for a state dated in the future, since a Pi boots with an old clock

log = logging.getLogger(__name__)

# One thread for all rooms, so that only one fit at a time takes memory. It starts on first use.
_BACKGROUND = ThreadPoolExecutor(1, "site")


class _TrackerNote(TypedDict):
    learned_on: str
    time: float
    state: Annotated[dict, unpack_arrays]


class Keeper:
    """`fitted` is swapped whole, so the sensing thread can read it at any time."""

    def __init__(self, method: Method, path: Path | None) -> None:
        self.path = path
        self.problem: str | None = None  # why `fitted` is no longer what the folder holds
        self.gone = False  # whether that is because the folder was moved away
        self._method = method
        self._job: Future | None = None
        self._stamp = stamp(path) if path else None
        self._can_note = True
        self.fitted = self._load(whole=True)

    @property
    def manifest(self) -> Manifest:
        """What the next change will start from."""
        return Manifest() if self.gone else self.fitted.manifest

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

    def read_note(self, name: str, kind: Any) -> Any:
        return self.path and notes.read(self.path, name, kind)

    def write_note(self, name: str, note: Any) -> None:
        self._job = _BACKGROUND.submit(self._write_note, name, note)

    def save(self, state: State, fitted: fitting.Fitted, learned: float) -> None:
        """Store what the tracker of `fitted` had learned by that Unix time."""
        if state:
            about = {"learned_on": self._basis(fitted), "time": learned}
            self.write_note("tracker", about | {"state": pack_arrays(state)})

    def restore(self, tracker: Tracker, fitted: fitting.Fitted) -> None:
        note = self.read_note("tracker", _TrackerNote)
        if note and note["learned_on"] == self._basis(fitted):
            age_s = time.time() - note["time"]
            state = {name: array.copy() for name, array in note["state"].items()}
            tracker.restore(state, age_s if age_s >= 0 else UNKNOWN_AGE_S)

    def _basis(self, fitted: fitting.Fitted) -> str:
        return f"{fitting.signature(self._method)}, site {fitted.manifest.contents.origin}"

    def _write_note(self, name: str, note: Any) -> None:
        self._reload()
        if self.path and not self.problem:  # A new folder would block moving the old one back.
            try:
                notes.write(self.path, name, note)
                self._can_note = True
            except OSError as error:
                if self._can_note:
                    log.warning("a restart will forget what is not in %s: %s", self.path, error)
                self._can_note = False

    def _reload(self) -> None:
        if not self.path or (latest := stamp(self.path)) == self._stamp:
            return
        self._stamp = latest
        try:
            fitted = self._load(whole=bool(self.problem))
        except (UserError, OSError) as error:
            self.problem, self.gone = str(error), False
            return
        self.gone = latest is None and self.fitted.head is not None
        if self.gone:
            self.problem = (
                f"The site {self.path} was moved or deleted. What it taught is in use until a "
                "restart. Put the folder back, or start afresh."
            )
        else:
            self.fitted, self.problem = fitted, None

    def _load(self, whole: bool) -> fitting.Fitted:
        if self.path and self.path.exists():
            return fitting.load(self.path, self._method, whole)
        return fitting.Fitted()
