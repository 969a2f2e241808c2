"""What one link believes: that the room is empty, that somebody walks, or that all keep still.

It is a Markov chain whose chances come from the network, anew for each second. It was
trained through it, so how long each state lasts is learned, and depends on the evidence.
"""

from collections.abc import Sequence

import numpy as np

from csi_agent.estimating.meta import neural

EMPTY, WALKING, STILL = range(3)
KINDS = np.eye(3)[[EMPTY, EMPTY, WALKING, STILL, STILL]]  # [state, kind]


class Belief:
    def __init__(self, start: np.ndarray) -> None:
        self._start = self.chances = start  # of each state
        self._odds = np.ones((len(start), len(start)))  # [next state, state]; the first row stays
        self.is_alive = False  # whether the latest second had a sign of life

    def step(self, output: np.ndarray) -> None:
        odds = self._odds
        np.exp(output[neural.ODDS], out=odds[1:].ravel())
        self.chances = odds.dot(self.chances / odds[0].dot(odds))
        self.is_alive = output.item(neural.LIFE) > 0

    def fade(self, kept: float) -> None:
        """Keep this share of it, and take the rest from a cold start."""
        self.chances = kept * self.chances + (1 - kept) * self._start

    def tell(self, occupied: bool) -> None:
        self.chances = np.eye(len(self.chances))[neural.STILL if occupied else neural.EMPTY]


def joined(beliefs: Sequence[Belief]) -> list[float]:
    """The room's chance of each kind of state.

    Each link counts by its odds of somebody. So one that is sure is enough, since others may not
    reach that seat, but one in doubt is outweighed by several that feel nobody.
    """
    if len(beliefs) == 1:
        return beliefs[0].chances.dot(KINDS).tolist()
    links = np.array([belief.chances for belief in beliefs]).dot(KINDS)
    odds = (1.001 - links[:, EMPTY]) / (0.001 + links[:, EMPTY])
    return (odds.dot(links) / odds.sum()).tolist()
