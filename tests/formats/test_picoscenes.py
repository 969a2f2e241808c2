import csiread
import numpy as np
import pytest

import csi_agent
from csi_agent.errors import UserError
from csi_agent.formats.picoscenes import Decoder
from formats import wire
from support import data


def by_csiread(path, shape):
    log = csiread.Picoscenes(str(path), {"CSI": list(shape)}, if_report=False)
    log.read()
    return log.raw["CSI"]["CSI"], log.raw["CSI"]["SubcarrierIndex"]


def test_a_real_file_has_csireads_values_in_the_order_of_the_antennas():
    path = data("reported/picoscenes_iwl5300.csi")
    theirs, tones = by_csiread(path, (30, 3, 1))
    two, three = csi_agent.read(path)
    assert (two.layout.antennas, two.layout.channel) == ((0, 2), 2)
    assert np.array_equal(two.layout.tones, tones[0])
    assert np.array_equal(two.csi[0], theirs[0, :, [1, 0]].swapaxes(0, 1))  # stored as C, A
    ours = [*two.csi, *three.csi]
    assert sorted(np.abs(csi).sum().round() for csi in ours) == sorted(
        np.abs(theirs).sum(axis=(1, 2, 3)).round()
    )


@pytest.mark.parametrize(
    ("card", "shape", "frame_format", "width", "radio"),
    [
        ("5300", (30, 3, 2), 1, 20, "intel5300"),
        ("5300", (30, 3, 1), 1, 40, "intel5300"),
        ("9300", (56, 3, 2), 1, 20, "ath9k"),
        ("9300", (114, 2, 3), 1, 40, "ath9k"),
        ("2000", (52, 2, 1), 0, 20, "iwlwifi"),
        ("2000", (242, 2, 2), 2, 80, "iwlwifi"),
        ("2100", (242, 2, 1), 3, 20, "iwlwifi"),
        ("2100", (2020, 1, 1), 3, 160, "iwlwifi"),
    ],
)
def test_every_card_agrees_with_csiread(tmp_path, card, shape, frame_format, width, radio):
    csi, path = wire.noise(*shape), tmp_path / "rx.csi"
    path.write_bytes(wire.picoscenes_frame(csi, 0, card, (1, 4, 4), frame_format, width))
    (batch,), (theirs, tones) = csi_agent.read(path), by_csiread(path, shape)
    valid = batch.layout.valid
    assert (batch.layout.radio, batch.layout.width_mhz) == (radio, width)
    assert np.array_equal(batch.csi[0], csi)
    # csiread takes an AX's pilots out at the wrong places, so it is right only up to the first.
    sure = np.argmin([*valid, False])
    assert np.array_equal(batch.layout.tones[:sure], tones[0, :sure])
    if radio == "iwlwifi":  # It also lets the antenna vary fastest, unlike PicoScenes itself.
        theirs = theirs.swapaxes(2, 3).reshape(theirs.shape)
    assert np.array_equal(batch.csi[0, :sure], theirs[0, :sure])


@pytest.mark.parametrize("versions", [(1, 1, 1), (1, 2, 2), (1, 3, 3), (1, 4, 4), (2, 5, 5)])
def test_every_version(versions):
    csi = wire.noise(56, 2, 2)
    frames = [wire.picoscenes_frame(csi, us, "9300", versions) for us in (2**32 - 500, 2**32 + 500)]
    (batch,) = Decoder().feed(b"".join(frames))
    assert np.array_equal(batch.csi[1], csi)
    assert (batch.t[1], batch.rssi[1], batch.sender[1]) == (0.001, -50, wire.SENDER)
    assert batch.layout.channel == 6


def test_a_file_from_another_device_names_those_that_are_read(tmp_path):
    (tmp_path / "usrp.csi").write_bytes(wire.picoscenes_frame(wire.noise(56, 1, 1), card="1234"))
    with pytest.raises(UserError, match=r"shape does not fit: 1.*AX210"):
        list(csi_agent.read(tmp_path / "usrp.csi"))
