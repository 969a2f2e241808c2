"""Teaching a running room: one request at a time, from countdown to outcome."""

import logging
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from csi_agent.errors import UserError, quoted
from csi_agent.label import LABEL_KEYS, Label
from csi_agent.methods.contract import Method
from csi_agent.report import new_progress
from csi_agent.schema import plain_name, whole_number
from csi_agent.sensing.receiver import Observation
from csi_agent.site import teaching
from csi_agent.site.gathering import MAX_BYTES, SAMPLES, Gathered, Gathering
from csi_agent.site.keeper import Keeper

OPERATIONS = {  # and the keys that each takes
    "adapt": (*LABEL_KEYS, "samples", "delay_s", "force", "fresh", "draft"),
    "save": ("draft",),
    "remove": LABEL_KEYS,
    "cancel": ("id",),
    "progress": (),
    "labels": (),
}
ACTIVE = ("countdown", "gathering", "fitting")
MAX_DELAY_S = 3600
STALL_S = 20  # without a sample
PATIENCE = 5  # seconds allowed per sample
DRAFT_S = 3600  # how long an unsaved draft is kept
SHOWN_S = 60  # how long an outcome stays in the reports

log = logging.getLogger(__name__)


@dataclass
class _Draft:
    """Lessons that reach the site together or not at all."""

    name: str | None = None
    fresh: bool = False
    lessons: dict[Label, Gathered] = field(default_factory=dict)


