"""Learns how a receiver's fingerprints have shifted since they were taught, from busy seconds.

The empty room's own drift is no guide: across real days, a crowd's fingerprint moves far less.
"""

import numpy as np

from csi_agent.estimator.crowds import shape_of
from csi_agent.estimator.fingerprint import Fingerprint
from csi_agent.estimator.quiet import ANOTHER_ROOM, size

MEMORY_S = 600
VISIT_S = 30  # One visit's own oddity lasts about this long, and is not drift.
# Powers are mean squares, in each feature's deviations from second to second.
VISIT_POWER = 0.3
USUAL_POWER = 0.06
PAST_REPAIR_AFTER_S = 120
LASTING_DOUBT = 0.03


class Drift:
    """The mean of what the lessons fail to explain, and how far it can be trusted."""

    def __init__(self, fingerprint: Fingerprint) -> None:
        self._fingerprint = fingerprint
        self._reach = np.square(fingerprint.projection * fingerprint.deviation[:, None]).sum(0)
        self._offset = np.zeros_like(fingerprint.deviation)
        self._seconds = self._distance = 0.0
        self.power = 0.0
        self.shift = np.zeros_like(fingerprint.variance)  # in the fingerprint's dimensions
        self.doubt = np.zeros_like(fingerprint.variance)  # the variance of `shift`

    @property
    def past_repair(self) -> bool:
        return self._seconds > PAST_REPAIR_AFTER_S and self._distance > ANOTHER_ROOM

    def learn(self, features: np.ndarray, chances: np.ndarray) -> None:
        """From some seconds' features [second, feature] and chances [second, lesson]."""
        seconds = float(chances.sum())
        self._seconds += seconds
        expected = chances.sum(0) @ self._fingerprint.lessons + seconds * self._offset
        self._offset += (chances.sum(1) @ features - expected) / min(self._seconds + 1e-3, MEMORY_S)

        scaled = self._offset / self._fingerprint.deviation
        self._distance = size(shape_of(self._offset))
        power = float(scaled @ scaled) / len(scaled)
        visits = (self._seconds + 1) / VISIT_S
        belief = power**2 / (power**2 + (USUAL_POWER + VISIT_POWER / visits) ** 2)
        self.shift = belief * self._offset @ self._fingerprint.projection
        self.power = belief * power
        self.doubt = self.power * (LASTING_DOUBT + 1 / (1 + visits)) * self._reach
