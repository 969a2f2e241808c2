"""Learns how a receiver's fingerprints have shifted since they were taught, from busy seconds."""

import numpy as np

from csi_agent.methods.meta.fingerprint import Fingerprint

T = dict(memory=600, start=30, usual=0.3, doubt=1.0, keep=0.03, settle=30, repair=1.5)
BLOCK_S = 5


class Drift:
    """The mean of what the lessons fail to explain, and how far it can be trusted."""

    def __init__(self, fingerprint: Fingerprint) -> None:
        self._fingerprint = fingerprint
        self._reach = np.square(fingerprint.projection * fingerprint.deviation[:, None]).sum(0)
        self._offset = np.zeros_like(fingerprint.deviation)
        self.seconds = 0.0
        self.size = 0.0  # mean square, in the features' deviations
        self.shift = np.zeros_like(fingerprint.variance)  # in the fingerprint's dimensions
        self.doubt = np.zeros_like(fingerprint.variance)  # the variance of `shift`

    @property
    def past_repair(self) -> bool:
        return self.seconds > 120 and self.size > T["repair"]

    def learn(self, features: np.ndarray, chances: np.ndarray) -> None:
        """From the sums, over some seconds, of the features and of each lesson's chance."""
        fingerprint, seconds = self._fingerprint, float(chances.sum())
        self.seconds += seconds
        missed = features - chances @ fingerprint.lessons - seconds * self._offset
        self._offset += missed / max(min(self.seconds, T["memory"]), 1)
        self._weigh()

    def explain(self, change: np.ndarray) -> None:
        """The empty room has shown this `change`: keep only what was learned beyond it."""
        a, b = self._offset / self._fingerprint.deviation, change / self._fingerprint.deviation
        self._offset -= change * np.clip(a @ b / (b @ b + 1e-9), 0, 1)
        self._weigh()

    def _weigh(self) -> None:
        self.size = float(np.mean(np.square(self._offset / self._fingerprint.deviation)))
        usual = T["usual"] * (0.2 + T["start"] / (self.seconds + 1))
        belief = self.size**2 / (self.size**2 + usual**2)
        self.shift = belief * self._offset @ self._fingerprint.projection
        unsure = T["keep"] + 1 / (1 + self.seconds / T["settle"])
        self.doubt = T["doubt"] * belief * self.size * unsure * self._reach
