import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import csi_agent
from csi_agent.sensing.features.sanitise import sanitise
from support import data


def oracle(csi, tones):
    """The paper's equations, with true tone indices in (20)."""
    h = csi.reshape(*csi.shape[:2], -1).astype(np.complex128)  # (17)
    amplitude, phase = np.abs(h), np.unwrap(np.angle(h), axis=1)  # (18), (19)
    x = np.stack([np.ones(len(tones)), tones], axis=1)  # (20)
    phase = phase - x @ (np.linalg.pinv(x) @ phase)  # (21), (22)
    phase = phase - phase[:, [len(tones) // 2]]  # (23)
    amplitude = amplitude / amplitude.mean(axis=1, keepdims=True)  # (24)
    clean = amplitude * np.exp(1j * phase)  # (25), (26)
    return amplitude.reshape(csi.shape), clean.reshape(csi.shape)


def random_csi(seed, *shape):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(np.complex64)


@given(
    seed=st.integers(0, 99),
    tones=st.sets(st.integers(-58, 58), min_size=1, max_size=70).map(sorted),
    antennas=st.tuples(st.integers(1, 4), st.integers(1, 3)),
    scale=st.sampled_from([1e-6, 1, 3e4]),
)
def test_it_follows_the_papers_equations(seed, tones, antennas, scale):
    csi = random_csi(seed, 3, len(tones), *antennas) * np.float32(scale)
    found = sanitise(csi, np.array(tones))
    assert [part.dtype for part in found] == [np.float32, np.complex64]
    for ours, theirs in zip(found, oracle(csi, tones), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("relative", ["atheros/little_endian_3x2.dat", "feitcsi/he160.dat"])
def test_it_follows_them_on_real_packets(relative):
    batch = next(csi_agent.read(data("captures") / relative))
    csi, tones = batch.csi[:, batch.layout.valid], batch.layout.tones[batch.layout.valid]
    np.testing.assert_allclose(sanitise(csi, tones)[1], oracle(csi, tones)[1], atol=1e-3)


@given(gain=st.floats(0.01, 100), carrier=st.floats(-7, 7), timing=st.floats(-1, 1))
def test_a_radios_offsets_leave_no_trace(gain, carrier, timing):
    tones = np.array([*range(-28, 0, 2), -1, *range(1, 28, 2), 28])
    csi = (1 + 0.5 * np.exp(0.2j * tones))[None, :, None, None]
    offsets = gain * np.exp(1j * (carrier + timing * tones))[:, None, None]
    np.testing.assert_allclose(
        sanitise(csi * offsets, tones)[1], sanitise(csi, tones)[1], atol=1e-4
    )


def test_zeros_stay_zeros():
    csi = random_csi(0, 2, 30, 3, 1)
    csi[0, :, 1] = csi[1, 15] = csi[1, 3] = 0
    amplitude, clean = sanitise(csi, np.arange(30))
    assert np.array_equal(amplitude == 0, csi == 0)
    np.testing.assert_allclose(np.abs(clean), amplitude, atol=1e-4, equal_nan=False)
    assert sanitise(csi[:0], np.arange(30))[0].shape == (0, 30, 3, 1)


def test_tones_must_fit():
    with pytest.raises(ValueError, match="do not fit"):
        sanitise(random_csi(0, 2, 30, 1, 1), np.arange(29))
