"""What the int8 network takes and gives, and the memory that it carries from second to second.

A row of input is this second's motion statistics, a summary of the site's lessons, and running
means of the codes that the network gave for earlier seconds. The means are kept here in floats,
since int8 steps are too coarse for a memory of a minute.

A network takes as much of that row as it is wide, and may stop after its first two outputs.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from csi_agent.label import EMPTY, Label
from csi_agent.model import Model
from csi_agent.native import lib

MOST_PEOPLE = 10  # Movement tells ever less as a crowd grows: larger counts must be taught.
CODES = 24
MEMORY_S = np.array([2.5, 8, 40], np.float32)
FULL_AGE_S = 64

# The shortest lags say more about the traffic than about the room.
STATISTICS = slice(2, lib.MOTION_MOMENTS)
# A centre and a scale that bring each statistic to about -1 to 1, to share one int8 grid.
_CENTRE, _SCALE = np.array(
    [(-4, 0.25)] * 9  # change and spread
    + [(0.5, 1), (3, 0.25), (0, 0.25), (-2, 0.25)]  # smoothness, packets, streams, selectivity
    + [(-7.5, 0.25)] * lib.POOL_SPANS  # the amplitude's change
    + [(1.5, 0.35)] * lib.POOL_SPANS  # the same over noise
    + [(-7.5, 0.25)] * 2  # noise
    + [(0.8, 1)] * 2  # ranks
    + [(1, 1), (0, 1)],  # coverage, chains
    np.float32,
).T.copy()
SECOND_WIDTH = len(_CENTRE)

# A lesson is summed up by its count, the level of some statistics, and how much two of them vary.
_SPANS = np.array([1, 3, 5])
_LEVELS = np.r_[5, 7, 8, lib.MOTION_AMPLITUDE + _SPANS, lib.MOTION_OVER_NOISE + _SPANS]
_LEVELS = np.r_[_LEVELS, lib.MOTION_NOISE_FLOOR, lib.MOTION_RANK, lib.MOTION_RANK + 1]
_LEVELS -= STATISTICS.start
_VARYING = lib.MOTION_AMPLITUDE + _SPANS[:2] - STATISTICS.start
SUMMARY_WIDTH = 2 + len(_LEVELS) + len(_VARYING)
SITE_WIDTH = 5 * SUMMARY_WIDTH
MEMORY_WIDTH = len(MEMORY_S) * CODES + 1

# The outputs. All but the embeddings and the codes are logits.
PRESENT, EMBEDDINGS, WALKING = 0, slice(1, 3), 3
COUNTS = slice(4, 4 + MOST_PEOPLE)
CODE = slice(COUNTS.stop, COUNTS.stop + CODES)


def scaled(motion: np.ndarray) -> np.ndarray:
    """[..., statistic] as the network takes it."""
    return (motion[..., STATISTICS] - _CENTRE) * _SCALE


def summary(seconds: np.ndarray, count: int) -> np.ndarray:
    """Of scaled [second, statistic]. The median keeps a passer-by out of an empty room's level."""
    centre = seconds.mean(0) if count else np.median(seconds, 0)
    varying = np.abs(seconds - centre)[:, _VARYING]
    spread = 4 * (varying.mean(0) if count else np.median(varying, 0))
    return np.concatenate([[1, np.log(count or 1) / 2], centre[_LEVELS], spread], dtype=np.float32)


def site_summary(lessons: Mapping[Label, np.ndarray]) -> np.ndarray:
    """[lesson, value]: the empty room, then the fewest and the most walking, and the same still."""
    rows = np.zeros((5, SUMMARY_WIDTH), np.float32)
    if EMPTY in lessons:
        rows[0] = summary(lessons[EMPTY], 0)
    for row, activity in ((1, "walking"), (3, "still")):
        if counts := [x.count for x in lessons if x.count and x.activity == activity]:
            for at, count in enumerate((min(counts), max(counts)), row):
                rows[at] = summary(lessons[Label(count, activity=activity)], count)
    return rows


def ages(seconds: np.ndarray) -> np.ndarray:
    """How the network is told that its memory holds so many seconds."""
    return np.log1p(np.minimum(seconds, FULL_AGE_S)) / 2 - 1


def following(seconds: np.ndarray) -> np.ndarray:
    """[..., span]: how far each running mean moves towards the code of its n-th second."""
    return np.maximum(1 / MEMORY_S, 1 / seconds[..., None]).astype(np.float32)


class Reading(NamedTuple):
    """What the network makes of one receiver's second."""

    present: float  # the logit that anybody is there
    walking: float  # the logit that anybody walks
    counts: np.ndarray  # [count - 1]: the logit of each, if anybody is there
    embeddings: np.ndarray  # [(walking, still)]: each follows the count, and remembers nothing


class Network:
    def __init__(self, model: Model) -> None:
        self._model = model
        (self._width,), (given,) = model.row_shapes
        self._spread = np.eye(given, CODE.stop, dtype=np.float32)
        if given < WALKING:  # Whoever it sees is walking, and one embedding serves both activities.
            self._spread[PRESENT, WALKING] = self._spread[EMBEDDINGS.start, EMBEDDINGS] = 1
        self._spread[:, : CODE.start] *= model.metadata["settings"].get("output_scale", 1)

    def run(self, rows: np.ndarray) -> np.ndarray:
        """[row, input] to [row, output]."""
        return self._model.run(rows[:, : self._width]).dot(self._spread)

    def each_alone(self, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The embedding and walking logit of scaled [second, statistic], untaught and unaged."""
        rows = np.zeros((len(seconds), SECOND_WIDTH + SITE_WIDTH + MEMORY_WIDTH), np.float32)
        rows[:, :SECOND_WIDTH], rows[:, -1] = seconds, Stream.AGES[0]
        outputs = self.run(rows)
        return outputs[:, EMBEDDINGS], outputs[:, WALKING]


class Stream:
    """One receiver's row of input, kept from second to second."""

    AGES = ages(np.arange(FULL_AGE_S + 1))
    _SHARES = following(np.arange(1.0, FULL_AGE_S + 2))[..., None]

    def __init__(self, site: np.ndarray) -> None:
        self.row = np.zeros(SECOND_WIDTH + SITE_WIDTH + MEMORY_WIDTH, np.float32)
        self.second, site_part, memory = np.split(self.row[:-1], [SECOND_WIDTH, -MEMORY_WIDTH + 1])
        self.site, self._memory = site_part.reshape(site.shape), memory.reshape(-1, CODES)
        self.site[:] = site
        self.forget()

    def forget(self) -> None:
        self._memory[:], self._age_s, self.row[-1] = 0, 0, self.AGES[0]

    def load(self, motion: np.ndarray) -> np.ndarray:
        np.multiply(motion[STATISTICS] - _CENTRE, _SCALE, out=self.second)
        return self.row

    def read(self, outputs: np.ndarray) -> Reading:
        self._memory += self._SHARES[self._age_s] * (outputs[CODE] - self._memory)
        self._age_s = min(self._age_s + 1, FULL_AGE_S)
        self.row[-1] = self.AGES[self._age_s]
        present, walking = outputs.item(PRESENT), outputs.item(WALKING)
        return Reading(present, walking, outputs[COUNTS], outputs[EMBEDDINGS])
