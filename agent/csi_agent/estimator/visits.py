"""Follows which class the room is in, when each visit to a class looks a little different.

A visit is a run of seconds in one class. Its observations are the class's mean, plus an offset
that lasts as long as the visit, plus noise of variance 1. The filter weighs every moment at which
the current visit might have begun (Bayesian change-point detection), so it averages for as long
as nothing changes and no longer, and a long visit cannot make it surer than the offsets allow.
"""

import numpy as np

LONGEST_S = 30
CHANGE_CHANCE = 0.003  # each second
STAY_CHANCE = 0.15  # that a new visit is to the same class: people regroup, furniture shifts


class Visits:
    def __init__(self, chances: np.ndarray) -> None:
        """`chances` [class] are the odds before any evidence."""
        self._chances = chances / chances.sum()
        self.posterior = self._chances
        self._weights = np.empty(0)
        self._begun = np.full((LONGEST_S, len(chances)), -np.inf)

    def expect(self, means: np.ndarray, variances: np.ndarray) -> None:
        """Set each class's mean and offset variance, [class, dimension]."""
        seconds = np.arange(1.0, LONGEST_S + 1)[:, None, None]
        precision = 1 / (variances + 1 / seconds)
        # A visit's log likelihood is linear in (sum², sum, 1) of its observations.
        squared = (seconds - precision) / seconds**2 / 2
        constant = -(precision * means**2 + np.log1p(seconds * variances)).sum(2, keepdims=True) / 2
        weights = np.concatenate([squared, precision * means / seconds, constant], 2)
        if self._weights.shape != weights.shape:
            self._terms = np.ones((LONGEST_S, weights.shape[2], 1))
            self._begun[:] = -np.inf
        self._weights = weights

    def forget(self) -> None:
        self.posterior = self._chances
        self._begun[:] = -np.inf

    def step(self, observed: np.ndarray) -> np.ndarray:
        """The chance of each class, after one more second."""
        width, terms, begun = len(observed), self._terms[..., 0], self._begun
        sums = terms[:, width:-1]
        sums[1:] = sums[:-1] + observed
        sums[0] = observed
        np.square(sums, out=terms[:, :width])
        begun[1:] = begun[:-1]
        after = STAY_CHANCE * self.posterior + (1 - STAY_CHANCE) * self._chances
        begun[0] = np.log(CHANGE_CHANCE * after)
        # Every run has seen this second, so its own likelihood (-observed²/2) cancels.
        joint = begun + (self._weights @ self._terms)[..., 0]
        top = joint.max()
        chances = np.add.reduce(np.exp(joint - top))
        total = chances.sum()
        begun -= top + np.log(total)
        self.posterior = chances / total
        return self.posterior
