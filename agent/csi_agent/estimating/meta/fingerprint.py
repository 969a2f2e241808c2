"""Tells a site's counts apart by what the channel looked like when each was taught."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi_agent.estimating.meta.tuning import Tuning
from csi_agent.native import lib


def features_of(shape: np.ndarray) -> np.ndarray:
    return shape[..., lib.PROFILE_AMPLITUDE :, :].reshape(*shape.shape[:-3], -1)


def pooled_covariance(
    classes: Sequence[np.ndarray], tuning: Tuning
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each class's mean, each feature's deviation within classes, and their shrunk correlation."""
    centres = np.array([seconds.mean(0) for seconds in classes])
    within = np.vstack([x - centre for x, centre in zip(classes, centres, strict=True)])
    spare = len(within) - len(classes)
    deviation = np.sqrt(np.square(within).sum(0) / spare) + 1e-4
    within /= deviation
    trust = (1 - tuning.shrinkage) * spare / (tuning.prior_s + spare)
    correlation = trust / spare * (within.T @ within) + (1 - trust) * np.eye(len(deviation))
    return centres, deviation, correlation


class Fingerprint(NamedTuple):
    """A linear view of one receiver's features in which a second's noise has variance 1."""

    lessons: np.ndarray  # [lesson, feature]: the mean of each
    deviation: np.ndarray  # [feature]: from second to second
    projection: np.ndarray  # [feature, dimension]
    variance: np.ndarray  # [dimension]: from one visit to the next

    @classmethod
    def fit(cls, lessons: Sequence[np.ndarray], trend: np.ndarray, tuning: Tuning) -> "Fingerprint":
        """Linear discriminant analysis of each lesson's [second, feature].

        `trend` [lesson, term] spans how the lessons ought to differ. Whatever else differs
        between them (an antenna knocked, a door left open) may differ again on a later visit,
        and so counts for little. Without this, a site recognises recordings and not crowds.
        """
        centres, deviation, correlation = pooled_covariance(lessons, tuning)
        apart = (centres - centres.mean(0, dtype=float)) / deviation
        directions = np.linalg.solve(correlation * tuning.shape_correlated_s, apart.T)
        sizes, mixes = np.linalg.eigh(apart @ directions)
        # The lessons are centred, so the first of these directions is empty.
        projection = directions @ (mixes[:, 1:] / np.sqrt(np.maximum(sizes[1:], 1e-6)))

        means = apart @ projection
        unexplained = means - trend @ np.linalg.lstsq(trend, means, rcond=None)[0]
        again = tuning.unexplained * unexplained.T @ unexplained
        variance, turn = np.linalg.eigh(again / len(means))
        fitted = (
            centres,
            deviation,
            projection @ turn / deviation[:, None],
            variance + 1,  # Any visit differs by as much as a second does.
        )
        return cls(*(array.astype(np.float32) for array in fitted))


class Drift:
    """The mean of what the lessons fail to explain in busy seconds, and how far it is trusted.

    The empty room's own drift is no guide: across real days, a crowd's fingerprint moves far less.
    """

    def __init__(self, fingerprint: Fingerprint, tuning: Tuning) -> None:
        self._fingerprint, self._tuning = fingerprint, tuning
        self._reach = np.square(fingerprint.projection * fingerprint.deviation[:, None]).sum(0)
        self.take(np.zeros_like(fingerprint.deviation), 0)

    def learn(self, features: np.ndarray, chances: np.ndarray) -> None:
        """From some seconds' features [second, feature] and chances [second, lesson]."""
        seconds = float(chances.sum())
        expected = chances.sum(0) @ self._fingerprint.lessons + seconds * self.offset
        seconds += self.seconds
        step = (chances.sum(1) @ features - expected) / min(seconds + 1e-3, self._tuning.drift_s)
        self.take(self.offset + step, seconds)

    def take(self, offset: np.ndarray, seconds: float) -> None:
        """Go on from an offset that was seen over so many seconds."""
        self.offset, self.seconds = offset, seconds
        scaled = offset / self._fingerprint.deviation
        power = float(scaled @ scaled) / len(scaled)
        visits = (seconds + 1) / lib.RUN_LONGEST_S
        belief = power**2 / (power**2 + visits**-2)  # One visit alone may lie this far out.
        self.shift = belief * offset @ self._fingerprint.projection  # [dimension]
        self.power = belief * power  # of each feature, in its deviations squared
        self.doubt = self.power / (1 + visits) * self._reach  # the variance of `shift`
