"""What one receiver sees in an empty room."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi_agent.estimator.encoder import Encoded
from csi_agent.native import lib

OVER_EMPTY = 0.7  # in `stir`, the log share of the channel's power that changes each second
LEAST_LOGIT = 2.0
# The least `distance` that is taken for a change. One antenna has only its bend to go by.
LEAST_DISTANCE, LEAST_DISTANCE_ALONE = 0.015, 3e-5
ANOTHER_ROOM = 0.25


def distance(shape: np.ndarray, other: np.ndarray) -> float:
    """How far the echoes differ, in the profiles that a radio's gain and filters leave alone."""
    return size(shape - other)


def size(change: np.ndarray) -> float:
    echoes = change[:, lib.PROFILE_CROSS_REAL - lib.PROFILES :]
    return float(np.vdot(echoes, echoes)) / len(echoes)


def has_several_antennas(shape: np.ndarray) -> bool:
    return bool(shape[:, lib.PROFILE_CROSS_REAL].any())


class Quiet(NamedTuple):
    most_stir: float
    most_logit: float
    # The rest are known only once the empty room has been taught.
    usual_stir: float = -np.inf
    tolerance: float = np.inf  # the `distance` that the shape wanders by itself
    shape: np.ndarray | None = None


def fit_quiet(empty: Encoded | None, occupied: Sequence[Encoded]) -> Quiet:
    if empty is None:
        # Behind a wall, people barely stir the channel. Empty must then be quieter than they are.
        quietest = [np.quantile(lesson.stir[:, 0], 0.05) for lesson in occupied]
        return Quiet(float(min(quietest, default=np.inf)) - OVER_EMPTY, LEAST_LOGIT)
    shape = empty.shape.mean(0)
    spells = np.array_split(empty.shape, max(2, len(empty.shape) // 4))
    wander = max(distance(spell.mean(0), shape) for spell in spells)
    least = LEAST_DISTANCE if has_several_antennas(shape) else LEAST_DISTANCE_ALONE
    usual, most = np.quantile(empty.stir[:, 0], [0.5, 0.95]).tolist()
    logit = max(float(np.quantile(empty.presence, 0.95)) + 3, LEAST_LOGIT)
    return Quiet(most + OVER_EMPTY, logit, usual, max(4 * wander, least), shape)
