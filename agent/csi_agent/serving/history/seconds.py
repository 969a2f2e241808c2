"""Occupancy as one byte for each second, and its totals over minutes or quarter hours."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

NO_ANSWER, UNCOUNTED, EMPTY = 0, 1, 2  # UNCOUNTED: somebody is there. N people are EMPTY + N.
AT_LEAST = 0x80  # a bit of a code: the count is only a floor
MAX_CODE = AT_LEAST - 1
# All in seconds but `peak`. `people` is the sum of the counts over the `counted` seconds.
# `peak` has the bit AT_LEAST if any of those counts had.
TOTALS = np.dtype(
    [
        ("answered", "<u2"),
        ("occupied", "<u2"),
        ("counted", "<u2"),
        ("people", "<u4"),
        ("peak", "u1"),
    ]
)


class Run(NamedTuple):
    """Successive seconds of one room."""

    room: str
    start: int  # Unix time
    codes: bytes

    @property
    def end(self) -> int:
        return self.start + len(self.codes)


def encode(count: int | None, occupied: bool | None, at_least: bool | None = False) -> int:
    if count is None:
        return UNCOUNTED if occupied else NO_ANSWER
    return min(EMPTY + max(count, 0), MAX_CODE) | (AT_LEAST if count > 0 and at_least else 0)


def counts(codes: np.ndarray) -> list[int | None]:
    return [code - EMPTY if code >= EMPTY else None for code in (codes & MAX_CODE).tolist()]


def join(runs: Iterable[Run], start: int, end: int) -> np.ndarray:
    """The code of each second. Where runs overlap, the first answer stands."""
    codes = bytearray(end - start)
    for _, begin, run in runs:
        if part := run[max(start - begin, 0) : max(end - begin, 0)]:
            low = max(begin - start, 0)
            high = low + len(part)
            if (earlier := codes[low:high]) != bytes(len(part)):
                old, new = np.frombuffer(earlier, np.uint8), np.frombuffer(part, np.uint8)
                part = np.where(old == NO_ANSWER, new, old).tobytes()
            codes[low:high] = part
    return np.frombuffer(codes, np.uint8)


def total(codes: np.ndarray, step_s: int) -> np.ndarray:
    """TOTALS for each `step_s` seconds."""
    codes = codes.reshape(-1, step_s)
    people = np.maximum(codes & MAX_CODE, EMPTY) - EMPTY
    totals = np.empty(len(codes), TOTALS)
    totals["answered"] = (codes != NO_ANSWER).sum(1, np.uint16)
    totals["occupied"] = totals["answered"] - (codes == EMPTY).sum(1, np.uint16)
    totals["counted"] = (codes >= EMPTY).sum(1, np.uint16)
    totals["people"] = people.sum(1, np.uint32)
    totals["peak"] = people.max(1) | (codes.max(1) & AT_LEAST)
    return totals
