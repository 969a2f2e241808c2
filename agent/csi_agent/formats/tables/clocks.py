"""Which column holds the times, and in what unit."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from math import isnan, nan

import numpy as np

from csi_agent.errors import UserError
from csi_agent.formats.tables.cells import ADDRESS, Column, number
from csi_agent.formats.tables.dates import DAY_S, Dates
from csi_agent.native import ffi, lib

NO_CLOCK = "none in the file (100 packets a second assumed)"
FASTEST_HZ = 250  # More rows with one and the same second hold the recording's date, not a clock.
UNITS = {1e6: "seconds", 1e3: "milliseconds", 1.0: "microseconds", 1e-3: "nanoseconds"}
_DAYS = DAY_S * 1e6  # as spreadsheets count them
_GROUPED = re.compile(r"-?\d{1,3}(?:[.,]\d{3})*")


@dataclass
class Clock:
    column: Column
    decimal: str
    tick_us: float = 0  # its unit; 0 for dates
    is_calendar: bool = True  # It tells the date, so it is the host's clock and not a board's.
    is_judged: bool = False  # Only the steps between rows show its unit.
    is_ambiguous: bool = False  # Those steps fit two units.
    per_second: float = 0  # if the times are whole seconds: how many of a board's rows share one
    dates: Dates = field(default_factory=Dates)

    def __str__(self) -> str:
        title = self.column.name.title
        where = f"field {title}" if title else f"column {self.column.place + 1}"
        unit = f"in {UNITS.get(self.tick_us, 'days')}" if self.tick_us else "as dates"
        return f"{where}, {unit}" + " (judged by its steps)" * self.is_judged

    def microseconds(self, cells: list[str]) -> np.ndarray:
        """NaN where a cell holds no time."""
        times = _numbers(cells, self.decimal) if self.tick_us else self.dates.read(cells)
        tick_us = self.tick_us or 1e6
        return np.where(np.abs(times) < 1e17 / tick_us, times, nan) * tick_us


class Timer:
    """One board's times, which never go back."""

    def __init__(self, clock: Clock | None, start: float) -> None:
        self._state = ffi.new("struct clock *")
        self._wraps = bool(clock and clock.tick_us == 1 and not clock.is_calendar)
        self._per_second = clock.per_second if clock else 0
        self._second, self._rows = nan, 0
        self._start, self.stuck = start, 0

    def seconds(self, microseconds: np.ndarray | None, count: int) -> np.ndarray:
        if microseconds is None:
            self._rows += count
            return self._start + np.arange(self._rows - count, self._rows) / 100
        times = microseconds.copy()
        if self._per_second:
            times[:] = list(map(self._spread, times.tolist()))
        pointer = ffi.from_buffer("double[]", times)
        self.stuck += lib.clock_ticks(self._state, pointer, count, self._wraps)
        return self._start + times

    def _spread(self, second_us: float) -> float:
        """Rows that share a whole second are spread over it, at the pace of the seconds before."""
        if second_us != self._second:
            self._per_second += (self._rows - self._per_second) / 8 if self._rows else 0
            self._second, self._rows = second_us, 0
        share = self._rows / self._per_second
        self._rows += 1
        # Rows beyond the expected number are squeezed into the last tenth, to stay in the second.
        return second_us + 1e6 * (share if share < 0.9 else 1 - 0.01 / (share - 0.8))


def choose(columns: list[Column], several_boards: bool) -> Clock | None:
    """The best clock among these columns, which have the rows of one board."""
    named = [column for column in columns if column.name.is_time or not column.name.title]
    clocks = list(filter(None, map(_as_clock, named)))
    if not clocks:  # Dates show what they are under any name.
        clocks = [clock for clock in map(_as_clock, columns) if clock and clock.is_calendar]

    def drawbacks(clock: Clock) -> tuple:
        # A board's own clock is the steadier, but several boards share only the host's.
        doubts = clock.is_ambiguous, clock.per_second > 0, clock.is_judged
        return *doubts, clock.is_calendar != several_boards, -len(set(clock.column.cells))

    best = min(clocks, key=drawbacks, default=None)
    if best and best.is_ambiguous:
        raise UserError(
            f"the times in column {best.column.place + 1} may be milliseconds with pauses, or "
            "microseconds in bunches. Name that column `time_ms` or `time_us`."
        )
    return best


