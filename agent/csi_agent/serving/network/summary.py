"""The overview's row for each room, on a home and on a worker: its answer, and its use today."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from csi_agent.errors import UserError
from csi_agent.report import Report
from csi_agent.serving.history import table
from csi_agent.serving.history.live import SAVE_S, History
from csi_agent.serving.history.periods import zone_named

ANSWER = ("state", "count", "count_text", "at_least", "countable", "occupied", "basis")
KEYS = ("room", *ANSWER, "simulated", "attention", "capacity", "page", "version")


class Summary:
    def __init__(self, history: History) -> None:
        self._history = history
        self._today: dict[str | None, dict[str, Any]] = {}  # by time zone
        self._today_as_of: object = None

    async def rows(self, reports: Sequence[Report], zone: str | None) -> list[dict[str, Any]]:
        today = await self._use_today(zone, [report["room"] for report in reports])
        return [
            {key: report.get(key) for key in KEYS} | {"today": today.get(report["room"])}
            for report in reports
        ]

    async def _use_today(self, zone: str | None, rooms: list[str]) -> dict[str, Any]:
        zone_named(zone)
        if (as_of := (time.monotonic() // SAVE_S, rooms)) != self._today_as_of:
            self._today, self._today_as_of = {}, as_of
        if zone not in self._today:
            today = {}
            with suppress(UserError):  # The counts are of use without a history.
                answer = await self._history.ask({"by": "day", "from": "today", "timezone": zone})
                for _, room, *measures in table.rows(answer):
                    use = today[room] = dict(zip(table.MEASURES, measures, strict=True))
                    answered_s = answer["seconds"][-1] * use["coverage"]
                    use["occupied_s"] = round(answered_s * (use["occupied_share"] or 0))
            self._today[zone] = today
        return self._today[zone]
