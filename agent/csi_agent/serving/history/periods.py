"""Dates as people type them, and the minutes, hours, days and weeks of a time zone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import count

from csi_agent.errors import UserError, quoted

PERIODS = ("minute", "hour", "day", "week")
MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86_400
QUARTER_S = 900  # Every zone's hours and days begin on a quarter hour.
MAX_DATE_CHARACTERS = 64
DAYS_AGO = {"today": 0, "yesterday": 1}
# As they read once each run of separators has become a space.
SPELLINGS = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
DAY_FIRST, MONTH_FIRST = "%d %m %Y", "%m %d %Y"
CLOCK = re.compile(r"[t ]+(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?(z|[-+ ]\d\d:?\d\d)?$")

Zone = tzinfo | None  # None: the machine's own


def zone_named(name: str | None) -> Zone:
    if name is None:
        return None
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError, RecursionError):
        raise UserError(
            f"the time zone {quoted(name)} is not known here; "
            "expected a name such as Europe/Berlin, from the package tzdata"
        ) from None


def local(second: float, zone: Zone) -> datetime:
    return datetime.fromtimestamp(second, zone) if zone else _here(second)


def _here(second: float) -> datetime:
    return datetime.fromtimestamp(second).astimezone()


def midnight(day: date, zone: Zone) -> int:
    """When the day begins, which is at one o'clock where summer time skips midnight."""
    second = int(datetime.combine(day, time(), zone).timestamp())
    return second - second % QUARTER_S


def starts(by: str, second: int, zone: Zone) -> Iterator[int]:
    """When each period begins, from the one that holds `second`, without end."""
    if by == "minute":
        return count(second - second % MINUTE_S, MINUTE_S)
    today = local(second, zone).date()
    if by == "day":
        return (midnight(today + timedelta(days), zone) for days in count())
    if by == "week":
        return (midnight(today + timedelta(days), zone) for days in count(-today.weekday(), 7))

    def on_the_hour(quarter: int) -> bool:
        return local(quarter, zone).minute < QUARTER_S // MINUTE_S

    first = next(filter(on_the_hour, count(second - second % QUARTER_S, -QUARTER_S)))
    return filter(on_the_hour, count(first, QUARTER_S))


def parse(text: str, zone: Zone, now: float, end: bool = False) -> int:
    """Unix time. A date alone is that day's beginning, or with `end` its end."""
    words = text.strip().lower()
    with suppress(ValueError, OverflowError, OSError):
        if len(words) <= MAX_DATE_CHARACTERS:
            if not (clock := CLOCK.search(words)):
                return midnight(_date(words, zone, now) + timedelta(end), zone)
            hour, minute, second, offset = clock.groups()
            if offset:  # A + that is not escaped in a URL arrives as a space.
                zone = datetime.strptime(offset.upper().replace(" ", "+"), "%z").tzinfo
            day = _date(words[: clock.start()], zone, now)
            at = time(int(hour), int(minute), int(second or 0))
            return int(datetime.combine(day, at, zone).timestamp())
    raise UserError(
        f"cannot read {quoted(text)} as a date; "
        "expected one such as 2027-01-31, 2027-01-31 14:00, today or yesterday"
    )


def _date(words: str, zone: Zone, now: float) -> date:
    if words in DAYS_AGO:
        return local(now, zone).date() - timedelta(DAYS_AGO[words])
    plain, found = re.sub(r"[-/., ]+", " ", words).strip(), set()
    # Where dates are written with dots, the day comes first.
    for spelling in (*SPELLINGS, DAY_FIRST, *([] if "." in words else [MONTH_FIRST])):
        with suppress(ValueError):
            found.add(datetime.strptime(plain, spelling).date())
    if len(found) > 1:
        raise UserError(
            f"the date {quoted(words)} could be {' or '.join(map(str, sorted(found)))}; "
            "write the one that you mean"
        )
    if not found or re.fullmatch(r"\d{1,7}", plain):
        raise ValueError
    return found.pop()