def _as_clock(column: Column) -> Clock | None:
    """None unless the column runs like a clock."""
    cells, named = column.cells, column.name.tick_us
    typical = cells[len(cells) // 2].strip()
    clock = Clock(column, _decimal_mark(typical, cells, named))
    is_date = not (ADDRESS.fullmatch(typical) or isnan(Dates().seconds(typical)))
    times = Dates().read(cells) if is_date else _numbers(cells, clock.decimal)
    times = times[np.abs(times) < 1e19]
    steps = np.diff(times)
    if not len(times) or (steps < 0).sum() > 0.2 * len(steps):
        return None
    if not (is_date or _find_unit(clock, times, np.sort(steps[steps >= 0]), named)):
        return None
    if clock.tick_us in (0, 1e6) and not (times % 1).any():
        counts = list(Counter(times.tolist()).values())
        clock.per_second = float(np.mean(counts[1:-1] or [max(counts)]))
        if counts == [len(times)] and len(times) > FASTEST_HZ:
            return None
    return clock


def _find_unit(clock: Clock, times: np.ndarray, steps: np.ndarray, named: float | None) -> bool:
    """Set the clock's unit, and say whether one fits. `steps` are sorted.

    The unit in its name comes first, if rows are then 0.1 ms to a minute apart. Next comes the unit
    that makes it a recent date, and last the one that puts rows 1.5 ms to 1.5 s apart.
    """
    has_pause = len(steps) > 3 and steps[-1] > 10 * steps[:-1].sum() > 0
    mean = float(steps[: len(steps) - has_pause].mean()) if len(steps) else 0
    median = float(np.median(steps[steps > 0])) if mean else 0
    step, is_whole = min(mean, median), not (times % 1).any()
    since_1970 = next((us for us in UNITS if 1e15 < times[0] * us < 4e15), None)
    if 30_000 < times[0] < 80_000 and 0 < step < 2e-5:
        since_1970 = _DAYS
    if named and (mean * named >= 100 or not len(steps)) and step * named <= 60e6:
        clock.tick_us = named
    elif since_1970 and step * since_1970 <= 60e6:
        clock.tick_us = since_1970
    elif is_whole and mean < 4 and (steps.all() or not clock.column.name.title):  # It counts rows.
        clock.tick_us = named if named and mean else 0
    else:
        # Pauses lengthen the mean step and bunches shorten the median, so they may disagree.
        fitting = {us for us in UNITS for size in (mean, median) if 1500 <= size * us < 1.5e6}
        likeliest_first = (1.0, 1e3, 1e6, 1e-3) if is_whole else UNITS
        clock.tick_us = next((us for us in likeliest_first if us in fitting), 0)
        clock.is_judged, clock.is_ambiguous = True, is_whole and fitting == {1.0, 1e3}
    clock.is_calendar = clock.tick_us == since_1970
    return clock.tick_us > 0


def _numbers(cells: list[str], decimal: str) -> np.ndarray:
    if decimal == ".":
        with suppress(ValueError):
            return np.fromiter(map(float, cells), float, len(cells))
    return np.array([number(cell, decimal) for cell in cells])


def _decimal_mark(typical: str, cells: list[str], tick_us: float | None) -> str:
    """Whichever of `.` and `,` comes last in a number, unless that one sets off thousands."""
    mark, other = sorted(".,", key=typical.rfind, reverse=True)
    is_whole = tick_us in (1, 1e-3) and all(map(_GROUPED.fullmatch, cells))
    return other if is_whole or any(cell.count(mark) > 1 for cell in cells) else mark
