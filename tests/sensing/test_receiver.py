from dataclasses import replace

import numpy as np
import pytest

from csi_agent.common.batch import Layout
from csi_agent.sensing.features.sample import MAX_PACKETS, MAX_TONES
from csi_agent.sensing.receiver import Receiver
from signals import AP, STRAY, Levels, batch, cuts, layout, steady


def observe(*chunks, wanted=None, senders=()):
    receiver = Receiver(Levels(), senders)
    return [receiver.observe(heard.get("1"), wanted) for _, heard in cuts(*chunks)]


def link(**options):
    return observe([steady(0, **options)])[0].link


def two_senders(start, seconds, share):
    """One series in which `share` of the packets are another sender's, at level 9."""
    mixed = steady(start, seconds)
    other = np.arange(len(mixed)) % 20 >= 20 * (1 - share)
    mixed.sender[other], mixed.csi.real[other] = STRAY, 9
    return [mixed]


def test_frames_of_other_senders_are_counted_and_kept_out():
    for seen in observe(two_senders(0, 5, 0.25)):
        assert (seen.link.sender, seen.features["level"]) == (AP, 1)
        assert (seen.packets, seen.used, seen.losses) == (20, 15, {"other_sender": 5})


def test_the_sender_changes_only_when_another_clearly_leads():
    seconds = observe(two_senders(0, 5, 0.25), two_senders(5, 30, 0.6), two_senders(35, 10, 0.9))
    assert {seen.link.sender for seen in seconds[:35]} == {AP}
    assert seconds[-1].link.sender == STRAY
    assert {float(seen.features["level"]) for seen in seconds} == {1, 9}  # never a blend


@pytest.mark.parametrize("choice", [{"senders": [AP]}, {"wanted": link()}])
def test_a_filter_or_the_site_picks_a_minority_sender(choice):
    assert {seen.link.sender for seen in observe(two_senders(0, 20, 0.9), **choice)} == {AP}


def test_sparse_strays_never_displace_the_sites_link():
    seconds = observe([steady(0, 3)], [steady(3, 100, rate_hz=1, sender=STRAY)], wanted=link())
    assert {seen.link for seen in seconds} == {link()}


@pytest.mark.parametrize("other", [{"streams": 1}, {"antennas": (0, 2)}, {"width_mhz": 80}])
def test_a_minority_of_other_shapes_is_kept_apart(other):
    for seen in observe([steady(0, 5), steady(0.01, 5, rate_hz=5, level=9, **other)]):
        assert (seen.link, seen.features["level"], seen.losses) == (link(), 1, {"other_layout": 5})


def test_packets_with_a_spare_antenna_serve_a_link_with_fewer():
    three = steady(0.01)
    three.csi[:, :, 1] = 9
    (seen,) = observe([steady(0, antennas=(0, 2)), three], wanted=link(antennas=(0, 2)))
    assert seen.sample.csi.shape == (40, 30, 2, 2)
    assert (seen.sample.csi.real == 1).all()
    assert (np.diff(seen.sample.t) > 0).all()


def test_a_sender_or_channel_that_the_radio_does_not_name_fits_any():
    assert link(sender=0, channel=0).fits(link())
    assert link().fits(link(sender=0, channel=0))
    assert link(channel=11).changes(link()) == ["channel 11 (taught: 6)"]


def test_only_valid_tones_are_kept_in_ascending_order():
    tones = np.array([0, 1, 2, -2, -1], np.int16)
    packets = replace(steady(0, tones=5), layout=Layout("esp32", tones, tones != 0, (0, 1, 2)))
    packets.csi.real[:] = np.where(tones, tones, 1e6)[:, None, None]
    sample = observe([packets])[0].sample
    assert sample.tones.tolist() == sample.csi[3, :, 0, 0].real.tolist() == [-2, -1, 1, 2]


def test_a_layout_with_no_valid_tones_gives_nothing_and_says_why():
    (seen,) = observe([steady(0, valid=False)])
    assert (seen.sample, seen.link, seen.losses) == (None, None, {"no_usable_tones": 20})


def test_the_decoders_name_for_a_fault_is_the_loss():
    errored = replace(steady(0), layout=replace(layout(valid=False), fault="errored"))
    assert observe([errored])[0].losses == {"errored": 20}


