import numpy as np
import pytest

from csi_agent.formats import encode
from csi_agent.formats.atheros import Decoder
from formats import wire

PHY_ERROR, TX, CSI = 14, 20, 27
ONE = encode.atheros(wire.batch(1, 56, 3, 2))


@pytest.mark.parametrize("order", ["little", "big"])
@pytest.mark.parametrize(
    "shape", [(56, 1, 1), (56, 3, 1), (56, 2, 2), (56, 3, 2), (114, 2, 3), (114, 3, 3)]
)
@pytest.mark.parametrize("framing", ["log", "marked log", "log with trailers", "TCP client"])
def test_every_framing_and_byte_order(order, shape, framing):
    sent = wire.batch(3, *shape, channel=149)
    content = {"little": b"\x00", "big": b"\xff"}[order] * (framing == "marked log")
    for n in range(3):
        record = encode.atheros(sent[n : n + 1], order)
        trailed = record[2:] + record[:2]
        content += {
            "log with trailers": len(trailed).to_bytes(2, order) + trailed,
            "TCP client": len(trailed).to_bytes(4, "little") + trailed,
        }.get(framing, record)
    decoder = Decoder()
    (batch,) = wire.decoded(decoder, content)
    for field in ("csi", "t", "rssi", "sender"):
        assert np.array_equal(getattr(batch, field), getattr(sent, field))
    assert (batch.layout.channel, batch.layout.width_mhz) == (149, 20 if shape[0] == 56 else 40)
    assert not decoder.skipped


def test_the_receive_chain_varies_fastest():
    (batch,) = Decoder().feed(wire.patched(ONE, CSI, bytes.fromhex("543c7dc6f7eba740")))
    assert batch.csi[0, 0, :, 0].tolist() == [-177 + 84j, -33 + 103j, 41 - 21j]


def test_two_chains_keep_their_numbers():
    (batch,) = Decoder().feed(encode.atheros(wire.batch(1, 56, 2, 1, antennas=(0, 2))))
    assert batch.layout.antennas == (0, 2)


def test_an_errored_frame_has_no_valid_tone():
    good, errored = Decoder().feed(ONE + wire.patched(ONE, PHY_ERROR, [7]))
    assert (len(wire.valid_tones(good)), wire.valid_tones(errored)) == (56, [])


def test_records_without_a_fitting_matrix_are_counted_apart():
    empty = wire.patched(wire.patched(ONE, 0, [49, 0]), 10, [0, 0])[:CSI] + ONE[-24:]
    decoder = Decoder()
    (batch,) = decoder.feed(empty + wire.patched(ONE, TX, [0]) + wire.patched(ONE, TX, [3]) + ONE)
    assert len(batch) == 1
    assert decoder.skipped == {"frame without CSI": 1, "shape does not fit": 2}


def test_a_frame_with_a_bad_crc_names_no_sender():
    record = wire.patched(ONE, CSI, [8])
    (batch,) = Decoder().feed(record[:-24] + record[CSI : CSI + 24])
    assert batch.sender.tolist() == [0]


def test_a_logger_may_leave_the_frames_out():
    record = wire.patched(ONE[:-24], 0, (len(ONE) - 26).to_bytes(2, "little"))
    (batch,) = Decoder().feed(record * 3)
    assert batch.sender.tolist() == [0, 0, 0]
