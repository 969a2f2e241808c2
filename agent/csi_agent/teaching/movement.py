"""Whether a change in the channel is somebody moving, for lessons and for the placement meter.

One walker changes some links a hundred times more than others. So what is judged is the *rise*: how
far the change stands over the link's own noise, or over its quiet seconds. Changes and rises are
natural logs of power, so 1 is 4.3 dB.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csi_agent.native import lib
from csi_agent.sensing.features.sample import Sample
from csi_agent.sensing.features.window import Window

DB = 10 / math.log(10)  # in each unit of rise
NOTHING, FAINT, WALKER, CLEAR = range(4)  # FAINT may be people who sit.
LEAST_RISES = (0.8, 1.5, 3.0)  # for FAINT, WALKER and CLEAR: 3.5, 6.5 and 13 dB

# In a lesson of the empty room, movement must rise over the quiet seconds by a margin. That grows
# by so many times their spread, between these bounds.
SPREADS, LEAST_MARGIN, MOST_MARGIN = 3, 0.6, 2.5
# Interference and steps of gain also give a rise. So one that is less than CLEAR counts only if the
# amplitude alone changed by this much over its own noise.
AMPLITUDE_RISE = 1.2
# A lesson may have no quiet seconds. But no empty room stays over either of these pairs, of a
# change and its rise over the noise, for so many seconds.
SURE_MOVEMENT, SURE_S = ((-6.3, 3.3), (-4.0, 1.5)), 5
LOWEST_NOISE = -10.0  # Empty rooms change by this much, however clean the link.


def grade(rise: Any) -> Any:
    """NOTHING, FAINT, WALKER or CLEAR, for one rise or an array of them. NaN is NOTHING."""
    return sum(rise > least for least in LEAST_RISES)


class Level(NamedTuple):
    """How much one receiver's channel changed from second to second: medians over a lesson."""

    change: float
    over_noise: float
    jitter: float  # how far the change itself moved from one second to the next


class Motion:
    """One receiver's change in each consecutive second, starting after `silent_s` silent ones."""

    def __init__(self, silent_s: int = 0) -> None:
        self._window = Window()
        self._seconds = [(np.nan,) * 3] * silent_s  # the change, the noise, the amplitude's rise

    def push(self, sample: Sample | None) -> None:
        if features := self._window.push(sample):
            amplitude = features["motion"][lib.MOTION_OVER_NOISE :][1:4].mean()
            self._seconds.append((*features["stir"].tolist(), amplitude))
        else:
            self._seconds.append((np.nan,) * 3)

    def level(self) -> Level | None:
        change, noise = self._heard()
        if len(change) < 2:
            return None
        medians = map(np.median, (change, change - noise, np.abs(np.diff(change))))
        return Level(*np.round([*medians], 2).tolist())

    def rises(self, latest_s: int) -> np.ndarray:
        """Over the noise, in those of the latest seconds that had signal."""
        change, noise = self._heard(-latest_s)
        # At few packets a second a walker also raises the estimate of the noise, so take a low one.
        return change - max(np.quantile(noise, 0.1), LOWEST_NOISE) if len(noise) else change

    def moved(self) -> np.ndarray:
        """Which seconds hold movement, given that the room should be empty."""
        change, noise, amplitude = np.reshape(self._seconds, (-1, 3)).T
        over_noise, heard = change - noise, np.isfinite(change - noise)
        if not heard.any():
            return heard
        ranked = np.sort(change[heard])
        low, quiet, high = (ranked[int(share * len(ranked))] for share in (0.1, 0.25, 0.4))
        margin = min(LEAST_MARGIN + SPREADS * (high - low), MOST_MARGIN)
        moved = (change > quiet + margin) & (grade(over_noise) >= FAINT)
        moved &= (grade(change - quiet) == CLEAR) | (amplitude > AMPLITUDE_RISE)
        padded = np.pad(np.c_[change, over_noise][heard], ((SURE_S // 2,) * 2, (0, 0)), "reflect")
        lasting = np.median(sliding_window_view(padded, SURE_S, 0), 2)
        for sure in SURE_MOVEMENT:
            moved[heard] |= (lasting > sure).all(1)
        # A walk begins and ends gently, so a second beside movement needs a third of the margin.
        beside = np.convolve(moved, [1, 1, 1])[1:-1] > 0
        return moved | (beside & ~(change <= quiet + margin / 3))

    def _heard(self, start: int = 0) -> np.ndarray:
        """The change and the noise [2, second], without the silent seconds."""
        seconds = np.reshape(self._seconds[start:], (-1, 3))[:, :2]
        return seconds[np.isfinite(seconds).all(1)].T
