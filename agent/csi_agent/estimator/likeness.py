"""How like each of several classes a vector is: heavy-tailed, with a spread for each class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi_agent.estimator.fingerprint import pooled_covariance

SHRINKAGE = 0.15
OWN_DIRECTIONS = 12
FREEDOM = 8  # degrees of it


class Likeness(NamedTuple):
    """Student's t, with a shared covariance widened along each class's own main directions."""

    whitening: np.ndarray  # [feature, feature]
    means: np.ndarray  # [class, feature], whitened
    directions: np.ndarray  # [class, direction, feature]: scaled to the distance that they forgive
    volumes: np.ndarray  # [class]: half the log determinant

    @classmethod
    def fit(cls, classes: Sequence[np.ndarray], own_share: float) -> "Likeness":
        """From each class's [second, feature]."""
        centres, deviation, covariance = pooled_covariance(classes, SHRINKAGE)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T / deviation[:, None]
        directions = np.zeros((len(classes), OWN_DIRECTIONS, len(deviation)))
        volumes = np.zeros(len(classes))
        for index, (seconds, centre) in enumerate(zip(classes, centres, strict=True)):
            varied = (seconds - centre) @ whitening / np.sqrt(len(seconds))
            _, sizes, main = np.linalg.svd(varied, full_matrices=False)
            wider = own_share * sizes[:OWN_DIRECTIONS] ** 2
            directions[index, : len(wider)] = (
                main[: len(wider)] * np.sqrt(wider / (1 + wider))[:, None]
            )
            volumes[index] = np.log1p(wider).sum() / 2
        fitted = whitening, centres @ whitening, directions, volumes
        return cls(*(array.astype(np.float32) for array in fitted))

    def of(self, features: np.ndarray, blends: np.ndarray) -> np.ndarray:
        """The log likelihood of each class, then of each blend [blend, class] of their means."""
        apart = features @ self.whitening - self.means
        forgiven = np.square(self.directions @ apart[..., None]).sum((1, 2))
        distances, volumes = np.square(apart).sum(1) - forgiven, self.volumes
        if len(blends):  # Their weights add up to 1, so differences blend as the means do.
            blended = ((blends @ (apart @ apart.T)) * blends).sum(1)
            # Blending averages the lessons' own oddities away, which must not pass for a match.
            oddity = distances.min() / 2 * np.maximum(1 - np.square(blends).sum(1), 0)
            distances = np.r_[distances, blended + oddity]
            volumes = np.r_[volumes, np.full(len(blends), volumes.mean())]
        return -(len(features) + FREEDOM) / 2 * np.log(FREEDOM + np.maximum(distances, 0)) - volumes
