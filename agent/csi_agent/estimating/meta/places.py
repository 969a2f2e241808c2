"""What each taught place, a zone or a position, looks like to one receiver."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi_agent.estimating.meta.crowds import Heard
from csi_agent.estimating.meta.fingerprint import pooled_covariance
from csi_agent.estimating.meta.inputs import FOLLOWED
from csi_agent.estimating.meta.tuning import Tuning
from csi_agent.native import lib

OWN_DIRECTIONS = 12


class Classes(NamedTuple):
    """Cauchy, with a shared covariance widened along each class's own main directions."""

    whitening: np.ndarray  # [feature, feature]
    means: np.ndarray  # [class, feature], whitened
    directions: np.ndarray  # [class, direction, feature]: scaled to the distance that they forgive
    volumes: np.ndarray  # [class]: half the log determinant

    @classmethod
    def fit(cls, classes: Sequence[np.ndarray], own_share: float, tuning: Tuning) -> "Classes":
        """From each class's [second, feature]."""
        centres, deviation, covariance = pooled_covariance(classes, tuning)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T / deviation[:, None]
        whitening = whitening.astype(np.float32)
        directions = np.zeros((len(classes), OWN_DIRECTIONS * (own_share > 0), len(deviation)))
        volumes = np.zeros(len(classes))
        for index, seconds in enumerate(classes if own_share else ()):
            varied = (seconds - centres[index]) @ whitening * (own_share / len(seconds)) ** 0.5
            wider, main = _main_directions(varied)
            directions[index, : len(wider)] = main / np.sqrt(1 + wider)[:, None]
            volumes[index] = np.log1p(wider).sum() / 2
        fitted = whitening, centres @ whitening, directions, volumes
        return cls(*(array.astype(np.float32) for array in fitted))

    def likelihoods(self, features: np.ndarray, blends: np.ndarray) -> tuple[np.ndarray, float]:
        """The log likelihood of each class, then of each blend [blend, class] of their means.

        Also the nearest one's squared distance for each feature, which is near 1 on the day.
        """
        apart = features @ self.whitening - self.means
        forgiven = np.square(self.directions @ apart[..., None]).sum((1, 2))
        distances, volumes = np.square(apart).sum(1) - forgiven, self.volumes
        if len(blends):  # Their weights add up to 1, so differences blend as the means do.
            blended = ((blends @ (apart @ apart.T)) * blends).sum(1)
            # Blending averages the lessons' own oddities away, which must not pass for a match.
            oddity = distances.min() / 2 * np.maximum(1 - np.square(blends).sum(1), 0)
            distances = np.r_[distances, blended + oddity]
            volumes = np.r_[volumes, np.full(len(blends), volumes.mean())]
        logs = np.log1p(np.maximum(distances, 0))
        return -(len(features) + 1) / 2 * logs - volumes, distances.min() / len(features)


def _main_directions(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The largest squared singular values, and their directions scaled by the plain ones."""
    if len(rows) > rows.shape[1]:  # The same directions, from fewer rows.
        rows = np.linalg.qr(rows)[1]
    powers, mixes = np.linalg.eigh(rows @ rows.T)
    return np.maximum(powers[-OWN_DIRECTIONS:], 0), mixes[:, -OWN_DIRECTIONS:].T @ rows


class Places(NamedTuple):
    look: Classes  # of the channel's shape
    variation: Classes  # of how that changes from second to second, which drift leaves alone
    powers: np.ndarray  # [place]: the log of the mean `power_of`


def look_of(shape: np.ndarray) -> np.ndarray:
    # The phase between antennas varies too much from one visit to a place to the next.
    return shape[..., : lib.PROFILE_CROSS_REAL, :]


def variation_of(shape: np.ndarray, last: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    change = np.log(np.square(look_of(shape) - look_of(last)).mean(-1) + 1e-8)
    return np.concatenate([change.reshape(*change.shape[:-2], -1), embeddings[..., :1]], -1)


def power_of(motion: np.ndarray) -> np.ndarray:
    """How far the amplitude moves. Its mean is ruled by the moments when somebody is closest."""
    return np.exp(motion[..., FOLLOWED["level"]].clip(-20, 1))


def fit_places(places: Sequence[Sequence[Heard]], tuning: Tuning) -> Places:
    """From each place's visits."""
    looks, variations = [], []
    for visits in places:
        looks.append(np.vstack([look_of(x.shape).reshape(len(x.shape), -1) for x in visits]))
        varied = [variation_of(x.shape[1:], x.shape[:-1], x.embeddings[1:]) for x in visits]
        variations.append(np.vstack(varied))
    powers = np.log([np.mean([power_of(x.motion).mean() for x in visits]) for visits in places])
    return Places(
        Classes.fit(looks, tuning.own_spread, tuning), Classes.fit(variations, 0, tuning), powers
    )
