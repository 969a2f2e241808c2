"""A filter over three states: the room is empty, somebody walks, or everybody keeps still.

It is a Markov chain whose chances come from the network, anew for each second. The network was
trained through it, so how long each state lasts is learned, and depends on the evidence.
"""

from collections.abc import Sequence
from math import exp, log
from types import ModuleType
from typing import Any

import numpy as np

from csi_agent.estimating.meta import network
from csi_agent.estimating.meta.tuning import Tuning

EMPTY, WALKING, STILL = range(3)  # what the states come to
KINDS = np.eye(3)[[EMPTY, EMPTY, WALKING, STILL, STILL]]  # [state, kind]
BLOCK_S = 16  # The baseline follows the room a block at a time.
SURE = 0.9


def pooled(xp: ModuleType, links: Any, pooling: Any) -> Any:
    """One row of evidence from [..., link, output], in NumPy or torch (`xp`).

    The link that most feels somebody leads, since others may not reach. But the best of many is
    high by chance too, so `pooling` holds learned weights for their mean and for their number.
    """
    most = xp.amax(links, -2)
    return most + pooling[0] * (links.mean(-2) - most) + pooling[1] * log(links.shape[-2])


class Presence:
    """The belief, and the verdict that follows it without flickering."""

    def __init__(self, model: network.Network, tuning: Tuning) -> None:
        self._start, self._pooling, self._tuning = model.start, model.pooling, tuning
        self._odds = np.ones((len(network.STATES),) * 2)  # [next state, state]; EMPTY's stay 1
        self._believe(model.start)
        self.occupied = False
        self._lifeless_s = 0.0  # since the last sign of life
        self._firm_s = 0.0  # for which the verdict stands, unless somebody walks

    @property
    def confidence(self) -> float:
        """That `occupied` is right."""
        return max(abs(self.occupied - self.belief[EMPTY]), 0.5)

    @property
    def moving(self) -> bool:
        empty, walking, still = self.belief
        return empty < 0.5 and walking > still

    @property
    def basis(self) -> str:
        """Why it is occupied."""
        return "moving" if self.moving else "held" if self._lifeless_s else "breathing"

    def step(self, links: Sequence[np.ndarray], hold_s: float) -> None:
        """Take each link's evidence."""
        evidence = pooled(np, np.array(links), self._pooling) if links[1:] else links[0]
        odds = self._odds
        np.exp(evidence[network.ODDS], out=odds[1:].ravel())
        self._believe(odds.dot(self._chances / odds[0].dot(odds)))
        alive = self.moving or evidence[network.LIFE] > 0
        self._lifeless_s = 0 if alive else self._lifeless_s + 1
        self._decide(hold_s)

    def skip(self, seconds: float, hold_s: float) -> None:
        """A gap in the signal. The longer it was, the more people may have come and gone unseen."""
        kept = exp(-seconds / (hold_s + 1))
        self._believe(kept * self._chances + (1 - kept) * self._start)
        self.occupied &= seconds < hold_s
        self._lifeless_s *= kept
        # A sitter shows again only once the spectrum has filled.
        self._firm_s = max(self._firm_s - seconds, 2 * BLOCK_S * self.occupied)

    def tell(self, occupied: bool, hold_s: float) -> None:
        """That nobody is there stands until the baseline has taken in whatever stirs the room."""
        self.occupied = occupied
        self._believe(np.eye(len(network.STATES))[network.STILL if occupied else network.EMPTY])
        self._lifeless_s, self._firm_s = 0, hold_s if occupied else 4 * BLOCK_S

    def save(self) -> np.ndarray:
        return np.array([*self._chances, self.occupied, self._lifeless_s, self._firm_s])

    def restore(self, saved: np.ndarray) -> None:
        *chances, occupied, self._lifeless_s, self._firm_s = saved.tolist()
        self._believe(np.array(chances))
        self.occupied = bool(occupied)

    def _believe(self, chances: np.ndarray) -> None:
        self._chances = chances  # of each state
        self.belief: list[float] = chances.dot(KINDS).tolist()  # and of each kind

    def _decide(self, hold_s: float) -> None:
        self._firm_s -= 1
        # Walkers pass a wide margin at once. Those who have just sat down are slow to show.
        margin = self._tuning.hysteresis
        if self.occupied:
            margin *= -2 if self._firm_s > -BLOCK_S else -0.5
        somebody = 1 - self.belief[EMPTY] > 0.5 + margin
        if somebody and self.moving:
            self.occupied, self._firm_s = True, self._tuning.pause_s
        elif self._lifeless_s > hold_s:  # A changed channel may be a sitter, or only a chair.
            self.occupied = False
        elif self._firm_s < 0:
            self.occupied = somebody