class Adaptation:
    def __init__(self, method: Method, keeper: Keeper) -> None:
        self.gathering: Gathering | None = None
        self._method = method
        self._keeper = keeper
        self._draft = _Draft()
        self._job: Future[teaching.Outcome] | None = None
        self._force = False
        self._age_s = 0  # of the phase
        self._state: dict[str, Any] = {"id": 0}
        self._begin("idle", None, "Nothing is being taught.")

    @property
    def shown(self) -> bool:
        phase = self._state["phase"]
        return phase in ACTIVE or (phase != "idle" and self._age_s < SHOWN_S)

    def progress(self) -> Any:
        return new_progress() | self._state

    def handle(self, request: Mapping[str, Any], heard: Iterable[str]) -> dict[str, Any]:
        op = _operation(request)
        if op == "labels":
            path, digest = self._keeper.path, self._method.model.digest
            whose = {"site": path and str(path.resolve()), "model": digest}
            return teaching.listing(self._keeper.fitted) | whose
        if op == "cancel":
            if self.gathering and request.get("id") in (None, self._state["id"]):
                self._draft = _Draft()
                self._enter("cancelled", "Cancelled. The site is as it was.")
        elif op == "adapt":
            self._adapt(request, heard)
        elif op == "save":
            self._save(request.get("draft"))
        elif op == "remove":
            label = Label.from_map(request)
            work = partial(teaching.remove, self._free_site(), self._method, label)
            self._begin("fitting", label, f"Removing {label}.")
            self._submit(work)
        return self.progress()

    def step(self, observations: Mapping[str, Observation]) -> None:
        self._age_s += 1
        if self._job:
            self._collect(self._job)
        elif self.gathering and self._state["phase"] == "countdown":
            self._state["remaining_s"] -= 1
            if not self._state["remaining_s"]:
                self._enter("gathering", self._state["message"])
        elif self.gathering:
            self._gather(self.gathering, observations)
        elif self._age_s == DRAFT_S:
            self._draft = _Draft()

    def _adapt(self, request: Mapping[str, Any], heard: Iterable[str]) -> None:
        self._free_site()
        label, force, fresh = Label.from_map(request), *_flags(request, "force", "fresh")
        delay_s = whole_number("delay_s", request.get("delay_s", 0), 0, MAX_DELAY_S)
        name = None if request.get("draft") is None else plain_name("a draft", request["draft"])
        draft = self._draft if name and name == self._draft.name else _Draft(name)
        if sum(lesson.size_bytes for lesson in draft.lessons.values()) > MAX_BYTES:
            raise UserError(f"the draft holds over {MAX_BYTES >> 20} MB; save it first")
        if draft.lessons:
            links = next(iter(draft.lessons.values())).links
        else:
            draft.fresh = fresh
            links = {} if fresh else teaching.links_to_keep(self._keeper.fitted, label)
        self.gathering = Gathering(label, request.get("samples", SAMPLES), links, heard)
        self._draft, self._force = draft, force
        self._begin("countdown" if delay_s else "gathering", label, label.instruction())
        self._state |= {"remaining_s": delay_s, "samples": self.gathering.samples}

    def _save(self, name: Any) -> None:
        path, draft = self._free_site(), self._draft
        if name is None or name != draft.name or not draft.lessons:
            raise UserError(
                f"there is no draft {quoted(name, 80)}; another adaptation may have ended it"
            )
        self._begin("fitting", None, "Fitting the site.")
        self._submit(partial(self._teach, path, draft))

    def _gather(self, gathering: Gathering, observations: Mapping[str, Observation]) -> None:
        gathering.add(observations)
        self._state["gathered"] = gathering.gathered
        if gathering.complete:
            self._enter("fitting", "Checking the samples. Everyone is free to move.")
            self._submit(partial(self._keep, gathering, self._draft, self._force))
        elif gathering.idle_s > STALL_S or self._age_s > STALL_S + PATIENCE * gathering.samples:
            got = f"{gathering.gathered} of {gathering.samples} samples"
            self._enter(
                "failed", f"timed out after {self._age_s} s with {got}: {gathering.obstacle()}"
            )

    def _keep(self, gathering: Gathering, draft: _Draft, force: bool) -> teaching.Outcome:
        """In the background, as is `_teach`."""
        lesson = draft.lessons[gathering.label] = gathering.finish(self._method, force)
        if draft.name:
            return teaching.Outcome(f"Gathered {lesson.label}.", lesson.warnings)
        assert self._keeper.path
        return self._teach(self._keeper.path, draft)

    def _teach(self, path: Path, draft: _Draft) -> teaching.Outcome:
        outcome = teaching.teach(path, self._method, [*draft.lessons.values()], draft.fresh)
        draft.lessons.clear()
        return outcome

    def _submit(self, work: Callable[[], teaching.Outcome]) -> None:
        self._job = self._keeper.submit(work)

    def _collect(self, job: "Future[teaching.Outcome]") -> None:
        if not job.done():
            return
        self._job = None
        if error := job.exception():
            if not isinstance(error, UserError):
                log.error("fitting the site failed", exc_info=error)
            self._enter("failed", str(error) or repr(error))
        else:
            self._enter("done", job.result().message)
            self._state["warnings"] = job.result().warnings

    def _free_site(self) -> Path:
        if self._state["phase"] in ACTIVE:
            raise UserError("the room is being adapted already; wait for that, or cancel it")
        if self._keeper.path is None or self._keeper.problem:
            raise UserError(self._keeper.problem or "this room has no site folder; give --site")
        return self._keeper.path

    def _begin(self, phase: str, label: Label | None, message: str) -> None:
        self._state = {
            "id": self._state["id"] + (phase != "idle"),
            "label": label and label.to_map(),
            "remaining_s": 0,
            "gathered": 0,
            "samples": 0,
            "warnings": [],
        }
        self._enter(phase, message)

    def _enter(self, phase: str, message: str) -> None:
        self._state |= {"phase": phase, "message": message}
        self._age_s = 0
        if phase not in ("countdown", "gathering"):
            self.gathering = None


def _operation(request: Mapping[str, Any]) -> str:
    op = request.get("op")
    if not isinstance(op, str) or op not in OPERATIONS:
        raise UserError(f"the op is {quoted(op)}; expected one of {', '.join(OPERATIONS)}")
    for key in request:
        if key != "op" and key not in OPERATIONS[op]:
            raise UserError(
                f"{op} takes {', '.join(OPERATIONS[op]) or 'no keys'}, not {quoted(key)}"
            )
    return op


def _flags(request: Mapping[str, Any], *keys: str) -> list[bool]:
    for key in keys:
        if not isinstance(request.get(key, False), bool):
            raise UserError(f"{key} is {quoted(request[key])}; expected true or false")
    return [request.get(key, False) for key in keys]
