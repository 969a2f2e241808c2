"""The closed forms, against slower and plainer ways to the same numbers."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from csi_agent.estimating.meta.changepoint import ChangePoints
from csi_agent.estimating.meta.locating import untaught_pairs
from csi_agent.estimating.meta.prior import TERMS, Prior, curve_terms

CHANGE = 0.003
seeds = st.integers(0, 2**32).map(np.random.default_rng)


@given(seeds)
def test_the_prior_is_a_gaussian_process_in_numpy_and_torch(rng):
    root = rng.normal(size=(2 * TERMS, 2 * TERMS))
    covariance = root @ root.T + np.eye(2 * TERMS)
    prior = Prior(rng.normal(size=2 * TERMS), np.linalg.inv(covariance), rng.uniform(0.1, 1, 2))
    given = np.array([1.0, 2]), rng.normal(size=(2, 2)), np.array([50.0, 10]), np.arange(1.0, 6)
    taught, means, seconds, counts = given

    known, asked = (np.kron(curve_terms(np, n), np.eye(2)) for n in (taught, counts))
    noise = np.diag((prior.visit + 1 / seconds[:, None]).ravel())
    gain = asked @ covariance @ known.T @ np.linalg.inv(known @ covariance @ known.T + noise)
    mean = asked @ prior.mean + gain @ (means.ravel() - known @ prior.mean)
    variance = np.diag((asked - gain @ known) @ covariance @ asked.T).reshape(-1, 2) + prior.visit

    in_torch = Prior(*map(torch.tensor, vars(prior).values()))
    for found in (prior.expect(np, *given), in_torch.expect(torch, *map(torch.tensor, given))):
        assert np.asarray(found[0]).ravel() == pytest.approx(mean)
        assert np.asarray(found[1]) == pytest.approx(variance)


@given(seeds)
def test_visits_weigh_every_way_to_cut_the_seconds(rng):
    means, variances = rng.normal(0, 2, (3, 1)), rng.uniform(0.1, 2, (3, 1))
    observed, odds = rng.normal(0, 3, 4), np.full(3, 1 / 3)
    follower = ChangePoints(CHANGE)
    follower.expect(means, variances)
    found = [follower.step(np.array([y])) for y in observed][-1]

    def likelihood(run):
        spreads = (np.eye(len(run)) + variance for variance in variances[:, 0])
        pairs = zip(means[:, 0], spreads, strict=True)
        return np.array([multivariate_normal.pdf(run - mean, cov=c) for mean, c in pairs])

    total = np.zeros(3)
    for cuts in itertools.product([False, True], repeat=3):
        first, *later = np.split(observed, 1 + np.flatnonzero(cuts))
        weights = odds * likelihood(first)
        for run in later:
            weights = odds * weights.sum()
            weights *= CHANGE * likelihood(run)
        total += weights
    assert found == pytest.approx(total / total.sum(), abs=1e-6)


def test_a_long_visit_is_no_surer_than_its_offset_allows():
    follower = ChangePoints(CHANGE)
    follower.expect(np.array([[0.0], [1.0]]), np.ones((2, 1)))
    assert max(follower.step(np.zeros(1))[0] for _ in range(500)) < 0.75


def test_an_untaught_pair_is_the_sum_of_its_people():
    a, b, c = (0.0, 0.0), (1.0, 0.0), (2.0, 0.0)
    taught = [(), (a,), (b,), (c,), (a, b)]
    changes = {a: np.array([3, 0, 0]), b: np.array([0, 3, 0]), c: np.array([0, 0, 3])}
    means = np.array([10 + sum((changes[spot] for spot in spots), np.zeros(3)) for spots in taught])
    pairs, blends = untaught_pairs(taught)
    assert pairs == [(a, c), (b, c)]
    assert blends @ means == pytest.approx(np.array([[13, 10, 13], [10, 13, 13]]), abs=1.1)
