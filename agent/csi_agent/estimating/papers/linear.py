"""Output layers in closed form, so that a device can fit them with NumPy alone.

Each is one matrix [feature + 1, output] whose last row is the bias.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

SHRINKAGE = 1e-3  # of the mean variance, added to each feature's
ORDER_ROUNDS = 10


def apply(layer: Any, x: Any) -> Any:
    """For NumPy and torch alike."""
    return x @ layer[..., :-1, :] + layer[..., -1:, :]


def discriminant(classes: Sequence[np.ndarray]) -> np.ndarray:
    """The log-likelihood of each class [row, feature], as Gaussians of one covariance."""
    means = np.stack([rows.mean(0, dtype=float) for rows in classes])
    centre = means.mean(0)
    scatter = np.concatenate([rows - mean for rows, mean in zip(classes, means, strict=True)])
    weights = _solve(scatter, (means - centre).T)
    return np.vstack([weights, -np.einsum("cf,fc->c", (means + centre) / 2, weights)])


def locator(classes: Sequence[np.ndarray], spots: np.ndarray) -> np.ndarray:
    """Ridge regression to `spots` [class, person, xy], whichever order the people were named in."""
    x = np.concatenate(classes, dtype=float)
    centre = x.mean(0)
    means = np.stack([rows.mean(0) for rows in classes]) - centre
    shares = np.array([len(rows) for rows in classes]) / len(x)
    solver = _solve(x - centre, means.T * shares)
    targets = _ordered(spots, means @ solver + shares).reshape(len(spots), -1)
    weights = solver @ targets
    return np.vstack([weights, shares @ targets - centre @ weights])


def _ordered(spots: np.ndarray, influence: np.ndarray) -> np.ndarray:
    """Names each class's people in the order nearer to what the other classes predict for it."""
    spots = np.array([sorted(people) for people in spots.tolist()], float)
    others = influence - np.diag(influence.diagonal())
    for _ in range(ORDER_ROUNDS):
        for people, pull in zip(spots, others, strict=True):
            if np.vdot(np.tensordot(pull, spots, 1), people[::-1] - people) > 0:
                people[:] = people[::-1].copy()
    return spots


def _solve(centred: np.ndarray, right: np.ndarray) -> np.ndarray:
    covariance = centred.T @ centred / len(centred)
    ridge = SHRINKAGE * covariance.diagonal().mean() + 1e-9
    return np.linalg.solve(covariance + ridge * np.eye(len(covariance)), right)
