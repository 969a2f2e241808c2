"""What each taught place, a zone or a position, looks like to one receiver."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi_agent.estimator.encoder import Encoded
from csi_agent.estimator.likeness import Likeness
from csi_agent.native import lib

UNREST_FOLLOWS = 0.35  # of the way to each new second
OWN_SPREAD = 0.2  # how far a place's own spread widens the shared one


class Places(NamedTuple):
    look: Likeness  # of the channel's shape
    unrest: Likeness  # of how much that changes from second to second, which drift leaves alone


class Recent:
    """Turns one receiver's seconds into the two vectors that `Places` judges."""

    def __init__(self) -> None:
        self._look: np.ndarray | None = None
        self._unrest: np.ndarray | None = None

    def push(self, now: Encoded) -> tuple[np.ndarray, np.ndarray | None]:
        # The phase between antennas varies too much from one visit to a place to the next.
        last, self._look = self._look, now.shape[:, : lib.PROFILE_CROSS_REAL]
        if last is None:
            return self._look.ravel(), None
        change = np.log(np.square(self._look - last).mean(2) + 1e-8)
        unrest = np.concatenate([change.ravel(), now.embedding])
        if self._unrest is not None:
            unrest = self._unrest + UNREST_FOLLOWS * (unrest - self._unrest)
        self._unrest = unrest
        return self._look.ravel(), unrest


def fit_places(places: Sequence[Sequence[Encoded]]) -> Places:
    """From each place's lessons."""
    looks, unrests = [], []
    for lessons in places:
        pushed = [
            recent.push(Encoded(*second))
            for lesson in lessons
            for recent in [Recent()]
            for second in zip(*lesson, strict=True)
        ]
        looks.append(np.array([look for look, _ in pushed]))
        unrests.append(np.array([unrest for _, unrest in pushed if unrest is not None]))
    return Places(Likeness.fit(looks, OWN_SPREAD), Likeness.fit(unrests, 0))
