"""The channel's steady shape across the tones: is the room as it was?

People who sit still change it, but so do doors, chairs, gain and temperature. So a match with the
empty room says much, and a difference little.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from csi_agent.estimator.tuning import Tuning
from csi_agent.methods.contract import State
from csi_agent.native import lib

SMOOTHING = 0.5  # how far the running profile follows each second
LEAST_WANDER = 1e-6
SETTLED_S = 8  # of an empty room, before its profile is trusted
IDLE_STEPS = 200
_STEADY = np.r_[lib.PROFILE_AMPLITUDE, lib.PROFILE_CROSS_REAL : lib.PROFILES]


def echoes(shape: np.ndarray) -> np.ndarray:
    """The profiles of [..., link, profile, term] that a radio's gain and filters leave alone."""
    return shape[..., lib.PROFILE_CROSS_REAL :, :]


def steady(shape: np.ndarray) -> np.ndarray:
    """The echoes and the amplitude, as [..., value]."""
    return shape.take(_STEADY, -2).reshape(*shape.shape[:-3], -1)


class Profiles(NamedTuple):
    """Some states of the room."""

    means: np.ndarray  # [state, value]
    wanders: np.ndarray  # [state]: the squared distance by which each strays when left alone

    @classmethod
    def fit(cls, lessons: Sequence[np.ndarray]) -> "Profiles":
        """From each one's shapes [second, ...]."""
        means, wanders = [], []
        for seconds in map(steady, lessons):
            smoothed = (seconds[:-2] + seconds[1:-1] + seconds[2:]) / 3
            means.append(np.median(smoothed, 0))
            wanders.append(np.median(np.square(smoothed - means[-1]).sum(1)) + LEAST_WANDER)
        return cls(np.array(means, np.float32), np.array(wanders, np.float32))


class Distances(NamedTuple):
    """From the profile of the last seconds to the nearest of each kind, in wanders."""

    empty: float  # lessons
    hidden: float  # lessons of people whom the link does not feel move
    baseline: float


class Follower:
    """Keeps the present profile, and the baseline: that of the room when it was last empty."""

    def __init__(self, empty: Profiles | None, hidden: Profiles | None, tuning: Tuning) -> None:
        self._lessons, self._tuning = (empty, hidden), tuning
        self._now: np.ndarray | None = None
        self._left: np.ndarray | None = None  # `_now`, when the signal last broke off
        self._empty_seconds: list[np.ndarray] = []
        self._steps: list[float] = []  # of the empty room
        self._idle_step = 0.0  # all but the largest twentieth of them are smaller
        self._take_baseline(None)
        self.disturb()

    def disturb(self) -> None:
        """Somebody walks, and walkers leave no steady profile."""
        self._now, self._calm_s = None, 0
        self._mark: np.ndarray | None = None
        self.since_shift_s = inf

    def break_off(self) -> None:
        self._left = self._left if self._now is None else self._now
        self.hold_baseline()
        self.disturb()

    def compare(self, shape: np.ndarray) -> Distances:
        """Take a second in which nobody walks."""
        now = steady(shape)
        now = self._now = now if self._now is None else self._now + SMOOTHING * (now - self._now)
        self._calm_s += 1
        self.since_shift_s += 1
        if self._known is None:
            return Distances(inf, inf, inf)
        if self._calm_s % SETTLED_S == 0:
            self._look_for_shift(now, self._known.wanders[-1 if self.baseline else 0])
        apart = self._known.means - now
        distances = (np.square(apart, out=apart).sum(1) / self._known.wanders).tolist()
        return Distances(*(min(distances[kind], default=inf) for kind in self._kinds))

    def follow_baseline(self, shape: np.ndarray) -> None:
        """Take a second in which the room is empty."""
        self._empty_seconds.append(shape)
        if len(self._empty_seconds) == 8 * SETTLED_S:
            self.hold_baseline()

    def hold_baseline(self) -> None:
        """Keep what was followed. The last seconds are left out: somebody may be coming in."""
        seconds, self._empty_seconds = self._empty_seconds, []
        if len(seconds) >= SETTLED_S:
            self._take_baseline(Profiles.fit([np.array(seconds[-4 * SETTLED_S : -2])]))

    def as_left(self) -> bool:
        """Whether the profile is far nearer to the one before a break than the empty room's is."""
        empty = self.baseline or self._lessons[0]
        if empty is None or self._left is None or self._now is None:
            return False
        moved = np.square(self._now - self._left).sum()
        return bool(4 * moved < np.square(empty.means - self._left).sum(1).min())

    def save(self) -> State:
        left = self._left if self._now is None else self._now
        state = self.baseline._asdict() if self.baseline else {}
        return state if left is None else state | {"left": left}

    def restore(self, state: State) -> None:
        self._left = state.get("left")
        if "means" in state:
            self._take_baseline(Profiles(state["means"], state["wanders"]))

    def _take_baseline(self, baseline: Profiles | None) -> None:
        """All known profiles go in one table, so that one subtraction compares them."""
        self.baseline, kinds = baseline, (*self._lessons, baseline)
        ends = accumulate((len(x.means) if x else 0 for x in kinds), initial=0)
        self._kinds = [slice(*span) for span in pairwise(ends)]
        parts = list(zip(*filter(None, kinds), strict=True))
        self._known = Profiles(*map(np.concatenate, parts)) if parts else None

    def _look_for_shift(self, now: np.ndarray, wander: float) -> None:
        """A sitter who shifts leaves the profile changed, even if the move itself went unseen."""
        mark, self._mark = self._mark, now
        if mark is None:
            return
        step = float(np.square(now - mark).sum())
        if step > max(self._tuning.shift_ratio * wander, 2 * self._idle_step):
            self.since_shift_s = 0
        if len(self._empty_seconds) > SETTLED_S:  # Some radios step by themselves, with their gain.
            self._steps = [*self._steps[-IDLE_STEPS:], step]
            self._idle_step = sorted(self._steps)[len(self._steps) * 19 // 20 - 1]


class Strangeness:
    """How long a receiver has heard a room unlike any of its lessons."""

    BLOCK_S = 10

    def __init__(self, lessons: np.ndarray, tuning: Tuning) -> None:
        """`lessons` is the mean of each one's `echoes`."""
        self._lessons, self._tuning = lessons, tuning
        self._block: list[np.ndarray] = []
        self._several = lessons.shape[1] > 1
        self.seconds = 0.0

    @property
    def changed(self) -> bool:
        return self.seconds >= self._tuning.changed_s

    def follow(self, shape: np.ndarray, empty: bool) -> None:
        """Take a second of the empty room or of walkers. People who sit make any room strange."""
        self._block.append(shape)
        if len(self._block) < self.BLOCK_S:
            return
        now, self._block, tuning = echoes(np.mean(self._block, 0)), [], self._tuning
        # The first term of the bend is near 1 in every room.
        power = _power(self._lessons[..., 1:]) + _power(now[..., 1:])
        share = tuning.crowded_share if self._several and not empty else tuning.changed_share
        limit = np.maximum(share * power, tuning.changed_least)
        if (_power(self._lessons - now) > limit).all():
            step = self.BLOCK_S * (4 if self._several else 2 if empty else 1)  # by how sure it is
        else:
            step = -6 * self.BLOCK_S
        self.seconds = min(max(self.seconds + step, 0), 1.5 * tuning.changed_s)


def _power(profiles: np.ndarray) -> np.ndarray:
    return np.square(profiles).sum((-1, -2)).mean(-1)
