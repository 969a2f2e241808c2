import numpy as np
import pytest

import csi_agent
from csi_agent.formats.feitcsi import Decoder
from formats import wire
from support import data


@pytest.mark.parametrize(
    ("stored", "he", "valid", "edge"),
    [
        (52, False, 48, 26),
        (114, False, 108, 58),
        (484, False, 468, 250),
        (498, False, 468, 250),
        (484, True, 468, 244),
        (996, True, 980, 500),
        (2020, True, 1960, 1012),
    ],
)
@pytest.mark.parametrize("antennas", [(1, 1), (2, 1), (2, 2)])
def test_tone_plans(stored, he, valid, edge, antennas):
    csi = wire.noise(stored, *antennas, limit=30_000)
    (batch,) = Decoder().feed(wire.feitcsi_record(csi, he=he))
    tones = wire.valid_tones(batch)
    assert np.array_equal(batch.csi[0], csi)
    assert (len(set(tones)), tones[0], tones[-1]) == (valid, -edge, edge)
    assert batch.layout.spacing_hz == (78_125 if he else 312_500)
    assert (batch.sender[0], round(batch.rssi[0])) == (wire.SENDER, -47)


def test_an_unknown_tone_count_has_no_valid_tone():
    (batch,) = Decoder().feed(wire.feitcsi_record(wire.noise(100, 2, 1)))
    assert not batch.layout.valid.any()


def test_the_invalid_tones_of_real_captures_are_just_the_zeroed_pilots():
    for path in data("captures/feitcsi").iterdir():
        for batch in csi_agent.read(path):
            assert np.array_equal(batch.csi.any(axis=(0, 2, 3)), batch.layout.valid), path
