import gzip
import struct
import zlib
from dataclasses import replace

import msgpack
import numpy as np
import pytest

import csi_agent
from csi_agent.errors import UserError
from csi_agent.formats import Capture
from csi_agent.formats.packing import pack, unpack
from csi_agent.formats.recording import Writer
from formats import wire
from support import ROOT


def record(path, *starts, simulated=False):
    with Writer(path, simulated) as writer:
        for start in starts:
            writer.write([wire.batch(t=[start, start + 1])])
    return path


def times(path):
    return [t for batch in csi_agent.read(path) for t in batch.t]


@pytest.mark.parametrize("scale", [1, 1e-3, 1e6])
def test_packing_loses_nothing(scale):
    sent = wire.batch(antennas=(0, 1, 3))
    sent = replace(sent, csi=sent.csi * np.float32(scale), rssi=sent.rssi * np.nan)
    first, second = unpack(pack([sent, sent[:0], sent[::2]]))
    for field in ("csi", "t", "rssi", "sender"):
        np.testing.assert_array_equal(getattr(first, field), getattr(sent, field))
        assert getattr(first, field).dtype == getattr(sent, field).dtype
    np.testing.assert_equal(vars(first.layout), vars(sent.layout))
    assert second.layout is first.layout


@pytest.mark.parametrize(
    "change",
    [
        {"csi": b"12"},
        {"streams": -1},
        {"antennas": [2, 1, 0]},
        {"radio": "<b>"},
        {"tones": bytes(60)},
        {"spacing_hz": float("nan")},
        {"channel": {}},
        {"t": np.arange(5.0)[::-1].tobytes()},
        {"t": np.full(5, np.inf).tobytes()},
        {"values": "float32", "csi": np.full(5 * 360, np.nan, "<f4").tobytes()},
    ],
)
def test_unsound_batches_are_refused(change):
    (fields,) = msgpack.unpackb(pack([wire.batch()]))
    with pytest.raises(UserError, match="malformed"):
        unpack(msgpack.packb([fields | change]))


def test_a_recording_is_private_and_can_be_added_to(tmp_path):
    path = record(tmp_path / "a.csi", 100, 110)
    assert times(record(path, 0, 2)) == [0, 1, 10, 11, 11, 12, 13, 14]
    assert path.stat().st_mode & 0o077 == 0
    assert (Capture(path).format, Capture(path).simulated) == ("recording", False)


def test_other_files_are_never_written_to(tmp_path):
    (tmp_path / "notes").write_text("mine")
    for path in (tmp_path / "notes", record(tmp_path / "sim.csi", 0, simulated=True)):
        before = path.read_bytes()
        with pytest.raises(UserError, match="choose another file"):
            Writer(path)
        assert path.read_bytes() == before


def test_a_power_cut_costs_one_chunk(tmp_path):
    path = record(tmp_path / "a.csi", 0, 2)
    path.write_bytes(path.read_bytes()[:-40])
    record(path, 4, 6)
    path.write_bytes(path.read_bytes()[:-40])
    capture = Capture(path)
    assert [t for (batch,) in capture.chunks() for t in batch.t] == [0, 1, 4, 5]
    assert capture.skipped == {"damaged": 1, "cut short": 1}


def test_a_newer_version_is_refused(tmp_path):
    path = record(tmp_path / "a.csi", 0)
    path.write_bytes(path.read_bytes().replace(b"recording 1", b"recording 2"))
    with pytest.raises(UserError, match=r"version 2.*upgrade"):
        times(path)


def test_version_1_still_opens():
    capture = Capture(ROOT / "tests/fixtures/recording-v1.csi")
    batches = [batch for chunk in capture.chunks() for batch in chunk]
    assert (capture.simulated, capture.skipped, len(batches)) == (True, {}, 2)
    assert {(batch.layout.radio, batch.csi.shape[1:]) for batch in batches} == {
        ("esp32", (52, 1, 1))
    }


@pytest.mark.parametrize(
    "chunk",
    [
        struct.pack("<4sII", b"\xf0CSI", 5_000_000, 0),
        struct.pack("<4sII", b"\xf0CSI", 2**31, 0),
        struct.pack("<4sIIc", b"\xf0CSI", 1, zlib.crc32(b"x"), b"x"),
        struct.pack("<4sIIc", b"\xf0CSI", 1, zlib.crc32(b"\x90"), b"\x90"),
    ],
    ids=["wrong checksum", "too long", "no batches", "empty"],
)
def test_a_small_gzip_of_bad_chunks_is_refused(tmp_path, chunk):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"csi-agent recording 1\n" + chunk * 500_000, 1))
    with pytest.raises(UserError, match="far more bad chunks"):
        times(tmp_path / "a.gz")
