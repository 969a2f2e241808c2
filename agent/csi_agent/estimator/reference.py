"""The empty room's shape, kept up to date while the room is surely empty."""

import numpy as np

from csi_agent.estimator.quiet import ANOTHER_ROOM, distance
from csi_agent.native import lib

FOLLOW_EVERY_S = 5
AVERAGE_OVER_S = 60
PAST_REPAIR_AFTER_S = 180


class Reference:
    def __init__(self, taught: np.ndarray, tolerance: float) -> None:
        self._taught = self._current = taught
        self._tolerance = tolerance
        self._averaged_s = self._estranged_s = 0
        self.shift = np.zeros_like(taught)  # what the room has drifted by since it was taught

    @property
    def past_repair(self) -> bool:
        return self._estranged_s >= PAST_REPAIR_AFTER_S

    def matches(self, shape: np.ndarray) -> bool:
        return any(distance(shape, x) < self._tolerance for x in (self._current, self._taught))

    def follow(self, shape: np.ndarray) -> None:
        """Take the empty room's latest shape, every FOLLOW_EVERY_S."""
        same = distance(shape, self._current) < self._tolerance
        self._averaged_s = min(self._averaged_s * same + FOLLOW_EVERY_S, AVERAGE_OVER_S)
        step = (shape - self._current) * (FOLLOW_EVERY_S / self._averaged_s)
        self._current = self._current + step
        estranged = distance(self._current, self._taught) > ANOTHER_ROOM
        self._estranged_s = (self._estranged_s + FOLLOW_EVERY_S) * estranged
        step[:, lib.PROFILE_SPREAD] = 0  # An empty room's spread is only the radio's noise.
        self.shift += step
