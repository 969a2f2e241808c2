"""What each size of crowd looks like to one receiver.

The network's embedding places any count, in any room. Where several counts were taught, their
fingerprints sharpen it for as long as the room still looks like them.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from csi_agent.estimator.encoder import SECONDS_ALIKE, Encoded
from csi_agent.estimator.fingerprint import Fingerprint
from csi_agent.estimator.prior import Prior, curve_terms
from csi_agent.native import lib

MOST_GUESSED = 10  # Movement tells ever less as a crowd grows: larger counts must be taught.
PRIOR_S = 30  # What other rooms say of a taught count weighs as much as this many seconds.
OWN_HABITS = 0.8  # how much of a lesson's departure from the site's curve will come again
ALERTNESS = 1.3  # Counts follow a change sooner, and err less, with a second weighed up a little.


class Crowds(NamedTuple):
    scale: np.ndarray  # [dimension]: gives the embedding noise of variance 1 here
    means: np.ndarray  # [count, dimension], scaled
    variances: np.ndarray  # [count, dimension], from one visit to the next
    taught: np.ndarray  # [lesson]: its index among the counts
    overlap: np.ndarray  # [dimension, feature]: what the embedding already tells
    fingerprint: Fingerprint | None = None


def candidates(taught: Sequence[int]) -> np.ndarray:
    return np.arange(1, max([MOST_GUESSED, *taught]) + 1)


def features_of(shape: np.ndarray) -> np.ndarray:
    return shape[..., lib.PROFILE_AMPLITUDE :, :].reshape(*shape.shape[:-3], -1)


def shape_of(features: np.ndarray) -> np.ndarray:
    return features.reshape(-1, lib.PROFILES - lib.PROFILE_AMPLITUDE, lib.POOL_TERMS)


def fit_crowds(prior: Prior, counts: np.ndarray, lessons: Mapping[int, Encoded]) -> Crowds:
    width, taught = len(prior.visit), np.array(list(lessons), int)
    embeddings = [lesson.embedding for lesson in lessons.values()]
    seconds = np.array([len(embedding) for embedding in embeddings], float)
    centres = np.array([embedding.mean(0) for embedding in embeddings]).reshape(-1, width)
    means, variances = prior.expect(np, taught.astype(float), centres, seconds, counts)
    own = OWN_HABITS * seconds / (seconds + PRIOR_S)
    means[taught - 1] += own[:, None] * (centres - means[taught - 1])

    within = np.vstack([np.empty((0, width)), *(x - x.mean(0) for x in embeddings)])
    noise = (SECONDS_ALIKE * np.square(within).sum(0) + PRIOR_S) / (len(within) + PRIOR_S)
    scale = ALERTNESS / np.sqrt(noise)
    crowds = Crowds(scale, means * scale, variances * scale**2, taught - 1, np.empty((width, 0)))
    if len(lessons) < 2:
        return crowds

    # The two kinds of evidence may be added once the shape is rid of what the embedding tells.
    shapes = [features_of(lesson.shape) for lesson in lessons.values()]
    varied = np.vstack([shape - shape.mean(0) for shape in shapes])
    overlap = np.linalg.solve(within.T @ within + 3 * np.eye(width), within.T @ varied)
    overlap = overlap.astype(np.float32)
    rest = [shape - x @ overlap for shape, x in zip(shapes, embeddings, strict=True)]
    trend = curve_terms(np, taught)[:, : min(2, len(taught) - 1)]
    return crowds._replace(overlap=overlap, fingerprint=Fingerprint.fit(rest, trend))
