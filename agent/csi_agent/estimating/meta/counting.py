"""How many people are in an occupied room: counted as they walk, and carried on while they sit."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from csi_agent.estimating.meta.changepoint import ChangePoints
from csi_agent.estimating.meta.crowds import CrowdModel, Heard
from csi_agent.estimating.meta.neural import MOST_PEOPLE
from csi_agent.estimating.meta.tuning import Tuning

RANGE_SHARE = 0.9  # of the chances, that `count_range` holds
RANGE_TAIL = (1 - RANGE_SHARE) / 2
MISCOUNT = 1 - RANGE_SHARE  # Who walked in may lie outside even that range.
SITTING_S = 120  # that hold both a sitter's calm spells and restless ones


class Count(NamedTuple):
    people: int
    at_least: bool
    chance: float  # that there are so many or, if `at_least`, no fewer
    low: int
    high: int


class Tally:
    """What one activity's lessons say of each count."""

    def __init__(self, tuning: Tuning) -> None:
        self._filter = ChangePoints(tuning.change_chance)
        self._expecting: list[CrowdModel] = []

    def forget(self) -> None:
        self._filter.forget()
        self._expecting = []

    def step(self, heard: Mapping[CrowdModel, Heard], prior: np.ndarray) -> np.ndarray:
        """The chance of each count."""
        if list(heard) != self._expecting:
            self._expecting = list(heard)
            expected = zip(*(model.expected() for model in heard), strict=True)
            self._filter.expect(*map(np.hstack, expected))
        observed = [part for model, now in heard.items() for part in model.observe(now)]
        return _normalised(prior * self._filter.step(np.concatenate(observed)))

    def learn(self, chances: np.ndarray) -> None:
        """Follow the fingerprints' drift, given what was made of the last second."""
        if sum(model.learn(chances) for model in self._expecting):
            self._expecting = []


class Counter:
    """Chances are arrays over the counts from 1 up."""

    def __init__(self, taught: Sequence[int], most_walkers: int, tuning: Tuning) -> None:
        self._tuning, self._most_taught = tuning, max(taught, default=1)
        self._most_walkers = most_walkers
        counts = np.arange(1, max(self._most_taught, MOST_PEOPLE) + 1)
        self._counts = counts.astype(float)
        self._taught, self.countable = taught, 0
        self.reach(several_antennas=False)
        self._errors = np.abs(counts[:, None] - counts).astype(float)
        self._walkers, self._sitters = Tally(tuning), Tally(tuning)
        self.forget()

    def reach(self, several_antennas: bool) -> None:
        """To one antenna, a walker on a strong link looks like a crowd on a weak one.

        So it counts only as far as it was taught, and all larger crowds together are a
        quarter as likely as a taught count. People who sit teach it nothing about walkers.
        """
        counts, most, tuning = self._counts, self._most_taught, self._tuning
        countable = len(counts) if several_antennas else most
        self._walkers_countable = countable if several_antennas else self._most_walkers
        if countable != self.countable:
            self.countable = countable
            # Whoever teaches more than a few has taught about the largest crowd that comes.
            odds = 1 / (1 + (counts > most) * (most / tuning.volunteers) ** 4)
            odds[(counts < most) & ~np.isin(counts, self._taught)] /= 2
            odds[countable:] = 0.25 / max(len(counts) - countable, 1)
            if not several_antennas:  # Where the signal cannot tell, fewer people are likelier.
                odds /= np.sqrt(np.minimum(counts, countable))
            self._prior = _normalised(odds)

    @property
    def has_counted(self) -> bool:
        return self._answer is not None or self.walked_in is not None

    def forget(self) -> None:
        self.walked_in: np.ndarray | None = None
        self._seated = np.zeros(len(self._counts))  # They add up to the chance that any still sit.
        self._seated_s = 0  # since anybody walked
        self._recounted, self._recounts = self._seated, 0  # by the sitters' lessons, since then
        self._known = 1  # as the sitters' lessons or the user last counted them
        self._answer: int | None = None
        self._walkers.forget()
        self._sitters.forget()

    def carry_on(self, chances: np.ndarray) -> None:
        """From what an earlier counter held, which may have known other counts."""
        size = len(self._counts)
        self.forget()
        self._seated = self.walked_in = _normalised(np.r_[chances, np.zeros(size)][:size] + 1e-9)

    def tell(self, people: int) -> None:
        self.carry_on(np.arange(1, len(self._counts) + 1) == min(people, len(self._counts)))
        self._known = people

    def walking(self, heard: Mapping[CrowdModel, Heard]) -> np.ndarray:
        """The room holds those who walk or those who sat, whichever are more."""
        tuning, walkers = self._tuning, self._walkers.step(heard, self._prior)
        self._walkers.learn(walkers)  # Not the sitters': a change of seats is no drift.
        self._sitters.forget()
        self._seated_s = self._recounts = 0
        self._seated = self._seated * (1 - 1 / tuning.errand_s)
        seated_below = self._seated.cumsum()
        below = (1 - seated_below[-1] + seated_below) * walkers.cumsum()
        chances = below.copy()
        chances[1:] -= below[:-1]
        # The last steps before sitting down are the stragglers', so more than those must count.
        before = chances if self.walked_in is None else self.walked_in
        self.walked_in = before + (chances - before) / tuning.settling_s
        return chances

    def still(self, heard: Mapping[CrowdModel, Heard]) -> np.ndarray:
        """`heard` is empty unless people who sit were taught, and all keep still."""
        chances = self._prior if self.walked_in is None else self.walked_in
        self._seated_s += 1
        # A walker who pauses, or has just sat down, would pass for several who sit.
        if heard and (self.walked_in is None or self._seated_s > 2 * self._tuning.settling_s):
            self._recount(self._sitters.step(heard, chances + MISCOUNT * self._prior))
        if self._recounts:
            chances = self._recounted
        elif self.walked_in is None:  # Nothing tells how many there are, and most sit alone.
            chances = _normalised(chances / self._counts**2)
        self._seated = self._seated + (chances - self._seated) / self._tuning.settling_s
        return chances

    def answer(self, chances: np.ndarray) -> Count:
        """Past `countable` it gives only the floor that it is sure of."""
        errors = self._errors.dot(chances).tolist()
        best, last = errors.index(min(errors)), self._answer
        if last is None or errors[last] - errors[best] > self._tuning.steadiness:
            last = self._answer = best
        below = [0, *accumulate(chances.tolist())]
        low, high = bisect(below, RANGE_TAIL), bisect(below, 1 - RANGE_TAIL)
        # Past the lessons it claims only a floor that is beyond doubt. One lesson gives no slope.
        countable = self.countable if self._recounts else self._walkers_countable
        floor = bisect(below, RANGE_TAIL**2) if countable > 1 else 1
        people = min(last + 1, max(countable, floor, self._known))
        if self._recounts:
            self._known = min(people, countable)
        at_least = countable <= people < high
        chance = (1 if at_least else below[people]) - below[people - 1]
        return Count(people, at_least, min(max(chance, 0), 1), min(low, people), max(high, people))

    def _recount(self, chances: np.ndarray) -> None:
        """A running mean, since a calm spell is no sign of fewer people.

        It starts afresh once the two clearly disagree: somebody's walk may have been missed.
        """
        agree = chances.dot(self._recounted) > chances.dot(chances) / 2
        self._recounts = min(agree * self._recounts + 1, SITTING_S)
        self._recounted = self._recounted + (chances - self._recounted) / self._recounts


def _normalised(odds: np.ndarray) -> np.ndarray:
    return odds / sum(odds.tolist())
