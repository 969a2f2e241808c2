"""The guided flow of a running room: one task at a time, from its countdown to its outcome.

The terminal, the page and Home Assistant are all views of it: they show its progress, and send the
requests that it offers.
"""

import logging
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from csi_agent.common.label import WALKING, Label
from csi_agent.errors import Refused, UserError, quoted
from csi_agent.estimating.contract import Method
from csi_agent.report import (
    ACTIVE,
    Action,
    Guide,
    Listing,
    Progress,
    new_progress,
    no_answer,
)
from csi_agent.sensing.pairing import Members
from csi_agent.sensing.receiver import Observation
from csi_agent.teaching import changes, placement
from csi_agent.teaching.changes import Outcome
from csi_agent.teaching.draft import REFUSED, Draft
from csi_agent.teaching.gathering import SAMPLES, Gathering
from csi_agent.teaching.guide import CHECK_SAMPLES, PLACEMENT_S, Offers
from csi_agent.teaching.scoring import Tally, grace_s
from csi_agent.teaching.site.keeper import Keeper
from csi_agent.teaching.site.manifest import Manifest

STALL_S = 20  # A lesson times out after this long without a sample.
PATIENCE = 5  # A lesson times out once it has taken this many seconds for each sample.
DRAFT_S = 3600  # how long an unsaved draft is kept
SHOWN_S = 60  # how long an outcome stays in the reports

log = logging.getLogger(__name__)


class _Note(TypedDict):
    """The latest task, for after a restart."""

    progress: Progress
    request: dict[str, Any]
    revision: int  # the site's, when this was written


