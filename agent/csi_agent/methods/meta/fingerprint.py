"""Tells a site's lessons apart by what the channel looked like in each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

T = dict(shrink=0.2, sh0=40.0, alike=5.0, floor=0.4, moved=1.5)


def pooled_covariance(
    classes: Sequence[np.ndarray], shrinkage: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each class's mean, each feature's deviation within classes, and their shrunk correlation."""
    centres = np.array([seconds.mean(0) for seconds in classes])
    within = np.vstack([x - centre for x, centre in zip(classes, centres, strict=True)])
    spare = len(within) - len(classes)
    deviation = np.sqrt(np.square(within).sum(0) / spare) + 1e-4
    within /= deviation
    trust = (1 - shrinkage) * spare / (T["sh0"] + spare)
    correlation = trust / spare * (within.T @ within) + (1 - trust) * np.eye(len(deviation))
    return centres, deviation, correlation


class Fingerprint(NamedTuple):
    """A linear view of one receiver's features in which a second's noise has variance 1."""

    lessons: np.ndarray  # [lesson, feature]: the mean of each
    deviation: np.ndarray  # [feature]: from second to second
    projection: np.ndarray  # [feature, dimension]
    variance: np.ndarray  # [dimension]: from one visit to the next

    @property
    def means(self) -> np.ndarray:
        return self.lessons @ self.projection

    @classmethod
    def fit(cls, lessons: Sequence[np.ndarray], trend: np.ndarray | None = None) -> "Fingerprint":
        """Linear discriminant analysis of each lesson's [second, feature].

        `trend` [lesson, term] spans how the lessons ought to differ. Whatever else differs
        between them (an antenna knocked, a door left open) may differ again on a later visit.
        """
        centres, deviation, covariance = pooled_covariance(lessons, T["shrink"])
        apart = (centres - centres.mean(0, dtype=float)) / deviation
        directions = np.linalg.solve(covariance * T["alike"], apart.T)
        sizes, mixes = np.linalg.eigh(apart @ directions)
        # The lessons are centred, so the first of these directions is empty.
        projection = directions @ (mixes[:, 1:] / np.sqrt(np.maximum(sizes[1:], 1e-6)))

        means = apart @ projection
        visit = T["floor"] * np.eye(means.shape[1])
        if trend is not None:
            unexplained = means - trend @ np.linalg.lstsq(trend, means, rcond=None)[0]
            visit += T["moved"] * unexplained.T @ unexplained / len(lessons)
        variance, turn = np.linalg.eigh(visit)
        projection = projection @ turn / deviation[:, None]
        return cls(*(x.astype(np.float32) for x in (centres, deviation, projection, variance)))
