"""What to do next, as actions. Every view takes its words and its countdowns from here."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from csi_agent.common.label import EMPTY, STILL, WALKING, Label
from csi_agent.report import Action, LabelEntry
from csi_agent.teaching import placement, screening
from csi_agent.teaching.changes import WITHOUT_EMPTY, effect
from csi_agent.teaching.draft import Draft
from csi_agent.teaching.gathering import SAMPLES
from csi_agent.teaching.site.manifest import Manifest

LEAVING_S, SETTLING_S = 15, 5  # countdowns
CHECK_SAMPLES, PLACEMENT_S = 30, 60
LOSES_CHECK = "Throw away the check, which has not been added to the site?"


@dataclass(frozen=True)
class Offers:
    """`after` is the latest task's id. Requests carry it, so that a double tap starts one task."""

    manifest: Manifest
    after: int = 0
    misfit: bool = False  # The link has changed or the folder is gone, so it must start afresh.
    came_to_nothing: bool = False  # The latest task failed or was cancelled.
    unsaved_check: bool = False

    def next_steps(self, room_changed: bool) -> tuple[str, list[Action]]:
        """Where the room stands, and what can be done about it."""
        labels = self.manifest.contents.labels
        others = [self.placement(), *self.undo(asks=True), *self.reapply()]
        if self.misfit:
            return "The site no longer fits. Change back, or start afresh.", [self.fresh(), *others]
        if not labels:
            return "Begin with the empty room.", [self.lesson(EMPTY), *others]
        others = [*([] if self.unsaved_check else self.walk_test()[:1]), *others, self.fresh()]
        if EMPTY not in labels:
            return f"{WITHOUT_EMPTY} Teach it next.", [self.lesson(EMPTY), *others]
        if room_changed:
            advice = (
                "The room has changed. Redo the empty room; if radios were moved, start afresh."
            )
            return advice, [self.lesson(EMPTY), *others]
        walking, still = (
            next(x for n in count(1) if (x := Label(n, activity=activity)) not in labels)
            for activity in (WALKING, STILL)
        )
        others = [self.lesson(walking), self.lesson(still), *others]
        for label in screening.unfelt(labels):
            advice = f"Nobody seemed to move for {label}. Redo it, or measure the placement."
            return advice, [self.lesson(label), *others]
        return "Go on for as many people as you have. Check the site on a later visit.", others

    def whole_run(self, people: int, activity: str) -> list[Action]:
        labels = [EMPTY, *(Label(n, activity=activity) for n in range(1, people + 1))]
        return [self.lesson(label) for label in labels]

    def walk_test(self, people: int | None = None) -> list[Action]:
        """A step for each label that so many people can play, the fewest people first."""
        return [
            self.check(x, f"check {self.after}")
            for x in self._by_people()
            if people is None or x.people <= people
        ]

    def for_label(self, label: Label) -> list[Action]:
        contents = self.manifest.contents
        if self.misfit:
            return [self.fresh()]
        label = contents.spelled(label)
        return [self.lesson(label), *([self.add(label)] if label in contents.labels else [])]

    def remedies(
        self, cause: str | None, request: Mapping[str, Any], waiting: Draft | None
    ) -> list[Action]:
        """For a request that failed. `waiting` holds the lessons that the site refused."""
        actions = [self.fresh()] * (cause == "link_changed")
        if request["op"] in ("adapt", "check", "placement"):
            confirm = self.fresh()["confirm"] if request.get("fresh") else None
            actions.append(self._action("retry", "Try again", request, confirm=confirm))
        if waiting and cause in ("movement", "contradiction"):
            insist = {"op": "save", "draft": waiting.name, "force": True}
            confirm = "Keep it, although it may spoil the answers? It can be undone."
            actions.append(self._action("keep", "Keep it anyway", insist, confirm=confirm))
        return actions

    def rest_of_check(self, draft: Draft) -> list[Action]:
        """What can follow a step of a walk test: the next step, skipping that one, and saving."""
        labels = self._by_people()
        later = labels[labels.index(draft.latest) + 1 :] if draft.latest in labels else labels
        actions = [self.check(label, draft.name) for label in later[:2]]
        if actions[1:]:
            actions[1] |= {"name": "skip", "text": f"Skip {later[0]}, and check {later[1]}"}
        save = self._action(
            "save", "Add this visit to the site", {"op": "save", "draft": draft.name}
        )
        return actions + [save] * bool(draft.lessons)

    def check_again(self, request: Mapping[str, Any]) -> Action:
        return self._action("retry", f"Check {Label.from_map(request)} again", request)

    def entries(self) -> list[LabelEntry]:
        return [
            {
                "label": label.to_map(),
                "name": str(label),
                "samples": sum(visit.samples for visit in visits),
                "taught": visits[-1].time,
                "visits": [{"time": visit.time, "samples": visit.samples} for visit in visits],
                "actions": [*([] if self.misfit else self.for_label(label)), self.remove(label)],
            }
            for label, visits in self.manifest.contents.labels.items()
        ]

    def lesson(self, label: Label) -> Action:
        if not (visits := self.manifest.contents.labels.get(label)):
            return self._acted("teach", f"Teach {label}", label)
        earlier = "the earlier visit" if len(visits) == 1 else f"all {len(visits)} earlier visits"
        return self._acted("redo", f"Redo {label}", label, f"Replace {earlier} of {label}?")

    def add(self, label: Label) -> Action:
        return self._acted("add", f"Add a visit of {label}", label, add=True)

    def fresh(self) -> Action:
        erase = "Erase all that this room was taught, once the empty room is taught anew? "
        confirm = erase + "It can be undone." if self.manifest.contents.labels else None
        return self._acted("fresh", "Start afresh with the empty room", EMPTY, confirm, fresh=True)

    def check(self, label: Label, draft: str) -> Action:
        fields = {"op": "check", "samples": CHECK_SAMPLES, "draft": draft}
        return self._acted("check", f"Check {label}", label, None, **fields)

    def remove(self, label: Label) -> Action:
        confirm = f"Remove {label}?" + f" {WITHOUT_EMPTY}" * (label == EMPTY)
        request = {"op": "remove", **label.to_map()}
        return self._action("remove", f"Remove {label}", request, confirm=confirm)

    def undo(self, asks: bool = False) -> list[Action]:
        """With `asks` it must be confirmed, as it should unless the change was only just made."""
        if not self.manifest.changes:
            return []
        last = self.manifest.changes[-1]
        text = f"Undo {'an earlier change: ' * self.came_to_nothing}{last.what}"
        request = {"op": "undo", "revision": last.revision, "run": last.run}
        detail = effect(self.manifest.contents, last.before)
        confirm = f"{text}? {detail} It can be reapplied until the next change." if asks else None
        return [self._action("undo", text, request, detail, confirm)]

    def reapply(self) -> list[Action]:
        return [
            self._action("reapply", f"Reapply {x.what}", {"op": "reapply", "revision": x.revision})
            for x in self.manifest.undone[-1:]
        ]

    def placement(self) -> Action:
        request = {"op": "placement", "samples": PLACEMENT_S, "delay_s": 0}
        return self._action("placement", "Measure the placement", request, placement.INSTRUCTION)

    def cancel(self) -> Action:
        return self._action("cancel", "Cancel", {"op": "cancel", "id": self.after})

    def _by_people(self) -> list[Label]:
        return sorted(self.manifest.contents.labels, key=lambda label: label.people)

    def _action(
        self,
        name: str,
        text: str,
        request: Mapping[str, Any],
        detail: str = "",
        confirm: str | None = None,
    ) -> Action:
        request = {**request, "after": self.after}
        return Action(name=name, text=text, detail=detail, confirm=confirm, request=request)

    def _acted(
        self, name: str, text: str, label: Label, confirm: str | None = None, **fields: Any
    ) -> Action:
        """An action in which people act a label out."""
        delay_s = LEAVING_S if label == EMPTY else SETTLING_S
        request = {"op": "adapt", **label.to_map(), "samples": SAMPLES, "delay_s": delay_s}
        if self.unsaved_check and name != "check":
            confirm = f"{confirm or ''} {LOSES_CHECK}".strip()
        return self._action(name, text, request | fields, label.instruction(), confirm)