@pytest.mark.parametrize("patterns", [1, 2])
@pytest.mark.parametrize("rate_hz", [2, 20, 300])
def test_a_buffer_that_never_changes_is_a_fault_until_it_does(rate_hz, patterns):
    frozen = steady(0, 6, rate_hz)
    frozen.csi[:] = 1 + np.arange(len(frozen))[:, None, None, None] % patterns
    *stuck, _, recovered = observe([frozen], [steady(6, 2, rate_hz)])
    for seen in stuck[2 * (rate_hz == 2) :]:
        assert (seen.sample, seen.used, seen.losses) == (None, 0, {"frozen": rate_hz})
    assert (recovered.used, recovered.losses) == (rate_hz, {})


@pytest.mark.parametrize("radio", ["intel5300", "nexmon", "esp32"])
@pytest.mark.parametrize("value", [0, 50])
def test_nulls_among_the_valid_tones_are_a_fault(radio, value):
    packets = steady(0, 4, rate_hz=5, radio=radio)
    packets.csi[:, 14] = value
    assert observe([packets])[-1].losses == {"misplaced_nulls": 5}


def test_a_deep_fade_or_a_dead_antenna_is_no_misplaced_null():
    packets = steady(0, 4)
    packets.csi[:] *= np.abs(np.linspace(-14, 15, 30))[:, None, None]
    packets.csi[:, :, 0] = 0
    assert not any(seen.losses for seen in observe([packets]))


def ramp(tones, width_mhz=20, channel=6, centre=0):
    """Each value's real part is its tone, counted from `centre`."""
    tones = np.array(tones, np.int16)
    shape = Layout("esp32", tones, np.full(len(tones), True), (0,), width_mhz, channel)
    packets = replace(steady(0, tones=len(tones), antennas=(0,), streams=1), layout=shape)
    packets.csi.real[:] = (tones - centre)[:, None, None]
    return [packets]


WITH_ONE, WITHOUT_ONE, WIDE = np.r_[-26:0, 1:27], np.r_[-26:0, 2:27], np.r_[-58:-1, 2:59]


@pytest.mark.parametrize(
    ("taught", "later"),
    [
        (ramp(WITH_ONE), ramp(WITHOUT_ONE)),
        (ramp(WITHOUT_ONE), ramp(WITH_ONE)),
        *(
            (ramp(WITHOUT_ONE, channel=channel), ramp(WIDE, 40, channel, centre))
            for channel, centre in [(1, -32), (11, 32), (36, -32), (40, 32), (149, -32), (161, 32)]
        ),
    ],
)
def test_a_secondary_channel_that_comes_or_goes_leaves_the_link_as_taught(taught, later):
    wanted = observe(taught)[0].link
    (seen,) = observe(later, wanted=wanted)
    assert seen.link == wanted
    np.testing.assert_allclose(seen.sample.csi[0, :, 0, 0].real, seen.sample.tones, atol=1e-6)


@pytest.mark.parametrize("later", [ramp(WIDE, 40), ramp(WITH_ONE[::2]), ramp(WITHOUT_ONE[1:])])
def test_tones_that_cannot_serve_the_taught_link_are_another_link(later):
    wanted = observe(ramp(WITHOUT_ONE))[0].link
    assert not observe(later, wanted=wanted)[0].link.fits(wanted)


def test_wide_fast_signals_are_thinned_evenly_from_edge_to_edge():
    narrow_tones = replace(layout(tones=996), spacing_hz=78_125.0)
    sample = observe([replace(steady(0, rate_hz=300, tones=996), layout=narrow_tones)])[0].sample
    assert sample.csi.shape[:2] == (MAX_PACKETS, MAX_TONES)
    assert sample.csi.flags.c_contiguous
    assert (sample.tones[0], sample.tones[-1]) == (-498 / 4, 497 / 4)
    assert np.ptp(np.diff(sample.tones)) <= 0.25
    assert np.diff(sample.t).max() < 0.014


def test_a_burst_keeps_all_its_packets():
    assert len(observe([batch(np.linspace(0, 0.01, 90))])[0].sample.t) == 90


@pytest.mark.parametrize(("gap_s", "level"), [(5, 2), (6, 3)])
def test_the_front_end_starts_afresh_only_after_a_long_gap(gap_s, level):
    assert observe([steady(0)], [steady(1 + gap_s, level=3)])[-1].features["level"] == level
