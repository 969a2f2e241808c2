"""Which of the taught places, zones or positions, the room looks like now."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from csi_agent.methods.meta.encoder import Encoded
from csi_agent.methods.meta.likeness import Likeness
from csi_agent.native import lib

T = dict(span=0.35, own=0.2, wr=1.0, wn=6, clip=15, alike=4, change=0.005, stick=2.0)


class Places(NamedTuple):
    """What each place looks like to one receiver, and how much the channel changes there."""

    look: Likeness
    unrest: Likeness


class Recent:
    """Turns one receiver's seconds into the two vectors that `Places` judges."""

    def __init__(self) -> None:
        self._look: np.ndarray | None = None
        self._unrest: np.ndarray | None = None

    def push(self, now: Encoded) -> tuple[np.ndarray, np.ndarray | None]:
        last, self._look = self._look, now.shape[:, : lib.PROFILE_BEND_REAL]
        if last is None:
            return self._look.ravel(), None
        change = np.log(np.square(self._look - last).mean(2) + 1e-8)
        unrest = np.concatenate([change.ravel(), now.embedding])
        if self._unrest is not None:
            unrest = self._unrest + T["span"] * (unrest - self._unrest)
        self._unrest = unrest
        return self._look.ravel(), unrest


def fit(places: Sequence[Sequence[Encoded]]) -> Places:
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
    return Places(Likeness.fit(looks, T["own"]), Likeness.fit(unrests, 0))


class Placer:
    """A hidden Markov model over the taught places, and any blends of them."""

    def __init__(self, places: Mapping[str, Places], blends: np.ndarray) -> None:
        self._places, self._blends = places, blends
        self.forget()

    def forget(self) -> None:
        self._recent = {name: Recent() for name in self._places}
        self.chances = np.full(sum(self._blends.shape), 1 / sum(self._blends.shape))
        self._answer = 0

    def step(self, heard: Mapping[str, Encoded]) -> None:
        evidence = np.zeros_like(self.chances)
        for name in filter(self._places.__contains__, heard):
            places, now = self._places[name], heard[name]
            look, unrest = self._recent[name].push(now)
            trust = 1 / (1 + T["wn"] * np.exp(-now.log_packets))  # few packets, noisy second
            evidence += trust * self._judge(places.look, look)
            if unrest is not None:
                evidence += T["wr"] * self._judge(places.unrest, unrest)
        chances = (1 - T["change"]) * self.chances + T["change"] / len(evidence)
        chances *= np.exp((evidence - evidence.max()) / T["alike"])
        self.chances = chances / chances.sum()

    def best(self, first: int) -> int:
        """The likeliest place from `first` on, kept until another is clearly likelier."""
        best = first + int(self.chances[first:].argmax())
        if self._answer < first or self.chances[best] > T["stick"] * self.chances[self._answer]:
            self._answer = best
        return self._answer

    def _judge(self, likeness: Likeness, features: np.ndarray) -> np.ndarray:
        scores = likeness.of(features, self._blends)
        return np.maximum(scores - scores.max(), -T["clip"])  # One odd second decides nothing.
