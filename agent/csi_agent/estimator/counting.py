"""How many people are in an occupied room."""

from collections.abc import Mapping, Sequence

import numpy as np

from csi_agent.estimator.crowds import Crowds, candidates, features_of
from csi_agent.estimator.drift import Drift
from csi_agent.estimator.encoder import Encoded
from csi_agent.estimator.visits import Visits

RARER_BY = 0.95  # with each person beyond those taught
USUAL_VOLUNTEERS = 3.5  # Whoever teaches more than this has likely taught the largest crowd.
STEADINESS = 0.6
SHARPNESS = 1.8  # The cautious variances that count best leave the chances too flat.
LEARN_EVERY_S = 10
EMBEDDING_DOUBT = 3
STILL_BELOW = 1.5  # one person's embedding, in deviations
REST_S = 4


class Evidence:
    """Turns one receiver's seconds into the few numbers that `Visits` follows."""

    def __init__(self, crowds: Crowds) -> None:
        self._crowds = crowds
        self._busy: list[tuple[np.ndarray, np.ndarray]] = []
        towards = np.sign(crowds.means[-1] - crowds.means[0])
        self._growth = towards * crowds.scale
        self._least = (
            (crowds.means @ towards).min() - STILL_BELOW - 2 * crowds.variances[0].sum() ** 0.5
        )
        self.drift = crowds.fingerprint and Drift(crowds.fingerprint)

    def expected(self) -> tuple[np.ndarray, np.ndarray]:
        crowds, fingerprint = self._crowds, self._crowds.fingerprint
        if not (fingerprint and self.drift):
            return crowds.means, crowds.variances
        # An untaught count looks like the nearest taught one.
        nearest = np.abs(np.arange(len(crowds.means))[:, None] - crowds.taught).argmin(1)
        means = (fingerprint.lessons @ fingerprint.projection)[nearest]
        variances = np.broadcast_to(fingerprint.variance + self.drift.doubt, means.shape)
        # In a room that has drifted, the same crowd also stirs the channel a little differently.
        unsure = crowds.variances + EMBEDDING_DOUBT * self.drift.power
        return np.hstack([crowds.means, means]), np.hstack([unsure, variances])

    def too_still(self, now: Encoded) -> bool:
        """Whether there is less movement than any count would make."""
        return now.embedding @ self._growth < self._least

    def observe(self, now: Encoded) -> list[np.ndarray]:
        crowds, fingerprint = self._crowds, self._crowds.fingerprint
        if not (fingerprint and self.drift):
            return [now.embedding * crowds.scale]
        self._features = features_of(now.shape) - now.embedding.dot(crowds.overlap)
        shape = self._features @ fingerprint.projection - self.drift.shift
        return [now.embedding * crowds.scale, shape]

    def learn(self, chances: np.ndarray) -> bool:
        """Take the chance of each count in the second just observed. True if `expected` changed."""
        if not self.drift:
            return False
        self._busy.append((self._features, chances))
        if len(self._busy) < LEARN_EVERY_S:
            return False
        features, counts = map(np.array, zip(*self._busy, strict=True))
        self.drift.learn(features, counts[:, self._crowds.taught])
        self._busy = []
        return True


class Counter:
    def __init__(self, taught: Sequence[int]) -> None:
        counts, most = candidates(taught), max(taught, default=0)
        beyond = RARER_BY ** (counts - most) / (1 + (most / USUAL_VOLUNTEERS) ** 4)
        self._visits = Visits(np.where(counts <= most, 1, beyond))
        self._off_by = np.abs(counts[:, None] - counts).astype(float)
        self._expecting: list[Evidence] = []
        self._answer: int | None = None
        self._resting_s = 0

    def forget(self) -> None:
        self._visits.forget()
        self._expecting, self._answer = [], None

    def rest(self) -> int:
        """A second in which nobody walks. Soon all that is known is that somebody is there."""
        self._resting_s += 1
        if self._resting_s == REST_S:
            self.forget()
        return (self._answer or 0) + 1

    def step(self, heard: Mapping[Evidence, Encoded], moving: bool) -> tuple[int, float]:
        """The count, and the chance that it is right."""
        self._resting_s = 0
        if list(heard) != self._expecting:
            self._expecting = list(heard)
            expected = zip(*(evidence.expected() for evidence in heard), strict=True)
            self._visits.expect(*map(np.hstack, expected))
        observed = [part for evidence, now in heard.items() for part in evidence.observe(now)]
        chances = self._visits.step(np.concatenate(observed))
        # Lessons were taught by people who moved, so only such seconds can show a drift.
        if moving and sum(evidence.learn(chances) for evidence in heard):
            self._expecting = []

        # Change the answer only for one that is clearly nearer, so that it does not flicker.
        errors = self._off_by @ chances
        best, last = int(errors.argmin()), self._answer
        if last is None or errors[last] - errors[best] > STEADINESS * chances[best]:
            last = self._answer = best
        sharpened = chances**SHARPNESS
        return last + 1, float(sharpened[last] / sharpened.sum())
