"""Tells a site's counts apart by what the channel looked like when each was taught."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

SHRINKAGE = 0.3
SECONDS_FOR_COVARIANCE = 40  # With fewer, correlations between features are mostly chance.
SECONDS_ALIKE = 5  # The channel's shape wanders slowly, so five seconds are worth about one.
LEAST_VISIT_VARIANCE = 1.0
UNEXPLAINED_AGAIN = 1.5


def pooled_covariance(
    classes: Sequence[np.ndarray], shrinkage: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each class's mean, each feature's deviation within classes, and their shrunk correlation."""
    centres = np.array([seconds.mean(0) for seconds in classes])
    within = np.vstack([x - centre for x, centre in zip(classes, centres, strict=True)])
    spare = len(within) - len(classes)
    deviation = np.sqrt(np.square(within).sum(0) / spare) + 1e-4
    within /= deviation
    trust = (1 - shrinkage) * spare / (SECONDS_FOR_COVARIANCE + spare)
    correlation = trust / spare * (within.T @ within) + (1 - trust) * np.eye(len(deviation))
    return centres, deviation, correlation


class Fingerprint(NamedTuple):
    """A linear view of one receiver's features in which a second's noise has variance 1."""

    lessons: np.ndarray  # [lesson, feature]: the mean of each
    deviation: np.ndarray  # [feature]: from second to second
    projection: np.ndarray  # [feature, dimension]
    variance: np.ndarray  # [dimension]: from one visit to the next

    @classmethod
    def fit(cls, lessons: Sequence[np.ndarray], trend: np.ndarray) -> "Fingerprint":
        """Linear discriminant analysis of each lesson's [second, feature].

        `trend` [lesson, term] spans how the lessons ought to differ. Whatever else differs
        between them (an antenna knocked, a door left open) may differ again on a later visit,
        and so counts for little. Without this, a site recognises recordings and not crowds.
        """
        centres, deviation, correlation = pooled_covariance(lessons, SHRINKAGE)
        apart = (centres - centres.mean(0, dtype=float)) / deviation
        directions = np.linalg.solve(correlation * SECONDS_ALIKE, apart.T)
        sizes, mixes = np.linalg.eigh(apart @ directions)
        # The lessons are centred, so the first of these directions is empty.
        projection = directions @ (mixes[:, 1:] / np.sqrt(np.maximum(sizes[1:], 1e-6)))

        means = apart @ projection
        unexplained = means - trend @ np.linalg.lstsq(trend, means, rcond=None)[0]
        variance, turn = np.linalg.eigh(
            UNEXPLAINED_AGAIN * unexplained.T @ unexplained / len(means)
        )
        fitted = (
            centres,
            deviation,
            projection @ turn / deviation[:, None],
            variance + LEAST_VISIT_VARIANCE,
        )
        return cls(*(array.astype(np.float32) for array in fitted))
