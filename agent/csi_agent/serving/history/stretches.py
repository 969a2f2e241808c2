"""Occupancy as stretches of one code. An answer seldom changes, so they are few and quick."""

import zlib
from typing import NamedTuple

import numpy as np

from csi_agent.serving.history.periods import DAY_S
from csi_agent.serving.history.seconds import NO_ANSWER

MARK = b"S"  # Without it, a day is as format 1 stored it: each second's code, through zlib.
STRETCH_BYTES = 5


class Stretches(NamedTuple):
    lengths: np.ndarray  # in seconds
    codes: np.ndarray

    @classmethod
    def of(cls, seconds: np.ndarray) -> "Stretches":
        starts = np.flatnonzero(np.append(True, seconds[1:] != seconds[:-1]))
        return cls(np.diff(starts, append=len(seconds)), seconds[starts])

    def seconds(self) -> bytes:
        return np.repeat(self.codes, self.lengths).tobytes()


NO_DAY = Stretches(np.array([DAY_S]), np.array([NO_ANSWER], np.uint8))


def pack(day: Stretches) -> bytes:
    return MARK + zlib.compress(day.lengths.astype("<u4").tobytes() + day.codes.tobytes())


def unpack(packed: bytes) -> Stretches:
    """One damaged day is a gap, and no more."""
    inflater = zlib.decompressobj()
    try:
        content = inflater.decompress(packed.removeprefix(MARK), STRETCH_BYTES * DAY_S + 1)
    except zlib.error:
        return NO_DAY
    if not (content and inflater.eof):
        return NO_DAY
    if packed.startswith(MARK):
        count = len(content) // STRETCH_BYTES
        lengths = np.frombuffer(content, "<u4", count).astype(np.int64)
        day = Stretches(lengths, np.frombuffer(content, np.uint8, count, 4 * count))
    else:
        day = Stretches.of(np.frombuffer(content, np.uint8))
    return day if day.lengths.sum() == DAY_S else NO_DAY
