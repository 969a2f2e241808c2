"""Which column of a table holds its times, and in what unit."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from math import isnan
from typing import Any

import numpy as np

from csi_agent.formats import sheet
from csi_agent.formats.sheet import Column, Sheet
from csi_agent.native import lib

NO_CLOCK = "none in the file (100 packets a second assumed)"
FASTEST_HZ = 250
UNITS = {1e6: "seconds", 1e3: "milliseconds", 1.0: "microseconds", 1e-3: "nanoseconds"}
_DAYS = 86_400e6  # as spreadsheets count them
_GROUPED = re.compile(rb'[ "]*-?\d{1,3}(?:[.,]\d{3})*[ "]*')


def _steps(times: list[float]) -> list[float]:
    return [later - time for time, later in pairwise(t for t in times if not isnan(t))]


@dataclass
class _Clock:
    column: Column
    tick_us: float  # 0 for dates
    times: list[float]  # in seconds
    is_hosts: bool

    @property
    def is_coarse(self) -> bool:
        return self.tick_us in (0, 1e6) and not any(time % 1 for time in self.times)


def choose(head: bytes, found: Sheet, boards: list[bytes], table: Any) -> str:
    """Says in words where the times come from."""
    mixed = len(set(boards)) > 1
    free = [c for c in found.columns if c.role == lib.ROLE_NONE and c.name.number is None]
    named = (_clock(column, boards) for column in free if column.name.is_time or not column.title)
    others = (_clock(column, boards) for column in free)  # Dates show what they are.
    clocks = list(filter(None, named)) or [clock for clock in others if clock and clock.is_hosts]
    if not clocks:
        return NO_CLOCK
    # A board's own clock is the steadier, but several boards share only the host's.
    clock = min(clocks, key=lambda c: (c.is_coarse, c.is_hosts != mixed, -len(set(c.times))))
    column = clock.column
    if clock.is_coarse:
        cells = column.cells
        if len(set(cells)) < 4 and (more := sheet.read(head, rows=1000)):  # too few whole seconds
            cells = next((c.cells for c in more.columns if c.cells[:3] == cells[:3]), cells)
        counts = list(Counter(cells).values())
        if len(counts) == 1 and counts[0] > FASTEST_HZ:  # It is when the recording began.
            return NO_CLOCK
        table.per_second = np.mean(counts[1:-1] or [max(counts)])
    column.role, table.is_timed, table.tick_us = lib.ROLE_TIME, True, clock.tick_us
    table.wraps = clock.tick_us == 1 and not clock.is_hosts
    title = f"field {column.title}" if column.title else f"column {found.columns.index(column) + 1}"
    return f"{title}, {'in ' + UNITS.get(clock.tick_us, 'days') if clock.tick_us else 'as dates'}"


def _times_of_day(column: Column) -> list[float]:
    return [lib.table_time_of_day(cell, len(cell)) for cell in column.cells]


def _clock(column: Column, boards: list[bytes]) -> _Clock | None:
    """The column as a clock, if it runs like one."""
    if not column.cells or column.holds_addresses:
        return None
    column.decimal = _decimal_mark(column)
    is_date = not isnan(lib.table_time_of_day(column.typical, len(column.typical)))
    readings = _times_of_day(column) if is_date else column.numbers()
    if len(boards) == len(readings):
        readings = [r for r, board in zip(readings, boards, strict=True) if board == boards[0]]
    readings = [reading for reading in readings if not isnan(reading)]
    steps = _steps(readings)
    onward = sorted(step for step in steps if step >= 0)
    if not readings or len(onward) < 0.8 * len(steps):
        return None
    if is_date:
        return _Clock(column, 0, readings, is_hosts=True)
    since_1970 = next((us for us in UNITS if 1e15 < readings[0] * us < 4e15), None)
    if len(onward) > 3 and onward[-1] > 10 * sum(onward[:-1]) > 0:  # a pause
        onward.pop()
    step = sum(onward) / len(onward) if onward else 0
    is_counter = step < 4 and 0 not in steps and not any(reading % 1 for reading in readings)
    named = column.name.tick_us
    # A packet comes between 0.1 ms and a minute after the last; failing a name, within 1.5 s.
    ticks = [named] if named and (100 <= step * named <= 60e6 or not steps) else []
    if since_1970 and step * since_1970 <= 60e6:
        ticks.append(since_1970)
    if not is_counter and (column.title or step > 3 or any(r % 1 for r in readings)):
        ticks += [us for us in UNITS if 1500 <= step * us < 1.5e6]
    if named and step:  # The first rows came in one bunch.
        ticks.append(named)
    if 30_000 < readings[0] < 80_000 and 0 < step < 2e-5:
        ticks = [_DAYS]
    if not ticks:
        return None
    times = [reading * ticks[0] / 1e6 for reading in readings]
    return _Clock(column, ticks[0], times, is_hosts=ticks[0] in (since_1970, _DAYS))


def _decimal_mark(column: Column) -> bytes:
    """The last mark, unless it sets off thousands."""
    cell = column.typical
    if b"," not in cell and cell.count(b".") < 2 and column.name.tick_us not in (1, 1e-3):
        return b"."
    mark = b"," if cell.rfind(b",") > cell.rfind(b".") else b"."
    is_whole = column.name.tick_us in (1, 1e-3) and all(map(_GROUPED.fullmatch, column.cells))
    return b"\0" if is_whole or any(cell.count(mark) > 1 for cell in column.cells) else mark


def runs(column: Column) -> bool:
    """Whether a column of numbers could be a clock."""
    steps = _steps(column.numbers())
    return min(steps, default=-1) >= 0 and sum(steps) > 0
