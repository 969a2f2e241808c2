"""The Dense paper's methods without a network: the site keeps each label's distributions."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from csi_agent.estimating.contract import Head, Lesson, Second
from csi_agent.estimating.papers.receivers import joined, taught_strengths
from csi_agent.estimating.papers.voting import VotingMethod
from csi_agent.sensing.features.moments import DOMAINS, MomentsFrontEnd

MIN_VARIANCE_DB2 = 0.01
BINS, BINS_BELOW = 32, 20  # of 1 dB each, round a tone's mean; more lie below it, for fades
PRIOR = 1e-3  # a bin that a label never filled is unlikely, but not impossible


def histogram(strength: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The distribution of [frame, tone, link] over its frames, as [tone, link, bin]."""
    bins = np.clip(strength - usual + BINS_BELOW, 0, BINS - 1).astype(np.intp)
    bins += np.arange(usual.size).reshape(usual.shape) * BINS
    filled = np.bincount(bins.ravel(), minlength=usual.size * BINS)
    return filled.reshape(*usual.shape, BINS).astype(np.float32) / len(strength)


def divergence(p: np.ndarray, log_q: np.ndarray) -> np.ndarray:
    """Kullback-Leibler (equation 8), over the last axis."""
    own = (p * np.log(np.where(p > 0, p, 1))).sum(-1)
    return own - np.einsum("...b,...b->...", p, log_q)


class DistributionMethod(VotingMethod):
    """Each tone votes on the sum over links (space), and each link on that over tones."""

    @abstractmethod
    def likeness(self, head: Head, strength: np.ndarray) -> np.ndarray:
        """[lesson, tone, link]: how well each lesson explains these frames."""

    def front_end(self) -> MomentsFrontEnd:
        return MomentsFrontEnd()

    def judge(self, head: Head, second: Second) -> Head | None:
        strength, heard = joined(head, second)
        if not heard.any():
            return None
        likeness = self.likeness(head, strength)[..., heard]
        sums = [likeness.sum(DOMAINS[domain]) for domain in self.settings["domains"]]
        return {"scores": np.concatenate(sums, axis=1).T}


class GaussianMethod(DistributionMethod):
    """Maximum likelihood, taking each tone of each link as normal."""

    def learn(self, lessons: Sequence[Lesson]) -> Head:
        head, strengths = taught_strengths(lessons)
        return head | {
            "means": np.stack([s.mean((0, 1)) for s in strengths]),
            "variances": np.stack([s.var((0, 1)) for s in strengths]) + MIN_VARIANCE_DB2,
        }

    def likeness(self, head: Head, strength: np.ndarray) -> np.ndarray:
        square_error = np.square(strength.mean(0) - head["means"]) + strength.var(0)
        return -0.5 * (np.log(2 * np.pi * head["variances"]) + square_error / head["variances"])


class DivergenceMethod(DistributionMethod):
    """Minimum divergence between this second's histograms and each label's."""

    def learn(self, lessons: Sequence[Lesson]) -> Head:
        head, strengths = taught_strengths(lessons)
        taught = np.stack([histogram(np.concatenate(s), head["usual"]) for s in strengths])
        return head | {"log_q": np.log((taught + PRIOR) / (1 + BINS * PRIOR))}

    def likeness(self, head: Head, strength: np.ndarray) -> np.ndarray:
        return -divergence(histogram(strength, head["usual"]), head["log_q"])
