"""Which of the taught zones, or positions, the room looks like now."""

from collections import deque
from collections.abc import Mapping, Sequence
from itertools import combinations
from math import log
from typing import Any

import numpy as np

from csi_agent.common.label import Position
from csi_agent.estimating.meta.crowds import Heard
from csi_agent.estimating.meta.places import Classes, Places, look_of, power_of, variation_of
from csi_agent.estimating.meta.tuning import Tuning

MOST_SPOTS = 40  # beyond which only taught pairs are offered
Spots = tuple[Position, ...]


class Locator:
    """A hidden Markov model over the taught places and, for two people, new pairs of them."""

    def __init__(self, names: Sequence[Any], places: Mapping[str, Places], tuning: Tuning) -> None:
        self._names, self._places, self._tuning = list(names), places, tuning
        self._blends = np.empty((0, len(names)))
        if not isinstance(names[-1], str):
            pairs, self._blends = untaught_pairs([spots or () for spots in names])
            self._names += pairs
        self._first = int(names[0] is None)  # the empty room is never the answer
        self.forget()

    def forget(self) -> None:
        self._last: dict[str, np.ndarray] = {}
        self._powers: dict[str, deque[float]] = {}
        self._chances = np.full(len(self._names), 1 / len(self._names))
        self._answer = self._first

    def step(self, heard: Mapping[str, Heard]) -> Any:
        """The place, after one more second."""
        tuning, evidence = self._tuning, np.zeros_like(self._chances)
        # The more links, the more of a place's look outlasts the day, and the less power matters.
        links = sum(len(now.shape) for now in heard.values())
        for name in filter(self._places.__contains__, heard):
            known, now = self._places[name], heard[name]
            evidence += self._judge(known.look, look_of(now.shape).ravel(), links)
            if name in self._last:
                varied = variation_of(now.shape, self._last[name], now.embeddings)
                evidence += self._judge(known.variation, varied, links)
            self._last[name] = now.shape
            powers = self._powers.setdefault(name, deque(maxlen=int(tuning.settling_s)))
            powers.append(float(power_of(now.motion)))
            apart = log(sum(powers) / len(powers)) - known.powers
            evidence[: len(apart)] -= tuning.power_weight / links * np.log1p(apart**2)
        chances = (1 - tuning.change_chance) * self._chances + tuning.change_chance / len(evidence)
        chances *= np.exp((evidence - evidence.max()) / tuning.shape_correlated_s)
        self._chances = chances / chances.sum()
        best = self._first + int(chances[self._first :].argmax())
        if self._chances[best] - self._chances[self._answer] > tuning.steadiness:
            self._answer = best
        return self._names[self._answer]

    def _judge(self, classes: Classes, features: np.ndarray, links: int) -> np.ndarray:
        scores, distance = classes.likelihoods(features, self._blends)
        # When all of them are far, which is nearest says more about the day than about the place.
        trust = 1 / (1 + (distance / links) ** 2)
        return trust * (scores - scores.max())


def untaught_pairs(taught: Sequence[Spots]) -> tuple[list[Spots], np.ndarray]:
    """The pairs, and the weights [pair, lesson] that give each one's features.

    To a first approximation each body adds its own change to the channel.
    """
    spots = sorted({spot for lesson in taught for spot in lesson})
    wanted = any(len(lesson) == 2 for lesson in taught) and len(spots) <= MOST_SPOTS
    pairs: list[Spots] = [p for p in combinations(spots, 2) if wanted and p not in taught]

    def occupancy(lessons: Sequence[Spots]) -> np.ndarray:
        rows = [[spot in lesson for spot in spots] for lesson in lessons]
        return np.array(rows, float).reshape(-1, len(spots))

    known, asked = occupancy(taught), occupancy(pairs)
    usual = known.mean(0)
    known -= usual
    ridge = np.linalg.solve(known.T @ known + 0.3 * np.eye(len(spots)), known.T)
    return pairs, ((asked - usual) @ ridge + 1 / len(taught)).astype(np.float32)
