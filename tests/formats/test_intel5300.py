from itertools import permutations

import numpy as np
import pytest

import csi_agent
from csi_agent.formats import encode
from csi_agent.formats.intel5300 import Decoder
from formats import wire
from support import data

SELECTION = 18


@pytest.mark.parametrize("rx", [1, 2, 3])
@pytest.mark.parametrize("tx", [1, 2, 3])
def test_every_shape_comes_back_in_physical_antenna_order(rx, tx):
    sent = wire.batch(1, 30, rx, tx)
    for antennas in permutations(range(3), rx):
        selection = sum(antenna << 2 * row for row, antenna in enumerate(antennas))
        (batch,) = Decoder().feed(wire.patched(encode.intel5300(sent), SELECTION, [selection]))
        assert batch.layout.antennas == tuple(sorted(antennas))
        assert np.array_equal(batch.csi, sent.csi[:, :, np.argsort(antennas)])
        assert batch.rssi == pytest.approx(-50, abs=0.5)


def test_a_selection_that_repeats_an_antenna_is_ignored():
    sent = wire.batch(1)
    (batch,) = Decoder().feed(wire.patched(encode.intel5300(sent), SELECTION, [0]))
    assert np.array_equal(batch.csi, sent.csi)


def test_each_width_has_its_own_tones():
    narrow, wide = Decoder().feed(
        encode.intel5300(wire.batch()) + encode.intel5300(wire.batch(width_mhz=40))
    )
    assert wire.valid_tones(narrow)[12:18] == [-4, -2, -1, 1, 3, 5]
    assert (wide.layout.width_mhz, wire.valid_tones(wide)) == (40, list(range(-58, 59, 4)))


def test_other_records_are_stepped_over_and_a_frame_names_the_sender():
    record = encode.intel5300(wire.batch(1))
    frame, status = b"\0\x19\xc1" + bytes(10) + wire.ADDRESS + bytes(8), b"\0\3\xd1ab"
    decoder = Decoder()
    (batch,) = decoder.feed(status + frame + record + record + wire.patched(record, 11, [4]))
    assert batch.sender.tolist() == [wire.SENDER, 0]
    assert decoder.skipped == {"not a CSI record": 1, "shape does not fit": 1}


def test_the_tools_own_sample():
    batch = next(csi_agent.read(data("captures/intel5300/tx_streams_1_2_3.dat")))
    assert batch.csi[0, 0, :, 0].tolist() == [11 - 3j, 10 + 6j, -5 + 14j]
    assert batch.rssi[0] == pytest.approx(-39.08, abs=0.01)


def test_two_of_three_antennas_are_told_apart():
    batches = csi_agent.read(data("captures/intel5300/rx_drops_from_3_to_2.dat"))
    assert {batch.layout.antennas for batch in batches} == {(0, 1, 2), (0, 1), (0, 2)}


def test_a_log_sent_over_the_measured_link_is_not_taken_for_measurements():
    record = encode.intel5300(wire.batch(1))
    frame = (25 + len(record)).to_bytes(2, "big") + b"\xc1" + bytes(24) + record
    assert len(Decoder().feed(frame + record)[0]) == 1
