"""A worker's view of the building: each room's latest report, its own or off the broker."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from csi_agent.errors import UserError
from csi_agent.report import Attention, Report, make_report, no_answer, no_signal, read_report
from csi_agent.serving.attention import attention, daemons_own
from csi_agent.serving.history.live import SLACK_S, History
from csi_agent.serving.history.periods import DAY_S
from csi_agent.serving.network.messages import from_json, within
from csi_agent.serving.network.mqtt.topics import OFFLINE, room_at
from csi_agent.serving.network.summary import Summary

OFFLINE_S = 10  # without a report
MAX_OTHER_ROOMS = 5000
MAX_REPORT_BYTES = 64 << 10
MAX_UNPROVEN_DELAY_S = 120  # that is believed of a room whose clock is yet to be compared

Roll = dict[str, int | None]  # when each room was last heard


@dataclass
class Entry:
    name: str
    known: float  # monotonic: when its latest report came, or else when it was first listed
    report: Report | None = None
    heard: int | None = None  # the Unix time of its latest report, perhaps before a restart
    has_left: bool = False
    skew_s: float | None = None  # our clock less its own

    @property
    def is_offline(self) -> bool:
        return self.has_left or time.monotonic() - self.known > OFFLINE_S

    def delay_s(self, sent: float, now: float) -> float | None:
        """How old its report is, if that can be told.

        Clocks are compared only on reports that come a second apart, since a backlog comes at once.
        """
        lag_s = time.time() - sent
        if self.report and 0.5 <= now - self.known <= 2.5:
            self.skew_s = lag_s
        most_s = MAX_UNPROVEN_DELAY_S if self.skew_s is None else DAY_S
        delay_s = lag_s - (self.skew_s or 0)
        return max(delay_s, 0) if -SLACK_S <= delay_s <= most_s else None


class Overview:
    """Rooms go by their topic level."""

    def __init__(self, history: History, max_rooms: int) -> None:
        self._history = history
        self._max_rooms = max_rooms + MAX_OTHER_ROOMS
        self._entries: dict[str, Entry] = {}
        self._summary = Summary(history)

    def add(self, level: str, report: Report) -> None:
        entry, now = self._entry(level), time.monotonic()
        if (delay_s := entry.delay_s(report.get("time", 0), now)) is not None:
            self._history.add(entry.name, report, delay_s)
        entry.report, entry.known, entry.has_left = report, now, False
        entry.heard = int(time.time())

    def hear_report(self, level: str, payload: bytes) -> None:
        report = read_report(from_json(within(payload, MAX_REPORT_BYTES, "the report")))
        self._check_for_space(level)
        if not any(each["kind"] == "offline" for each in report.get("attention", ())):
            self.add(level, report)  # Otherwise another worker speaks for an edge that has gone.

    def hear_status(self, level: str, payload: bytes) -> None:
        if not payload:  # It was retired.
            self._entries.pop(level, None)
        elif not level.startswith("@"):
            self._check_for_space(level)
            self._entry(level).has_left = payload == OFFLINE.encode()

    def roll(self, step_s: int = 1) -> Roll:
        """For after a restart. Rooms that still report are rounded down to `step_s`."""
        return {
            level: entry.heard and entry.heard - entry.heard % (1 if entry.is_offline else step_s)
            for level, entry in self._entries.items()
        }

    def recall(self, roll: Roll) -> None:
        for level, heard in roll.items():
            with suppress(UserError):
                self._check_for_space(level)
                self._entry(level).heard = heard

    def reports(self, obstacle: str | None = None) -> list[Report]:
        """By name. `obstacle` is why no room can be heard."""
        return [self._latest(entry, obstacle) for entry in self._by_name()]

    async def summary(self, zone: str | None, obstacle: str | None) -> list[dict[str, Any]]:
        entries, now = self._by_name(), time.time()
        rows = await self._summary.rows(self.reports(obstacle), zone)
        return [
            row | {"silent_s": e.heard and max(int(now - e.heard), 0), "last_heard": e.heard}
            for row, e in zip(rows, entries, strict=True)
        ]

    def _check_for_space(self, level: str) -> None:
        if level not in self._entries and len(self._entries) >= self._max_rooms:
            raise UserError(f"the overview has {self._max_rooms} rooms already; raise max_rooms")

    def _entry(self, level: str) -> Entry:
        if level not in self._entries:
            if len(self._entries) >= self._max_rooms:  # for one of the worker's own
                del self._entries[min(self._entries, key=lambda key: self._entries[key].known)]
            self._entries[level] = Entry(room_at(level), time.monotonic())
        return self._entries[level]

    def _by_name(self) -> list[Entry]:
        return sorted(self._entries.values(), key=lambda entry: entry.name)

    def _latest(self, entry: Entry, obstacle: str | None) -> Report:
        """An old count must not pass for the present."""
        awaited = no_answer("warming_up", "Its first report is awaited.")
        report = entry.report or make_report(0, "", False, awaited, no_signal(), None, [])
        report = {**report, "room": entry.name}
        if entry.is_offline:
            why = obstacle or "No reports come. Check that its agent runs and reaches the broker."
            found: list[Attention] = [{"kind": "offline", "text": why}]
            return {**report, **no_answer("offline", why), "receivers": {}, "attention": found}
        report["attention"] = attention(report, daemons_own(report.get("attention", ())))
        return report
