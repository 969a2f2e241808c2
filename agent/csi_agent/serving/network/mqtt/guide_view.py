"""What Home Assistant shows of the guided flow, and how its requests are carried out."""

import asyncio
import time
from collections.abc import Coroutine, Mapping
from typing import Any

from csi_agent.common.label import STILL
from csi_agent.errors import UserError, quoted
from csi_agent.report import Action, Guide, Report
from csi_agent.serving.daemon.hub import Hub

RETRY_S = 20
NOTICE_S = 30  # for which a refusal shows, or a question waits for a second press
MAX_STATE_CHARACTERS = 255  # Home Assistant's limit
# The guided flow's actions by name. Each is a button that is available while it is offered.
BUTTONS = {
    "next": "Start the next step",
    "still": "Teach people keeping still",
    "cancel": "Cancel",
    "retry": "Try the lesson again",
    "keep": "Keep the lesson anyway",
    "undo": "Undo the last change",
    "reapply": "Reapply what was undone",
    "fresh": "Start afresh",
    "check": "Check the counts",
    "skip": "Skip a step of the check",
    "save": "Keep the checked visits",
    "placement": "Test the placement",
}


class GuideView:
    """The guided flow as two lines of text and some buttons. To confirm is to press again."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._revision: str | None = None
        self._guide: Guide | None = None
        self._offered: dict[str, Action] = {}
        self._asked: Action | None = None
        self._notice = "", 0.0  # and until when
        self._tasks: set[asyncio.Task] = set()

    def state(self, report: Report) -> dict[str, Any]:
        if (revision := report.get("guide_revision")) != self._revision and not self._tasks:
            self._revision, self._guide = revision, None
            if revision:
                self._start(self._fetch())
        guide = self._guide
        progress = report.get("adaptation") or (guide["progress"] if guide else None)
        steps = guide["actions"] if guide else []
        self._offered = {a["name"]: a for a in [*steps, *(progress["actions"] if progress else [])]}
        next_step = guide["advice"] if guide else ""
        if steps:
            self._offered["next"] = steps[0]
            next_step = f"{steps[0]['text']}. {steps[0]['detail']}".strip()
        for step in steps:
            if step["name"] == "teach" and step["request"].get("activity") == STILL:
                self._offered["still"] = step
        outcome = "idle"
        if progress and progress["phase"] != "idle":
            outcome = " ".join([progress["message"], *progress["warnings"]])
            if meter := progress["meter"]:
                outcome = meter["advice"]
        return {
            "adaptation": short(self._notice[0] if self._is_noticed() else outcome),
            "next_step": short(next_step) or None,
            "offered": sorted(self._offered.keys() & BUTTONS.keys()),
        }

    def press(self, name: bytes) -> None:
        action = self._offered.get(name.decode(errors="replace"))
        asked, self._asked = self._asked if self._is_noticed() else None, None
        if not action:
            raise UserError(f"the button {quoted(name)} is not on offer")
        if action["confirm"] and action != asked:
            self._asked = action
            self._say(f"Press again to confirm. {action['confirm']}")
        else:
            self.send(action["request"])

    def send(self, request: Mapping[str, Any]) -> None:
        """A refusal shows in place of the outcome."""
        if len(self._tasks) < len(BUTTONS):
            self._notice = "", 0.0
            self._start(self._perform(dict(request)))

    async def _fetch(self) -> None:
        try:
            self._guide = await self._hub.request({"op": "guide"})
        except UserError:
            await asyncio.sleep(RETRY_S)
            self._revision = None

    async def _perform(self, request: dict[str, Any]) -> None:
        try:
            await self._hub.request(request)
        except UserError as refusal:
            self._say(str(refusal))

    def _start(self, work: Coroutine) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def _say(self, words: str) -> None:
        self._notice = words, time.monotonic() + NOTICE_S

    def _is_noticed(self) -> bool:
        return time.monotonic() < self._notice[1]


def short(text: str) -> str:
    return text if len(text) <= MAX_STATE_CHARACTERS else text[: MAX_STATE_CHARACTERS - 1] + "…"
