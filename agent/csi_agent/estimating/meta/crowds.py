"""What each size of crowd looks like to one receiver, for one activity.

The network's embedding places any count on a curve that the lessons fit. Where several counts were
taught, their fingerprints sharpen it for as long as the room still looks like them.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from csi_agent.estimating.meta.fingerprint import Drift, Fingerprint, features_of
from csi_agent.estimating.meta.prior import Prior, curve_terms
from csi_agent.estimating.meta.tuning import Tuning

# Training scales the embedding so that its noise is 1 in each run of so many seconds.
CORRELATED_S = 3
LEARN_EVERY_S = 10


class Heard(NamedTuple):
    """One receiver's second. Each field gains a first axis of seconds in a lesson."""

    motion: np.ndarray
    shape: np.ndarray  # [link, profile, term]
    embeddings: np.ndarray  # [(walking, still)]


class Crowds(NamedTuple):
    still: bool
    scale: np.ndarray  # [dimension]: gives the embedding noise of variance 1 here
    means: np.ndarray  # [count, dimension], scaled
    variances: np.ndarray  # [count, dimension], from one visit to the next
    taught: np.ndarray  # [lesson]: its index among the counts
    overlap: np.ndarray  # [dimension, feature]: what the embedding already tells
    fingerprint: Fingerprint | None = None


def fit_crowds(
    prior: Prior, most: int, lessons: Mapping[int, Heard], still: bool, tuning: Tuning
) -> Crowds:
    """For counts from 1 to `most`."""
    width, taught = len(prior.visit), np.array(list(lessons), int)
    embeddings = [lesson.embeddings[:, int(still), None] for lesson in lessons.values()]
    seconds = np.array([len(embedding) for embedding in embeddings], float)
    centres = np.array([embedding.mean(0) for embedding in embeddings]).reshape(-1, width)
    means, variances = prior.expect(
        np, taught.astype(float), centres, seconds, np.arange(1, most + 1)
    )
    own = seconds / (seconds + tuning.prior_s)
    means[taught - 1] += own[:, None] * (centres - means[taught - 1])

    within = np.vstack([np.empty((0, width)), *(x - x.mean(0) for x in embeddings)])
    variance = (np.square(within).sum(0) + tuning.prior_s / CORRELATED_S) / (
        len(within) + tuning.prior_s
    )
    scale = 1 / np.sqrt(variance * CORRELATED_S)
    crowds = Crowds(
        still, scale, means * scale, variances * scale**2, taught - 1, np.empty((width, 0))
    )
    if len(lessons) < 2:
        return crowds

    # The two kinds of evidence may be added once the shape is rid of what the embedding tells.
    shapes = [features_of(lesson.shape) for lesson in lessons.values()]
    varied = np.vstack([shape - shape.mean(0) for shape in shapes])
    overlap = np.linalg.solve(within.T @ within + 3 * np.eye(width), within.T @ varied)
    overlap = overlap.astype(np.float32)
    rest = [shape - x @ overlap for shape, x in zip(shapes, embeddings, strict=True)]
    trend = curve_terms(np, taught)[:, : min(2, len(taught) - 1)]
    return crowds._replace(
        overlap=overlap,
        fingerprint=Fingerprint.fit(rest, trend, tuning),
    )


class CrowdModel:
    """Turns one receiver's seconds into the few numbers that `ChangePoints` follows."""

    def __init__(self, crowds: Crowds, tuning: Tuning) -> None:
        self.crowds, self._tuning = crowds, tuning
        self._busy: list[tuple[np.ndarray, np.ndarray]] = []
        self.drift = crowds.fingerprint and Drift(crowds.fingerprint, tuning)

    def expected(self) -> tuple[np.ndarray, np.ndarray]:
        crowds, fingerprint = self.crowds, self.crowds.fingerprint
        if not (fingerprint and self.drift):
            return crowds.means, crowds.variances
        # An untaught count looks like the nearest taught one.
        nearest = np.abs(np.arange(len(crowds.means))[:, None] - crowds.taught).argmin(1)
        means = (fingerprint.lessons @ fingerprint.projection)[nearest]
        variances = np.broadcast_to(fingerprint.variance + self.drift.doubt, means.shape)
        unsure = crowds.variances + self._tuning.embedding_drift * self.drift.power
        return np.hstack([crowds.means, means]), np.hstack([unsure, variances])

    def observe(self, now: Heard) -> list[np.ndarray]:
        crowds, fingerprint = self.crowds, self.crowds.fingerprint
        embedding = now.embeddings[int(crowds.still), None]
        if not (fingerprint and self.drift):
            return [embedding * crowds.scale]
        self._features = features_of(now.shape) - embedding.dot(crowds.overlap)
        shape = self._features @ fingerprint.projection - self.drift.shift
        return [embedding * crowds.scale, shape]

    def learn(self, chances: np.ndarray) -> bool:
        """Take the chance of each count in the second just observed. True if `expected` changed."""
        if not self.drift:
            return False
        self._busy.append((self._features, chances))
        if len(self._busy) < LEARN_EVERY_S:
            return False
        features, counts = map(np.array, zip(*self._busy, strict=True))
        self.drift.learn(features, counts[:, self.crowds.taught])
        self._busy = []
        return True
