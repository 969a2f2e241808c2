from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from csi_agent.sensing.features.moments import DOMAINS, FRAMES, TONES, MomentsFrontEnd, moments
from csi_agent.sensing.features.sample import Sample


def sample(packets, tones, rx, tx):
    rng = np.random.default_rng(0)
    csi = rng.normal(0, 30, (packets, tones, rx, tx, 2)).astype(np.float32).view(np.complex64)
    t, rssi = np.linspace(0, 1, packets, dtype=np.float32), np.full(packets, -40, np.float32)
    return Sample(csi[..., 0], t, rssi, np.arange(tones, dtype=np.float32))


def strength(of):
    return MomentsFrontEnd().push(of)["strength"]


@pytest.mark.parametrize("axis", DOMAINS.values())
def test_the_four_moments_are_scipys(axis):
    s = np.random.default_rng(0).gamma(2, 3, (50, 30, 27)) - 55
    expected = [s.mean(axis), s.std(axis), stats.skew(s, axis), stats.kurtosis(s, axis, False)]
    np.testing.assert_allclose(moments(s, axis), expected, atol=1e-9)


def test_one_link_has_a_mean_and_no_shape():
    found = moments(np.full((5, 30, 1), -50.0), DOMAINS["space"])
    assert found.reshape(4, -1).T.tolist() == [[-50, 0, 0, 0]] * 150


def test_strength_is_in_db_whatever_the_gain():
    plain = sample(FRAMES, TONES, 3, 2)
    gains = np.random.default_rng(1).uniform(0.5, 4, (FRAMES, 1, 1, 1)).astype(np.float32)
    found = strength(replace(plain, csi=plain.csi * gains))
    np.testing.assert_allclose(found, strength(plain), atol=1e-3)
    np.testing.assert_allclose(10 * np.log10((10 ** (found / 10)).mean((1, 2))), 0, atol=0.01)


@pytest.mark.parametrize("shape", [(1, 3, 1, 1), (100, 64, 4, 4)])
def test_any_shape_with_no_signal_stays_finite(shape):
    dead = sample(*shape)
    found = strength(replace(dead, csi=dead.csi * 0))
    assert (found.shape, found.dtype) == ((FRAMES, TONES, shape[2] * shape[3]), np.float32)
    assert np.isfinite(found).all()
