"""Dates and times of day, however they are spelled."""

import re
from contextlib import suppress
from datetime import datetime
from math import nan

import numpy as np

DAY_S = 86_400
_WITH_COLONS = re.compile(
    r"(.*?)(?<![\d:])(?:(\d\d?):)?(\d\d?):(\d\d)(?(2)|(?=[.,]))(?:[.,:](\d+))?(?![\d:])(.*)"
)
_COMPACT = re.compile(  # as in a file's name
    r"(20\d\d[-_/]?[01]\d[-_/]?[0-3]\d|\d\d[-_.]\d\d[-_.]20\d\d)[-_T ]?"
    r"([0-2]\d)[-_.]?([0-5]\d)[-_.]?([0-6]\d)(?:[-_.,]?(\d+))?(.*)"
)
_SUFFIX = re.compile(r"\s*(?:([ap])\.?m\.?)?\s*(?:z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?(.*)", re.I)
_DAYS = "%Y %m %d,%Y%m%d,%d %m %Y,%m %d %Y,%d %m %y,%m %d %y,%b %d %Y,%d %b %Y,%a %b %d %Y"


class Dates:
    """Reads successive dates as seconds since the first one's midnight."""

    def __init__(self) -> None:
        self._day: str | None = None
        self._midnight = self._last = 0.0

    def read(self, cells: list[str]) -> np.ndarray:
        return np.array(list(map(self.seconds, cells)))

    def seconds(self, cell: str) -> float:
        cell = cell.strip(" []")[:80]
        if not (found := _COMPACT.fullmatch(cell) or _WITH_COLONS.fullmatch(cell)):
            return nan
        day, hour, minute, second, fraction, suffix = found.groups("0")
        hours = float(hour)
        if suffix and (after := _SUFFIX.fullmatch(suffix)):
            half, sign, offset_hours, offset_minutes, year = after.groups("")
            hours = hours % 12 + 12 * (half in "pP") if half else hours
            hours -= float(f"{sign}1") * (int(offset_hours or 0) + int(offset_minutes or 0) / 60)
            day += year
        seconds = 3600 * hours + 60 * int(minute) + float(f"{second}.{fraction}")
        # Without a date, a time of day is taken on the day that puts it nearest to the last one.
        nearest = round((self._last - seconds) / DAY_S)
        if self._day is not None and (nearest or day != self._day):
            days = _days_between(self._day, day)
            self._midnight += DAY_S * (nearest if days is None else days)
        self._day, self._last = day, seconds
        return self._midnight + seconds


def _days_between(first: str, second: str) -> int | None:
    """The day or the month may come first, so the shorter of the readings is taken."""
    before, after = (" ".join(re.findall(r"\d+|\b[A-Za-z]{3}", day)) for day in (first, second))
    readings = []
    for order in _DAYS.split(","):
        with suppress(ValueError):
            readings.append(datetime.strptime(after, order) - datetime.strptime(before, order))
    return min(readings, key=abs).days if readings else None
