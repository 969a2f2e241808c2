import numpy as np
import pytest

from csi_agent.formats.mt76 import Decoder
from formats import wire


@pytest.mark.parametrize("counted", [True, False])
def test_antenna_pairs_are_joined_in_either_numbering(counted):
    csi, decoder = wire.noise(3, 64, 2, 2, limit=30_000), Decoder()
    records = [
        wire.mt76_record(csi[n, :, rx, tx], 5000 * n, rx, tx, counted=counted)
        for n, tx, rx in np.ndindex(3, 2, 2)
    ]
    early, late = decoder.feed(records, 1.0) + decoder.feed([])
    assert np.array_equal(np.concatenate([early.csi, late.csi]), csi)
    assert [*early.t, *late.t] == [0, 0.005, 0.01]
    assert (late.sender[0], late.rssi[0], late.layout.radio) == (wire.SENDER, -50, "mt76")


@pytest.mark.parametrize(("width", "edges"), [(0, (6, 58)), (1, (6, 122)), (2, (-122, 122))])
def test_a_narrow_frame_fills_only_its_part(width, edges):
    decoder = Decoder()
    decoder.feed([wire.mt76_record(wire.noise(256), width=width, primary=2)])
    tones = wire.valid_tones(*decoder.feed([]))
    assert (tones[0], tones[-1]) == edges


def test_bad_records_are_counted():
    decoder, whole = Decoder(), wire.mt76_record(wire.noise(64))
    bad = [whole[:300], wire.mt76_record(wire.noise(0)), wire.mt76_record(wire.noise(61))]
    assert decoder.feed(bad) + decoder.feed([]) == []
    assert decoder.skipped == {"damaged": 1, "frame without CSI": 1, "shape does not fit": 1}
