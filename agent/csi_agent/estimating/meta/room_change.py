"""Notices that a receiver hears another room than the one that it was taught in."""

import numpy as np

from csi_agent.estimating.meta.tuning import Tuning
from csi_agent.native import lib

BLOCK_S = 10
LEAST_DISTANCE = 0.04  # A room with hardly any echoes has hardly any power to compare with.


def echoes(shape: np.ndarray) -> np.ndarray:
    """The profiles of [..., link, profile, term] that a radio's gain and filters leave alone."""
    return shape[..., lib.PROFILE_CROSS_REAL :, :]


class RoomChange:
    def __init__(self, lessons: np.ndarray, tuning: Tuning) -> None:
        """`lessons` is the mean of each one's `echoes`."""
        self._lessons, self._tuning = lessons, tuning
        self._block: list[np.ndarray] = []
        self._several = lessons.shape[1] > 1
        self._unlike_s = 0.0

    @property
    def changed(self) -> bool:
        return self._unlike_s >= self._tuning.changed_s

    def follow(self, shape: np.ndarray, empty: bool) -> None:
        """Take a second of the empty room or of walkers. People who sit make any room look new."""
        self._block.append(shape)
        if len(self._block) < BLOCK_S:
            return
        now, self._block, tuning = echoes(np.mean(self._block, 0)), [], self._tuning
        # The first term of the bend is near 1 in every room.
        power = _power(self._lessons[..., 1:]) + _power(now[..., 1:])
        share = tuning.crowded_share if self._several and not empty else tuning.changed_share
        if (_power(self._lessons - now) > np.maximum(share * power, LEAST_DISTANCE)).all():
            step = BLOCK_S * (4 if self._several else 2 if empty else 1)  # by how sure it is
        else:
            step = -6 * BLOCK_S
        self._unlike_s = min(max(self._unlike_s + step, 0), 1.5 * tuning.changed_s)


def _power(profiles: np.ndarray) -> np.ndarray:
    return np.square(profiles).sum((-1, -2)).mean(-1)
