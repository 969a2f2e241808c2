"""Which of the taught zones, or positions, the room looks like now."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from csi_agent.estimator.encoder import Encoded
from csi_agent.estimator.head import View, places
from csi_agent.estimator.likeness import Likeness
from csi_agent.estimator.pairs import untaught_pairs
from csi_agent.estimator.places import Places, Recent
from csi_agent.label import Label

MOVE_CHANCE = 0.005  # each second
SECONDS_ALIKE = 4
MOST_EVIDENCE = 25  # from one receiver's second, so that one odd second decides nothing
UNREST_WEIGHT = 0.7
PACKETS_FOR_HALF_TRUST = 6
STEADINESS = 2  # Another place must be this much likelier to become the answer.


class Locator:
    """A hidden Markov model over the taught places and, for two people, new pairs of them."""

    def __init__(self, labels: Sequence[Label], views: Mapping[str, View], task: str) -> None:
        taught = places(labels, task)
        self._names: list[Any] = list(taught)
        self._first = int(None in taught)  # the empty room is never the answer
        self._still = [
            index
            for index, (place, shown_by) in enumerate(taught.items())
            if None in taught and place and all(v.still[shown_by].all() for v in views.values())
        ]
        self._blends = np.empty((0, len(taught)))
        if task == "positions":
            pairs, self._blends = untaught_pairs([spots or () for spots in self._names])
            self._names += pairs
        self._places: dict[str, Places] = {
            name: getattr(view, task) for name, view in views.items() if getattr(view, task)
        }
        self.forget()

    def forget(self) -> None:
        self._recent = {name: Recent() for name in self._places}
        self._chances = np.full(len(self._names), 1 / len(self._names))
        self._answer = self._first

    def step(self, heard: Mapping[str, Encoded]) -> None:
        evidence = np.zeros_like(self._chances)
        for name in filter(self._places.__contains__, heard):
            known, now = self._places[name], heard[name]
            look, unrest = self._recent[name].push(now)
            trust = 1 / (1 + PACKETS_FOR_HALF_TRUST * np.exp(-now.log_packets))
            evidence += trust * self._judge(known.look, look)
            if unrest is not None:
                evidence += UNREST_WEIGHT * self._judge(known.unrest, unrest)
        chances = (1 - MOVE_CHANCE) * self._chances + MOVE_CHANCE / len(evidence)
        chances *= np.exp((evidence - evidence.max()) / SECONDS_ALIKE)
        self._chances = chances / chances.sum()

    def place(self) -> Any:
        best = self._first + int(self._chances[self._first :].argmax())
        if self._chances[best] > STEADINESS * self._chances[self._answer]:
            self._answer = best
        return self._names[self._answer]

    def chance_of_someone_still(self) -> float:
        """That the room looks like a place where the person taught did not stir the channel."""
        return float(self._chances[self._still].sum())

    def _judge(self, likeness: Likeness, features: np.ndarray) -> np.ndarray:
        scores = likeness.of(features, self._blends)
        return np.maximum(scores - scores.max(), -MOST_EVIDENCE)
