"""How many people are in an occupied room: counted as they walk, and held while they sit."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import inf
from operator import mul
from typing import NamedTuple

import numpy as np

from csi_agent.estimator.changepoint import ChangePoints
from csi_agent.estimator.crowds import Evidence, Heard
from csi_agent.estimator.network import MOST_PEOPLE
from csi_agent.estimator.tuning import Tuning

SAT_S = 10  # any shorter stop is a pause in a walk
STRAGGLING_S = 8
ONE_MORE_OR_LESS = 0.25  # the odds of each, after a walk among people who sit
OPEN_MIND = 0.02  # the chance that who walked in was miscounted altogether


class Count(NamedTuple):
    people: int
    chance: float
    low: int
    high: int


class Tally:
    """What one activity's lessons say of each count."""

    def __init__(self, tuning: Tuning) -> None:
        self._filter = ChangePoints(tuning.change_chance, tuning.regroup_share)
        self._expecting: list[Evidence] = []

    def forget(self) -> None:
        self._filter.forget()
        self._expecting = []

    def step(self, heard: Mapping[Evidence, Heard]) -> np.ndarray:
        if list(heard) != self._expecting:
            self._expecting = list(heard)
            expected = zip(*(evidence.expected() for evidence in heard), strict=True)
            self._filter.expect(*map(np.hstack, expected))
        observed = [part for evidence, now in heard.items() for part in evidence.observe(now)]
        return self._filter.step(np.concatenate(observed))

    def learn(self, chances: np.ndarray) -> None:
        """Follow the fingerprints' drift, given what was made of the last second."""
        if sum(evidence.learn(chances) for evidence in self._expecting):
            self._expecting = []


class Counter:
    def __init__(self, taught: Sequence[int], separation: float, tuning: Tuning) -> None:
        """`separation` is how far the taught counts lie apart, in one second's noise."""
        self._tuning, most = tuning, max(taught, default=0)
        counts = np.arange(1, max(most, MOST_PEOPLE) + 1)
        self._counts = counts.astype(float)
        self._taught = bool(taught)
        beyond = np.maximum(counts - max(most, 1), 0)
        step = 1 / (1 + (beyond > 0) * (most / tuning.volunteers) ** 4)
        # One link's level says little of the count, unless its lessons have shown that it does.
        alone = tuning.rarer + (tuning.rarer_alone - tuning.rarer) / (
            1 + (separation / tuning.separation) ** 4
        )
        self._odds = [step * rarer**beyond for rarer in (alone, tuning.rarer)]
        # Few is the best guess where the signal cannot tell, but no reason to rule many out.
        self._caution = [
            (max(tuning.rarer_in_range / rarer, 1) ** beyond).tolist()
            for rarer in (alone, tuning.rarer)
        ]
        # From the network's logits to those of each count, over the largest that was taught.
        named = np.eye(MOST_PEOPLE)[np.minimum(counts, MOST_PEOPLE) - 1]
        self._over_taught = named - named[max(most, 1) - 1]
        weights = np.where(beyond > 0, tuning.network_weight, tuning.taught_weight)
        self._weights = weights[:, None] * self._over_taught
        more = counts[:, None] - counts
        self._off_by = np.abs(more).astype(float)
        self._errand = np.select([more == 0, np.abs(more) == 1], [1, ONE_MORE_OR_LESS], 0.0)
        self._walkers, self._sitters = Tally(tuning), Tally(tuning)
        self._logits = np.zeros(MOST_PEOPLE)
        self.forget()

    def forget(self) -> None:
        self.held: np.ndarray | None = None  # the chance of each count, from who walked in
        self.pause()

    def hold(self, chances: np.ndarray) -> None:
        """Go on from what an earlier counter held, which may have known other counts."""
        self.held = _normalised(
            np.r_[chances, np.zeros(len(self._counts))][: len(self._counts)] + 1e-9
        )

    def pause(self) -> None:
        self._walkers.forget()
        self._seated: np.ndarray | None = None  # the same when the present walk began
        self._answer: int | None = None
        self._regret = 0.0  # how much nearer other answers have lately been
        self._walked_s = self._sat_s = 0

    def walking(self, heard: Mapping[Evidence, Heard], logits: np.ndarray, links: int) -> Count:
        tuning = self._tuning
        if self._sat_s > SAT_S:
            self._seated, self._walked_s = self._latest, 0
            self._walkers.forget()
        self._walked_s, self._sat_s = self._walked_s + 1, 0
        odds = self._odds[links > 1] * self._network_odds(logits)
        chances = _normalised(odds * self._walkers.step(heard))
        self._walkers.learn(chances)
        if self._seated is not None and self._walked_s < tuning.errand_s:
            # The room holds those who sat or those who walk, whichever are more.
            below = (self._errand @ self._seated).cumsum() * chances.cumsum()
            chances = _normalised(np.diff(below, prepend=0))
        # The last steps before sitting down are the stragglers', so a count is slow to fall.
        if self.held is None or (chances - self.held).dot(self._counts) >= 0:
            self.held = chances
        else:
            self.held = self.held + (chances - self.held) / STRAGGLING_S
        return self._give(chances, links)

    def still(self, heard: Mapping[Evidence, Heard], logits: np.ndarray, links: int) -> Count:
        tuning, usual = self._tuning, _normalised(self._odds[links > 1])
        if not self._sat_s:
            self._sitters.forget()
            for evidence in heard:
                evidence.start_afresh()
        self._sat_s += 1
        self.held = (
            usual if self.held is None else self.held + (usual - self.held) / tuning.holding_s
        )
        weight = tuning.taught_weight if heard else tuning.fidget_weight
        chances = (self.held + OPEN_MIND * usual) * np.exp(weight * self._over_taught.dot(logits))
        if heard:
            chances = _normalised(chances * self._sitters.step(heard))
            self._sitters.learn(chances)
        return self._give(_normalised(chances), links)

    def _network_odds(self, logits: np.ndarray) -> np.ndarray:
        self._logits += (logits - self._logits) / min(self._walked_s, self._tuning.logits_s)
        return np.exp(self._weights.dot(self._logits))

    def _give(self, chances: np.ndarray, links: int) -> Count:
        """The answer changes only for one that is clearly nearer, so that it does not flicker."""
        self._latest, tuning, each = chances, self._tuning, chances.tolist()
        errors = self._off_by.dot(chances).tolist()
        best, last = errors.index(min(errors)), self._answer
        nearer = inf if last is None else errors[last] - errors[best]
        self._regret = max(self._regret + nearer - tuning.steadiness * each[best], 0)
        if last is None or self._regret > tuning.most_regret:
            last, self._answer, self._regret = best, best, 0.0
        cautious = list(map(mul, each, self._caution[links > 1]))
        below = list(accumulate(cautious))
        tail = below[-1] * (1 - tuning.range_share) / 2
        low, high = bisect(below, tail), bisect(below, below[-1] - tail)
        # Only walkers beside a lesson of walkers show enough for the guess of few to be relied on.
        chance = each[last] if self._taught and not self._sat_s else cautious[last] / below[-1]
        return Count(last + 1, chance, min(low, last) + 1, max(high, last) + 1)


def _normalised(odds: np.ndarray) -> np.ndarray:
    return odds / sum(odds.tolist())
