"""The verdict on a room: it follows its links' beliefs without flickering, and obeys the hold."""

from collections.abc import Sequence
from math import exp

import numpy as np

from csi_agent.estimating.meta.belief import EMPTY, Belief, joined
from csi_agent.estimating.meta.inputs import BLOCK_S
from csi_agent.estimating.meta.tuning import Tuning


class Presence:
    belief: list[float]  # the chance of each kind of state, from the first step on

    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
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

    def step(self, beliefs: Sequence[Belief], hold_s: float) -> None:
        self.belief = joined(beliefs)
        alive = self.moving or any(belief.is_alive for belief in beliefs)
        self._lifeless_s = 0 if alive else self._lifeless_s + 1
        self._decide(hold_s)

    def skip(self, beliefs: Sequence[Belief], seconds: float, hold_s: float) -> None:
        """A gap in the signal. The longer it was, the more people may have come and gone unseen."""
        kept = exp(-seconds / (hold_s + 1))
        for belief in beliefs:
            belief.fade(kept)
        self.occupied &= seconds < hold_s
        self._lifeless_s *= kept
        # A sitter shows again only once the spectrum has filled.
        self._firm_s = max(self._firm_s - seconds, 2 * BLOCK_S * self.occupied)

    def tell(self, beliefs: Sequence[Belief], occupied: bool, hold_s: float) -> None:
        """That nobody is there stands until the baseline has taken in whatever stirs the room."""
        for belief in beliefs:
            belief.tell(occupied)
        self.occupied = occupied
        self._lifeless_s, self._firm_s = 0, hold_s if occupied else 4 * BLOCK_S

    def save(self) -> np.ndarray:
        return np.array([self.occupied, self._lifeless_s, self._firm_s])

    def restore(self, saved: np.ndarray) -> None:
        occupied, self._lifeless_s, self._firm_s = saved.tolist()
        self.occupied = bool(occupied)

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
