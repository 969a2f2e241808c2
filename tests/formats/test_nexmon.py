from collections import Counter
from itertools import product

import numpy as np
import pytest

import csi_agent
from csi_agent.errors import UserError
from csi_agent.formats.nexmon import Decoder, PcapDecoder
from csi_agent.formats.tones import fft_order
from formats import wire
from support import data


def channel(bins, centre=0, width_mhz=None):
    """A smooth channel over the frame's band, and noise beside it."""
    offset = fft_order(bins) - centre
    inside = (np.abs(offset) < (width_mhz or bins / 3.2) * 1.6 - 3) & (offset != 0)
    smooth = 900 * np.exp(-0.2j * offset) + 400 * np.exp(-0.5j * offset)
    return np.round(smooth * inside + wire.noise(bins, limit=90)).astype(np.complex64)


def live(*datagrams, chip=None):
    decoder = Decoder(chip)
    return decoder.feed([(d, 7 + n / 100) for n, d in enumerate(datagrams)]) + decoder.feed([])


@pytest.mark.parametrize("header", ["new", "old", "plus", "2018"])
@pytest.mark.parametrize("bins", [64, 128, 256])
def test_every_header_gives_the_same_values(header, bins):
    (batch,) = live(wire.nexmon_datagram(channel(bins), header=header))
    assert np.array_equal(batch.csi[0, :, 0, 0], channel(bins))
    assert (batch.sender[0], batch.layout.width_mhz) == (wire.SENDER, bins / 3.2)
    assert batch.layout.channel == (0 if header == "2018" else 36)
    np.testing.assert_equal(batch.rssi, [-60 if header in ("new", "plus") else np.nan])


@pytest.mark.parametrize("container", [wire.pcap, wire.pcapng])
@pytest.mark.parametrize("link", wire.LINK_HEADERS)
@pytest.mark.parametrize(("order", "ticks"), [("<", 10**6), (">", 10**9)])
def test_every_container_and_link_type(container, link, order, ticks):
    payloads = [wire.nexmon_datagram(channel(64), n) for n in range(3)]
    decoder = PcapDecoder()
    batches = wire.decoded(decoder, b"".join(container([*payloads, b"hi"], link, order, ticks)))
    assert wire.packets_of(batches) == [(t, channel(64).tobytes()) for t in (0, 0.25, 0.5)]
    assert decoder.skipped == {"not a CSI record": 1}


def test_a_short_snap_length_is_named():
    header, packet = wire.pcap([wire.nexmon_datagram(channel(64))])
    decoder = PcapDecoder()
    assert not wire.decoded(decoder, header + wire.patched(packet, 8, [96, 0])[: 16 + 96])
    assert decoder.skipped == {"cut short": 1}


def test_cores_and_streams_are_joined_even_across_feeds():
    csi, decoder = wire.noise(64, 2, 3), Decoder()
    pairs = list(product(range(2), range(3)))
    frame = [(wire.nexmon_datagram(csi[:, c, s], 0, 2 * c, s), 1.0) for c, s in pairs]
    assert decoder.feed(frame[:4]) == []
    (first,) = decoder.feed(frame[4:] + frame)  # Control frames all have sequence number 0.
    (second,) = decoder.feed([])
    assert np.array_equal(first.csi, [csi])
    assert np.array_equal(second.csi, [csi])
    assert first.layout.antennas == (0, 2)


def test_a_frame_that_lost_a_datagram_is_kept_but_unusable():
    (batch,) = live(*(wire.nexmon_datagram(channel(64), 0, *p) for p in [(0, 0), (0, 1), (1, 1)]))
    assert (batch.csi.shape, wire.valid_tones(batch)) == ((3, 64, 1, 1), [])


@pytest.mark.parametrize("primary", range(4))
def test_each_frame_width_is_a_layout_of_its_own(primary):
    bands = {20: 64 * primary - 96, 40: 128 * (primary // 2) - 64, 80: 0}
    frames = [channel(256, centre, width) for width, centre in bands.items()]
    repeated = np.tile(np.fft.fftshift(channel(64)), 4)
    batches = live(*(wire.nexmon_datagram(csi, primary=primary) for csi in [repeated, *frames]))
    assert [(b.layout.width_mhz, len(b)) for b in batches] == [(20, 2), (40, 1), (80, 1)]
    for batch in batches:
        assert np.abs(batch.csi[0, batch.layout.valid]).min() > 300
        assert batch.layout.channel == 36 + 4 * primary


def test_the_user_can_name_the_chip():
    datagram = wire.nexmon_datagram(np.zeros(64))[:18] + bytes.fromhex("79104c00") * 64
    assert live(datagram)[0].csi[0, 0] == 0x1079 + 0x4C * 1j
    assert live(datagram, chip="BCM4358")[0].csi[0, 0] == -0.375 + 1.0234375j
    with pytest.raises(UserError, match="43455c0"):
        Decoder("4321")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bcm4358_80mhz_2x2", {(80, 2, 2): 1}),
        ("bcm4339_80mhz", {(20, 1, 3): 60, (20, 1, 1): 1}),
        ("bcm4366c0_80mhz", {(20, 1, 1): 293}),
        ("bcm4366c0_80mhz_4x4_modified_firmware", {(80, 4, 4): 9}),
        ("pi_20mhz_rssi_header", {(20, 1, 1): 1189}),
        ("pi_80mhz_long_plus_header", {(20, 1, 1): 113, (80, 1, 1): 64}),
    ],
)
def test_real_frames_have_their_width_and_no_junk_among_valid_tones(name, expected):
    found = Counter()
    for batch in csi_agent.read(data(f"captures/nexmon/{name}.pcap")):
        found[(batch.layout.width_mhz, *batch.csi.shape[2:])] += len(batch)
        level = np.abs(batch.csi[:, batch.layout.valid]).mean(axis=(0, 2, 3))
        assert level.max() < 4 * np.median(level)
    assert found == expected


def test_real_senders_are_told_apart():
    batches = csi_agent.read(data("captures/nexmon/pi_40mhz_old_header_two_senders.pcap"))
    assert {int(s) for batch in batches for s in batch.sender} == {0x40EC99CCD98B, 0x3C846AD0D6B2}
