"""The hours and weekdays that a summary covers."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import NamedTuple

from csi_agent.errors import UserError, quoted
from csi_agent.serving.history.periods import Zone, local

DAY_MINUTES = 24 * 60
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
HOURS = re.compile(r"(\d\d?)(?::([0-5]\d))? *- *(\d\d?)(?::([0-5]\d))?")


class Schedule(NamedTuple):
    minutes: tuple[int, int]  # from local midnight. Those of a night end past DAY_MINUTES.
    weekdays: frozenset[int]  # on which those begin; Monday is 0

    @classmethod
    def read(cls, hours: str | None, weekdays: str | None) -> "Schedule":
        return cls(
            _minutes("0-24" if hours is None else hours),
            frozenset(_weekdays("mon-sun" if weekdays is None else weekdays)),
        )

    def spans(self, start: int, end: int, zone: Zone) -> Iterator[tuple[int, int]]:
        """Each day's part of the time from `start` to `end`, in Unix time."""
        day, last = local(start, zone).date() - timedelta(1), local(end, zone).date()
        while day <= last:
            midnight = datetime.combine(day, time(), zone)
            low, high = (int((midnight + timedelta(minutes=m)).timestamp()) for m in self.minutes)
            if day.weekday() in self.weekdays and max(low, start) < min(high, end):
                yield max(low, start), min(high, end)
            day += timedelta(1)


def _minutes(text: str) -> tuple[int, int]:
    if found := HOURS.fullmatch(text.strip()):
        start, end = (60 * int(found[at]) + int(found[at + 1] or 0) for at in (1, 3))
        if start != end and start < DAY_MINUTES and end <= DAY_MINUTES:
            return start, end + DAY_MINUTES * (end < start)
    raise UserError(f"the hours are {quoted(text)}; expected such as 9-17, 8:30-12 or 22-6")


def _weekdays(text: str) -> Iterator[int]:
    for part in text.split(","):
        ends = [_weekday(name.strip()) for name in part.split("-", 1)]
        yield from ((ends[0] + days) % 7 for days in range((ends[-1] - ends[0]) % 7 + 1))


def _weekday(name: str) -> int:
    for number, whole in enumerate(WEEKDAYS):
        if len(name) > 1 and whole.startswith(name.lower()):
            return number
    raise UserError(f"{quoted(name)} is no weekday; expected such as mon-fri or sat,sun")
