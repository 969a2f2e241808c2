from itertools import combinations

import numpy as np
from scipy import stats

from csi_agent.estimating.papers import linear


def test_the_discriminant_is_the_log_likelihood_up_to_a_constant(monkeypatch):
    monkeypatch.setattr(linear, "SHRINKAGE", 0)
    rng = np.random.default_rng(0)
    classes = [rng.normal(size=(40, 3)) @ np.tri(3) + rng.normal(5, 2, 3) for _ in range(4)]
    covariance = np.mean([np.cov(rows.T, bias=True) for rows in classes], axis=0)
    x = rng.normal(5, 2, (10, 3))
    expected = np.array(
        [stats.multivariate_normal.logpdf(x, c.mean(0), covariance) for c in classes]
    )
    difference = linear.apply(linear.discriminant(classes), x) - expected.T
    np.testing.assert_allclose(np.ptp(difference, axis=1), 0, atol=1e-5)


def test_the_locator_finds_the_order_in_which_people_can_be_told_apart():
    """One person keeps to y = 0 and the other to y = 5, so sorting by x mixes them up."""
    rng = np.random.default_rng(0)
    spots = np.array([[(a, 0), (b, 5)] for a, b in combinations(range(6), 2)], float)
    spots = np.concatenate([spots, [[(4, 0), (1, 5)], [(5, 0), (3, 5)]]])
    classes = [pair[:, 0] + rng.normal(0, 0.01, (20, 2)) for pair in spots]
    layer = linear.locator(classes, spots)
    np.testing.assert_allclose(layer, linear.locator(classes, spots[:, ::-1]))
    found = linear.apply(layer, np.array([[2.0, 3.0]]))
    np.testing.assert_allclose(found, [[2, 0, 3, 5]], atol=0.2)
