"""The slow spectrum and the parting of antennas, on signals whose content is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csi_agent.native import lib
from csi_agent.sensing.features.sample import Sample
from csi_agent.sensing.features.window import Window

TONES = np.r_[-26:0, 1:27].astype(np.float32)
BREATHING = slice(lib.SPECTRUM_BREATHING, lib.SPECTRUM_PROMINENCE)


def pooled(echo, seconds=70, rate=50, noise=0.05, seed=0):
    """The features of each second, in which `echo(t)` is the strength of one more path."""
    rng, t = np.random.default_rng(seed), np.arange(seconds * rate) / rate
    csi = 1 + 0.3 * np.exp(0.05j * TONES) + np.outer(echo(t), np.exp(-0.2j * TONES))
    csi += noise * (rng.normal(size=(*csi.shape, 2)) @ [1, 1j])
    csi *= np.exp(1j * (rng.uniform(0, 7, (len(t), 1)) + rng.normal(0, 0.05, (len(t), 1)) * TONES))
    window, within = Window(), (t[:rate] % 1).astype(np.float32)
    parts = csi.astype(np.complex64).reshape(seconds, rate, -1, 1, 1)
    return list(filter(None, (window.push(Sample(x, within, within, TONES)) for x in parts)))


def wave(size, hz):
    return lambda t: size * np.sin(2 * np.pi * hz * t)


@settings(max_examples=10)
@given(st.sampled_from([5, 20, 100]), st.floats(0.005, 0.2), st.integers(0, 99))
def test_noise_alone_is_about_as_large_as_noise(rate, noise, seed):
    spectrum = pooled(np.zeros_like, rate=rate, noise=noise, seed=seed)[-1]["spectrum"]
    assert spectrum[BREATHING].max() < 2.3  # The strongest of 16 directions is above their mean.
    assert abs(spectrum[lib.SPECTRUM_UNREPEATED]) < 0.6
    assert np.exp(spectrum[lib.SPECTRUM_CALM]) == pytest.approx(64)


@pytest.mark.parametrize(("hz", "band"), [(0.18, 0), (0.35, 1)])
def test_breathing_far_under_one_packets_noise_is_a_line_in_its_band(hz, band):
    spectrum = pooled(wave(0.005, hz))[-1]["spectrum"]
    assert spectrum[BREATHING][band] > spectrum[BREATHING][1 - band] + 2
    assert spectrum[lib.SPECTRUM_PROMINENCE] > 2.5


def test_a_walk_is_left_out_of_the_calm_after_it():
    spectrum = pooled(lambda t: wave(0.2, 0.7)(t) * (t < 50))[-1]["spectrum"]
    assert 17 <= np.exp(spectrum[lib.SPECTRUM_CALM]) <= 20
    assert spectrum[BREATHING].max() < 2.7
    assert spectrum[lib.SPECTRUM_BURST] > 4


def test_a_door_that_moves_once_is_no_breathing():
    assert pooled(lambda t: 0.2 * (t > 40.2))[-1]["spectrum"][BREATHING].max() < 2.3


def test_a_machine_repeats_itself_and_a_body_does_not():
    def unrepeated(hurry):
        swing = pooled(lambda t: 0.04 * np.exp(3j * np.sin(t / 2.1 + hurry * np.sin(t / 8))))
        return swing[-1]["spectrum"][lib.SPECTRUM_UNREPEATED]

    assert unrepeated(0) < unrepeated(0.5) - 2


@pytest.mark.parametrize("dwell_s", [0.02, 0.3, 3])
def test_a_sender_that_switches_antennas_is_as_still_as_one_that_does_not(dwell_s):
    switches = np.cumsum(np.random.default_rng(1).exponential(dwell_s, 10_000))

    def levels(size):
        seconds = pooled(lambda t: 0.4 * (switches.searchsorted(t) % 2) + wave(size, 1.3)(t))[20:]
        return [x["motion"][lib.MOTION_AMPLITUDE + 1] for x in seconds]

    assert np.quantile(levels(0), 0.9) < -7.5
    assert np.median(levels(0.1)) > -6