class Flow:
    def __init__(self, method: Method, keeper: Keeper, remembers: bool) -> None:
        self.gathering: Gathering | None = None
        self.answer = no_answer("no_signal", None)  # the room's latest
        self._method = method
        self._keeper = keeper
        self._remembers = remembers
        self._placement: placement.Placement | None = None
        self._tally: Tally | None = None
        self._draft = Draft()
        self._job: Future[Outcome] | None = None
        self._age_s = SHOWN_S  # since the phase began
        self._progress = new_progress()
        self._request: dict[str, Any] = {}  # that began the task
        self._site_revision = 0  # when the phase began
        if remembers and (note := keeper.read_note("lesson", _Note)):
            self._recall(note)

    @property
    def shown(self) -> bool:
        return self._active or self._age_s < SHOWN_S

    @property
    def needs_samples(self) -> bool:
        return bool(self.gathering or self._placement)

    @property
    def revision(self) -> str:
        """Changes whenever the guide does, except as a running task's seconds go by."""
        keeper, progress = self._keeper, self._progress
        site = f"{keeper.manifest.contents.origin}.{keeper.manifest.revision}"
        task = f"{progress['id']}.{progress['phase']}.{len(self._draft.lessons)}"
        return f"{site}.{task}.{self._room_state}.{bool(keeper.problem):d}"

    def progress(self) -> Progress:
        return {**self._progress, "actions": self._actions()}

    def handle(
        self, request: dict[str, Any], heard: Iterable[str], members: Members | None
    ) -> Mapping[str, Any]:
        """Takes a request that has been checked."""
        op = request["op"]
        if op == "labels":
            return self._listing()
        if op == "guide":
            return self._guide(request)
        if op == "cancel":
            if self.needs_samples and request.get("id") in (None, self._progress["id"]):
                self._cancel()
        elif op != "progress" and not self._is_repeat(request):
            if self._active:
                raise UserError("The room is being adapted already; wait for that, or cancel it.")
            self._start(request, heard, members)
        return self.progress()

    def step(self, observations: Mapping[str, Observation]) -> None:
        self._age_s += 1
        if self._job:
            self._collect()
        elif self._progress["phase"] == "countdown":
            self._progress["remaining_s"] -= 1
            if not self._progress["remaining_s"]:
                self._enter("gathering", self._progress["message"])
        elif self.gathering:
            self._gather(self.gathering, observations)
        elif self._placement:
            self._measure(self._placement, observations)
        elif self._age_s == DRAFT_S:
            self._draft = Draft()

    def close(self) -> None:
        """Wait for a change that is under way, and note how it went."""
        self._keeper.close()
        if self._job:
            self._collect()

    # What is offered

    @property
    def _room_state(self) -> str:
        """The room's state if it changes what is offered, and otherwise empty."""
        state = self.answer["state"]
        return state if state in ("link_changed", "room_changed") else ""

    def _offers(self) -> Offers:
        misfit = self._keeper.gone or self._room_state == "link_changed"
        return Offers(
            self._keeper.manifest,
            self._progress["id"],
            misfit,
            self._came_to_nothing,
            self._unsaved_check,
        )

    @property
    def _came_to_nothing(self) -> bool:
        return self._progress["phase"] in ("failed", "cancelled")

    @property
    def _unsaved_check(self) -> bool:
        return bool(self._draft.tallies and self._draft.lessons)

    def _listing(self) -> Listing:
        path, links = self._keeper.path, self._keeper.manifest.contents.links
        return {
            "labels": self._offers().entries(),
            "receivers": {name: str(link) for name, link in links.items()},
            "site": str(path.resolve()) if path else None,
            "model": self._method.model.digest,
        }

    def _guide(self, request: dict[str, Any]) -> Guide:
        offers = self._offers()
        if request.pop("fresh", False):  # as if the site had been erased already
            offers = Offers(Manifest(), offers.after)
        advice, actions = offers.next_steps(self._room_state == "room_changed")
        if offers.unsaved_check and not offers.misfit:
            advice = "A check is under way. Go on with it, or add what it has to the site."
            actions = [offers.rest_of_check(self._draft)[0], *actions]
        if request.get("plan") == "teach":
            actions = offers.whole_run(
                request.get("people") or 0, request.get("activity") or WALKING
            )
        elif request.get("plan") == "check":
            actions = offers.walk_test(request.get("people"))
        elif request.keys() - {"op", "people"}:
            actions = offers.for_label(Label.from_map(request))
        blocked = self._active or (self._keeper.problem and not self._keeper.gone)
        return {
            **self._listing(),
            "revision": self.revision,
            "progress": self.progress(),
            "advice": self._keeper.problem or advice,
            "actions": [] if blocked else actions,
        }

    def _actions(self) -> list[Action]:
        """What follows from the task as it stands."""
        offers, progress = self._offers(), self._progress
        if self._active:
            return [offers.cancel()] * self.needs_samples
        actions = []
        if progress["phase"] == "failed":
            waiting = self._draft if self._changes_site and self._draft.lessons else None
            actions = offers.remedies(progress["cause"], self._request, waiting)
        if progress["kind"] == "check":
            actions = actions or [offers.check_again(self._request)]
            actions += offers.rest_of_check(self._draft)
        elif progress["phase"] == "done" and self._changes_site:
            back = offers.reapply() if progress["kind"] == "undo" else offers.undo()
            actions += back * (self._site_revision == offers.manifest.revision)
        if offers.misfit and not self._request.get("fresh"):  # Nothing else could succeed.
            return [action for action in actions if action["name"] in ("fresh", "undo", "reapply")]
        return actions

    # Starting a task

    @property
    def _active(self) -> bool:
        return self._progress["phase"] in ACTIVE

    @property
    def _changes_site(self) -> bool:
        """Whether the task changes the site. Others measure, or fill a draft."""
        op = self._request.get("op")
        return op in ("save", "remove", "undo", "reapply") or (
            op == "adapt" and not self._request.get("draft")
        )

    def _is_repeat(self, request: Mapping[str, Any]) -> bool:
        """Whether this is a second tap on the button that began the task."""
        return "after" in request and request == self._request and not self._came_to_nothing

    def _start(
        self, request: dict[str, Any], heard: Iterable[str], members: Members | None
    ) -> None:
        op = request["op"]
        if op == "placement":
            self._placement = placement.Placement()
            samples = max(request.get("samples", PLACEMENT_S), placement.SHORTEST_S)
            self._begin(request, "Measuring the placement", placement.INSTRUCTION, None, samples)
            return
        path = self._folder()
        if self._keeper.problem and not self._keeper.gone:
            raise UserError(self._keeper.problem)
        if op == "undo":
            which = request.get("revision"), request.get("run")
            self._begin(request, "Undoing the last change")
            self._job = self._keeper.submit(partial(changes.undo, path, self._method, *which))
        elif op == "reapply":
            self._begin(request, "Reapplying the change")
            work = partial(changes.reapply, path, self._method, request.get("revision"))
            self._job = self._keeper.submit(work)
        elif op == "save":
            self._save(request)
        else:
            label = self._keeper.manifest.contents.spelled(Label.from_map(request))
            if op == "remove":
                self._begin(request, f"Removing {label}", label=label)
                self._job = self._keeper.submit(partial(changes.remove, path, self._method, label))
            else:
                self._start_gathering(request, label, heard, members)

    def _start_gathering(
        self, request: dict[str, Any], label: Label, heard: Iterable[str], members: Members | None
    ) -> None:
        contents, is_check = self._keeper.manifest.contents, request["op"] == "check"
        name, draft = request.get("draft"), self._draft
        if name != draft.name or not draft.lessons:
            name = name or ("check" if is_check else REFUSED)
            add = is_check or request.get("add", False)
            draft = Draft(name, request.get("fresh", False), add, run=request.get("run"))
        links = draft.links_for(label, contents)
        force = request.get("force", False)
        samples = request.get("samples", CHECK_SAMPLES if is_check else SAMPLES)
        patient = not (force or is_check)
        self.gathering = Gathering(label, samples, links, heard, patient, members)
        self._tally = Tally(label, contents.labels) if is_check else None
        self._draft, draft.force = draft, draft.force or force
        draft.latest = label
        title = f"{'Checking' if is_check else 'Teaching'} {label}"
        self._begin(request, title, label.instruction(), label, samples)

    def _save(self, request: dict[str, Any]) -> None:
        name, draft = request.get("draft"), self._draft
        if name != draft.name or not draft.lessons:
            raise UserError(
                f"There is no draft {quoted(name, 80)}: nothing waits to be saved. "
                "Another lesson, a restart or an hour's wait ends one."
            )
        draft.force |= request.get("force", False)
        self._begin(request, "Saving")
        self._job = self._keeper.submit(partial(draft.save, self._folder(), self._method))

    def _folder(self) -> Path:
        if self._keeper.path is None:
            raise UserError("This room has no site folder.")
        return self._keeper.path

    def _begin(
        self,
        request: dict[str, Any],
        title: str,
        instruction: str = "",
        label: Label | None = None,
        samples: int = 0,
    ) -> None:
        self._request, delay_s = request, request.get("delay_s", 0)
        self._progress = new_progress(
            self._progress["id"] + 1,
            kind="lesson" if request["op"] == "adapt" else request["op"],
            title=title,
            label=label and label.to_map(),
            remaining_s=delay_s,
            samples=samples,
        )
        phase = "countdown" if delay_s else "gathering" if samples else "fitting"
        self._enter(phase, instruction or f"{title}.")

    # Carrying it on

    def _gather(self, gathering: Gathering, observations: Mapping[str, Observation]) -> None:
        gathering.add(observations)
        self._progress["gathered"] = min(gathering.gathered, gathering.samples)
        self._progress["left_out"] = gathering.seen - gathering.gathered
        if self._tally and not gathering.idle_s and gathering.seen > grace_s(gathering.samples):
            self._tally.add(self.answer)
            self._progress["score"] = self._draft.score(self._tally)
        if gathering.complete:
            self._enter("fitting", "Checking the samples. Everyone is free to move.")
            if self._changes_site:
                work = partial(self._draft.save, self._folder(), self._method, gathering)
            else:
                work = partial(self._draft.keep, gathering, self._tally)
            self._job = self._keeper.submit(work)
        elif gathering.idle_s > STALL_S or self._age_s > STALL_S + PATIENCE * gathering.samples:
            got = f"{gathering.gathered} of {gathering.samples} samples"
            self._fail(gathering.refusal(f"Timed out after {self._age_s} s with {got}"))

    def _measure(self, meter: placement.Placement, observations: Mapping[str, Observation]) -> None:
        self._progress["meter"] = meter.add(observations)
        self._progress["gathered"] += 1
        if self._progress["gathered"] >= self._progress["samples"] and not self._read_meter():
            self._fail(Refused("Too few seconds had signal to measure by.", "no_signal"))

    def _read_meter(self) -> bool:
        meter = self._progress["meter"]
        if not meter or meter["verdict"] == "measuring":
            return False
        self._enter("done", meter["advice"])
        return True

    def _cancel(self) -> None:
        if not self._read_meter():
            self._enter("cancelled", "Cancelled. The site is as it was.")

    # Ending it

    def _collect(self) -> None:
        if not (self._job and self._job.done()):
            return
        job, self._job = self._job, None
        if error := job.exception():
            self._fail(error)
        else:
            self._progress["warnings"] = job.result().warnings
            self._enter("done", job.result().message)

    def _fail(self, error: BaseException) -> None:
        if not isinstance(error, UserError):
            log.error("fitting the site failed", exc_info=error)
        self._progress["cause"] = error.cause if isinstance(error, Refused) else "error"
        self._enter("failed", str(error) or repr(error))

    def _enter(self, phase: str, message: str) -> None:
        self._progress.update({"phase": phase, "message": message, "time": round(time.time(), 3)})
        self._age_s, self._site_revision = 0, self._keeper.manifest.revision
        if phase not in ("countdown", "gathering"):
            self.gathering = self._placement = None
        if self._remembers:
            about = {"request": self._request, "revision": self._site_revision}
            self._keeper.write_note("lesson", {"progress": self._progress.copy(), **about})

    def _recall(self, note: _Note) -> None:
        self._progress, self._request = note["progress"], note["request"]
        self._site_revision = note["revision"]
        title = self._progress["title"]
        if (
            self._progress["phase"] == "fitting"
            and note["revision"] != self._keeper.manifest.revision
        ):
            self._enter("done", f"{title} was finished just before the agent restarted.")
        elif self._active:
            words = f"{title} was cut short when the agent stopped. The site is as it was."
            self._fail(Refused(words, "interrupted"))
