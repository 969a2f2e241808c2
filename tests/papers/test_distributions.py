import numpy as np
from scipy import stats

from csi_agent.estimating import methods
from csi_agent.estimating.papers.distributions import BINS, BINS_BELOW, divergence, histogram
from support import ROOT

RNG = np.random.default_rng(0)
STRENGTH = RNG.normal(-50, 2, (200, 4, 3))


def test_the_divergence_is_scipys():
    p = histogram(STRENGTH, np.full((4, 3), -50.0))
    q = RNG.dirichlet(np.ones(BINS), (5, 4, 3))
    assert (p == 0).any()
    expected = stats.entropy(np.broadcast_to(p, q.shape), q, axis=-1)
    np.testing.assert_allclose(divergence(p, np.log(q)), expected, atol=1e-5)


def test_the_histogram_is_numpys():
    expected, _ = np.histogram(STRENGTH[:, 2, 1], np.arange(BINS + 1) - 50 - BINS_BELOW)
    found = histogram(STRENGTH, np.full((4, 3), -50.0))[2, 1]
    np.testing.assert_allclose(found, expected / len(STRENGTH), atol=1e-6)


def test_the_gaussian_likelihood_is_scipys():
    method = methods.load(ROOT / "tests/fixtures/model-format-1.tflite")
    means, variances = RNG.normal(-50, 2, (5, 4, 3)), RNG.uniform(1, 9, (5, 4, 3))
    expected = stats.norm.logpdf(STRENGTH[:, None], means, variances**0.5).mean(0)
    found = method.likeness({"means": means, "variances": variances}, STRENGTH)
    np.testing.assert_allclose(found, expected)
