from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi_agent.input.simulator import RADIOS, Conditions, Simulation
from csi_agent.native import lib
from csi_agent.sensing import recorded
from csi_agent.sensing.features.sample import Sample
from csi_agent.sensing.features.window import Window
from csi_training.scenes import listen
from support import data


def samples(people, radio="intel5300", seconds=3):
    room = Simulation(3, radio)
    room.walk(people)
    return [second["1"] for second in listen(room, seconds)]


def last_features(seconds):
    return list(map(Window().push, seconds))[-1]


def smooth_channel(rng, tones, packets):
    """Three echoes that turn slowly, on two antennas and two streams, with no offsets."""
    t = np.arange(packets) / 50
    echoes = rng.normal(size=(3, 2, 2)) * [[[0.3]], [[0.2]], [[0.2]]] + [[[2]], [[0]], [[0]]]
    turns = np.exp(1j * (np.outer(t, [0, 9, -14])[:, None] + np.outer(tones, [0, 0.1, -0.15])))
    return t, np.einsum("nke,ers->nkrs", turns, echoes)


def test_statistics_match_a_plain_statement_of_them():
    tones = RADIOS["ath9k"].tones.astype(np.float32)
    t, csi = smooth_channel(np.random.default_rng(0), tones, 100)
    features = last_features(
        Sample(csi[at].astype(np.complex64), np.float32(t[:50]), np.zeros(50, np.float32), tones)
        for at in (slice(50), slice(50, 100))
    )

    unit = csi / np.sqrt((np.abs(csi) ** 2).mean((1, 3), keepdims=True))
    for lag, packets in ((2, 1), (4, 4), (6, 16)):
        coherence = (unit[50:] * unit[50 - packets : -packets].conj()).mean((1, 3))
        change = np.log(1 - np.abs(coherence[::2]) ** 2).mean(0)
        # Taking out the best timing offset takes a little of the movement with it.
        assert features["motion"][lib.MOTION_CHANGE + lag] == pytest.approx(change.mean(), abs=0.35)
    amplitude = np.log(np.abs(unit[50:]).mean(0) + 0.03).reshape(56, 4)
    cosines = np.cos(np.pi * np.outer(np.arange(lib.POOL_TERMS), np.arange(56) + 0.5) / 56) / 56
    found = features["shape"][:, lib.PROFILE_AMPLITUDE]
    assert found == pytest.approx((cosines @ amplitude).T, abs=1e-4)


def test_the_amplitudes_change_matches_a_plain_statement_of_it():
    seconds = samples(1, "nexmon", 6)
    cosines = np.cos(np.pi * np.outer(np.arange(52) + 0.5, np.arange(1, 9)) / 52) * (2 / 52) ** 0.5
    amplitudes = [np.abs(sample.csi[..., 0, 0]) for sample in seconds]
    means = [(a / np.linalg.norm(a, axis=1, keepdims=True)).mean(0) @ cosines for a in amplitudes]
    plain = [np.log(np.square(means[-1] - means[-1 - back]).sum()) for back in (1, 2, 4)]
    found = last_features(seconds)["motion"][lib.MOTION_AMPLITUDE + 3 :][:3]
    assert found == pytest.approx(plain, abs=0.3)  # less the outliers


@pytest.mark.parametrize("faults", [{}, {"switches": ((0.2, 1e-3),)}, {"noise": 4}])
def test_noise_of_any_size_or_shape_is_about_as_large_as_noise(faults):
    room = Simulation(3, "esp32", conditions=Conditions(draught=0, **faults))
    found = list(map(Window().push, (second["1"] for second in listen(room, 30))))[3:]
    over = np.mean([x["motion"][lib.MOTION_OVER_NOISE :][: lib.POOL_SPANS] for x in found], 0)
    assert np.abs(over).max() < 0.5


@given(st.integers(0, 2**32), st.sampled_from(sorted(RADIOS)))
def test_a_radios_gain_and_offsets_change_nothing(seed, radio):
    rng, clean = np.random.default_rng(seed), samples(2, radio)

    def spoil(sample):
        chains = (len(sample.t), 1, sample.csi.shape[2], 1)
        timing = rng.normal(0, 0.15, (len(sample.t), 1, 1, 1)) * sample.tones[:, None, None]
        gain = rng.lognormal(0, 1, chains) * np.exp(1j * (timing + rng.uniform(0, 7, chains)))
        return replace(sample, csi=(sample.csi * gain).astype(np.complex64))

    expected, found = last_features(clean), last_features(map(spoil, clean))
    for key in expected:
        assert found[key] == pytest.approx(expected[key], abs=0.05), key


@given(
    st.integers(1, 70),
    st.integers(1, 9),
    st.integers(1, 4),
    st.lists(st.tuples(st.integers(1, 120), st.sampled_from([0, 1, 1e30, np.nan])), max_size=5),
)
def test_any_layout_and_values_give_finite_features_or_none(tones, chains, streams, seconds):
    rng, window = np.random.default_rng(0), Window()
    for packets, size in seconds:
        parts = rng.normal(size=(packets, tones, chains, streams, 2)).astype(np.float32)
        parts[::2] *= size
        t = np.sort(rng.random(packets, np.float32))
        index = np.arange(tones, dtype=np.float32)
        features = window.push(Sample(parts.view(np.complex64)[..., 0], t, t, index))
        assert all(np.isfinite(values).all() for values in (features or {}).values())


def test_one_wild_packet_is_not_movement():
    quiet = samples(0)
    wild = quiet[-1].csi.copy()
    wild[20] = np.random.default_rng(0).normal(0, 30, wild.shape[1:])
    stir = last_features([*quiet[:-1], replace(quiet[-1], csi=wild)])["stir"]
    assert stir == pytest.approx(last_features(quiet)["stir"], abs=0.3)


def test_a_long_silence_is_not_bridged():
    first, second, third = samples(1)
    assert last_features([first, second, None, None, third])
    assert last_features([first, second, *[None] * 9, third]) is None


@pytest.mark.parametrize("room", "ab")
def test_real_walkers_move_and_real_empty_rooms_do_not(room):
    def share(people):
        seconds = recorded.samples([data(f"crowd-intel/room-{room}/{people}.dat")])
        found = filter(None, map(Window().push, (second.get("1") for second in seconds)))
        return np.mean([x["motion"][lib.MOTION_AMPLITUDE + 1] > -8 for x in found])

    assert share(0) < 0.02
    assert share(1) > 0.9
