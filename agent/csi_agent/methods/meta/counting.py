"""How many people are in an occupied room.

The network's embedding gives an estimate in any room, for any count. Where several counts were
taught, their fingerprints sharpen it for as long as the room still looks like them.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from csi_agent.methods.meta.drift import BLOCK_S, Drift
from csi_agent.methods.meta.encoder import SECONDS_ALIKE, Encoded
from csi_agent.methods.meta.fingerprint import Fingerprint
from csi_agent.methods.meta.prior import Prior, curve_terms
from csi_agent.methods.meta.visits import Visits
from csi_agent.native import lib

MOST_GUESSED = 10  # movement tells ever less as a crowd grows; larger counts must be taught
T = dict(
    idio=0.8,
    zv=0.0,
    decay=0.9,
    top=3.5,
    broad=0.0,
    terms=2,
    zw=1.0,
    regress=1.0,
    stick=2.0,
    zshrink=30.0,
    temper=1.0,
)


class Crowds(NamedTuple):
    """What each candidate count looks like to one receiver."""

    scale: np.ndarray  # [dimension]: gives the embedding noise of variance 1 here
    means: np.ndarray  # [count, dimension]
    variances: np.ndarray  # [count, dimension]
    taught: np.ndarray  # [lesson]: which candidates have a fingerprint
    overlap: np.ndarray  # [dimension, feature]: the part of the shape that the embedding predicts
    fingerprint: Fingerprint | None = None


def features_of(shape: np.ndarray) -> np.ndarray:
    return shape[..., lib.PROFILE_AMPLITUDE :, :].reshape(*shape.shape[:-3], -1)


def candidates(taught: Sequence[int]) -> np.ndarray:
    return np.arange(1, max([MOST_GUESSED, *taught]) + 1)


def fit(prior: Prior, counts: np.ndarray, lessons: Mapping[int, Encoded]) -> Crowds:
    width, taught = len(prior.visit), np.array(list(lessons), int)
    embeddings = [lesson.embedding for lesson in lessons.values()]
    seconds = np.array([len(embedding) for embedding in embeddings], float)
    centres = np.array([embedding.mean(0) for embedding in embeddings]).reshape(-1, width)
    means, variances = prior.expect(np, taught.astype(float), centres, seconds, counts)
    own = T["idio"] * seconds / (seconds + 30)  # every crowd has its habits
    means[taught - 1] += own[:, None] * (centres - means[taught - 1])
    variances = variances + T["zv"]

    within = np.vstack([np.empty((0, width)), *(e - e.mean(0) for e in embeddings)])
    noise = (SECONDS_ALIKE * np.square(within).sum(0) + T["zshrink"]) / (len(within) + T["zshrink"])
    scale = T["zw"] / np.sqrt(noise)
    overlap, fingerprint = np.zeros((width, 0)), None
    if len(lessons) > 1:
        shapes = [features_of(lesson.shape) for lesson in lessons.values()]
        varied = np.vstack([shape - shape.mean(0) for shape in shapes])
        overlap = T["regress"] * np.linalg.solve(
            within.T @ within + 3 * np.eye(width), within.T @ varied
        )
        rest = [shape - e @ overlap for shape, e in zip(shapes, embeddings, strict=True)]
        fingerprint = Fingerprint.fit(
            rest, curve_terms(np, taught)[:, : min(T["terms"], len(taught) - 1)]
        )
    return Crowds(
        scale,
        means * scale,
        variances * scale**2,
        taught - 1,
        overlap.astype(np.float32),
        fingerprint,
    )


class Counter:
    def __init__(
        self, counts: np.ndarray, taught: np.ndarray, crowds: Mapping[str, Crowds]
    ) -> None:
        self._counts, self._crowds = counts, crowds
        # An installer teaches the crowds that the room sees, or as many as there were at hand.
        most = max(taught, default=0)
        beyond = T["decay"] ** (counts - most) / (1 + (most / T["top"]) ** 4)
        self._visits = Visits(np.where(counts <= most, 1, beyond))
        self._drifts = {n: Drift(c.fingerprint) for n, c in crowds.items() if c.fingerprint}
        self._heard: list[str] = []
        self._recent: list[tuple[dict[str, np.ndarray], np.ndarray]] = []
        self._answer = 0

    def forget(self) -> None:
        self._visits.forget()
        self._recent, self._answer = [], 0

    def step(self, heard: Mapping[str, Encoded], moving: bool) -> tuple[int, float]:
        """The count and the chance that it is right."""
        if list(heard) != self._heard:
            self._heard = list(heard)
            self._expect()
        observed, features = [], {}
        for name, now in heard.items():
            crowds = self._crowds[name]
            observed.append(now.embedding * crowds.scale)
            if crowds.fingerprint:
                features[name] = features_of(now.shape) - now.embedding @ crowds.overlap
                observed.append(
                    features[name] @ crowds.fingerprint.projection - self._drifts[name].shift
                )
        chances = self._visits.step(np.concatenate(observed))
        if features and moving:
            self._recent.append((features, chances))
            if len(self._recent) == BLOCK_S:
                self._learn()
        # Change the answer only for one that is clearly better, so that it does not flicker.
        best = int(np.searchsorted(np.cumsum(chances), 0.5))
        if not self._answer or chances[best] > T["stick"] * chances[self._answer - 1]:
            self._answer = best + 1
        return self._answer, float(chances[self._answer - 1])

    @property
    def past_repair(self) -> bool:
        return any(drift.past_repair for drift in self._drifts.values())

    def explain(self, receiver: str, change: np.ndarray) -> None:
        """The empty room has shown a change of shape, which will be taken out from now on."""
        if receiver in self._drifts:
            self._drifts[receiver].explain(features_of(change))
            self._heard = []

    def _learn(self) -> None:
        for name, drift in self._drifts.items():
            seen = [(f[name], p[self._crowds[name].taught]) for f, p in self._recent if name in f]
            if seen:
                features, chances = map(np.array, zip(*seen, strict=True))
                drift.learn(chances.sum(1) @ features, chances.sum(0))
        self._recent = []
        self._expect()

    def _expect(self) -> None:
        means, variances = [], []
        for name in self._heard:
            crowds = self._crowds[name]
            means.append(crowds.means)
            variances.append(crowds.variances)
            if fingerprint := crowds.fingerprint:
                # An untaught count looks somewhat like the nearest taught one.
                apart = np.abs(self._counts[:, None] - 1 - crowds.taught)
                means.append(fingerprint.means[apart.argmin(1)])
                unsure = T["broad"] * (apart.min(1, keepdims=True) > 0) * fingerprint.means.var(0)
                variances.append(fingerprint.variance + self._drifts[name].doubt + unsure)
        self._visits.expect(np.hstack(means), np.hstack(variances))
