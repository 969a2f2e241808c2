"""Real captures as their users saved them, and files that are no captures at all."""

import gzip
import json
import os
import tracemalloc

import numpy as np
import pytest

import csi_agent
from csi_agent.errors import UserError
from csi_agent.formats import Capture, encode
from csi_agent.formats.decoder import Packed
from csi_agent.formats.summary import Summary
from formats import wire
from support import data

FORMATS = ["intel5300", "atheros", "feitcsi", "nexmon", "esp32"]


def answers(name):
    entries = json.loads(data("captures/expected.json").read_text())
    found = [(data("captures") / e["path"], e["expected"]) for e in entries if e["format"] == name]
    assert found
    return [(path, expected) for path, expected in found if expected["records"]]


def summary_of(path):
    summary = Summary(Capture(path))
    for chunk in summary.capture.chunks():
        summary.add(chunk)
    return summary.to_map()


def in_stored_order(name, path, csi):
    if name == "intel5300":
        content = path.read_bytes()
        start = 0 if content[2] == 0xBB else 2 + int.from_bytes(content[:2], "big")
        return csi[:, [content[start + 18] >> 2 * row & 3 for row in range(3)]]
    if name == "nexmon":
        is_old = b"\x11" * 4 in path.read_bytes()[:1000]
        return (csi.imag + 1j * csi.real if is_old else csi)[:, 0, 0]
    return csi.transpose({"atheros": (0, 2, 1), "feitcsi": (1, 2, 0), "esp32": (0, 1, 2)}[name])


@pytest.mark.parametrize("name", FORMATS)
def test_real_captures_give_their_known_answers(name):
    for path, expected in answers(name):
        found = summary_of(path)
        assert (found["format"], found["simulated"]) == (name, False), path
        assert (found["records"], found["shapes"]) == (expected["records"], expected["shapes"]), (
            path
        )
        assert found["sum_abs2"] == pytest.approx(expected["sum_abs2"], rel=1e-12), path
        if first := expected.get("first_values_re_im"):
            values = in_stored_order(name, path, next(csi_agent.read(path)).csi[0]).ravel()
            assert values[: len(first)].tolist() == [complex(*pair) for pair in first], path


@pytest.mark.parametrize("name", FORMATS)
def test_real_batches_keep_the_contract(name):
    for path, _ in answers(name):
        latest = 0
        for chunk in Capture(path).chunks():
            assert min(batch.t[0] for batch in chunk) >= latest
            latest = max(batch.t[-1] for batch in chunk)
            for batch in chunk:
                layout, valid = batch.layout, wire.valid_tones(batch)
                assert batch.csi.dtype == np.complex64
                assert batch.csi.shape[1:3] == (len(layout.tones), len(layout.antennas))
                assert (np.diff(batch.t) >= 0).all()
                assert len(set(valid)) == len(valid)
                assert not ((batch.rssi > 0) | (batch.rssi < -110)).any()


@pytest.mark.parametrize(
    ("relative", "reason"),
    [
        ("atheros/only_empty_records.dat", "frame without CSI: 70.*sounding"),
        ("esp32/tool_amplitudes_not_iq.csv", "amplitudes only: 106.*CSI_RAW"),
    ],
)
def test_a_capture_without_csi_says_why(relative, reason):
    with pytest.raises(UserError, match=reason):
        list(csi_agent.read(data("captures") / relative))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (bytes(300_000), "no CSI that csi-agent knows"),
        (np.random.default_rng(0).bytes(300_000), "no CSI that csi-agent knows"),
        (b"".join(wire.pcap([b"a DNS query"])), "not a CSI record: 1.*tcpdump"),
        (b"CSI_DATA,1,2,3\n", "damaged: 1.*baud"),
    ],
    ids=["empty", "zeros", "random", "other traffic", "other columns"],
)
def test_other_files_are_refused(tmp_path, content, reason):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(UserError, match=reason):
        list(csi_agent.read(tmp_path / "file"))


def test_what_is_no_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "pipe", tmp_path, tmp_path / "absent"):
        with pytest.raises(UserError, match=path.name):
            Capture(path)


@pytest.mark.parametrize("name", ["intel5300", "atheros", "feitcsi", "picoscenes", "esp32"])
def test_a_log_that_starts_inside_a_record_is_recognised(tmp_path, name):
    (tmp_path / "log.pcap").write_bytes(b"".join(wire.streams()[name][1])[9:])
    found = summary_of(tmp_path / "log.pcap")
    assert (found["format"], found["records"], sum(found["skipped"].values())) == (name, 5, 1)


@pytest.mark.parametrize("name", wire.streams())
def test_a_gzipped_file_reads_the_same(tmp_path, name):
    content = b"".join(wire.streams()[name][1])
    (tmp_path / "plain").write_bytes(content)
    (tmp_path / "packed").write_bytes(gzip.compress(content[:500]) + gzip.compress(content[500:]))
    assert summary_of(tmp_path / "packed") | {"path": 0} == summary_of(tmp_path / "plain") | {
        "path": 0
    }


@pytest.mark.parametrize("start", [b"x" * 5000, b"{\n"])
def test_a_log_that_starts_like_text_is_still_found(tmp_path, start):
    (tmp_path / "log").write_bytes(start + encode.atheros(wire.batch(50, 56, 2, 2)))
    assert np.array_equal(csi_agent.load(tmp_path / "log").csi, wire.noise(50, 56, 2, 2))


def test_a_gzip_stream_that_breaks_off_gives_what_came_before(tmp_path):
    content = gzip.compress(encode.intel5300(wire.batch(2000)), 1)
    (tmp_path / "half.gz").write_bytes(content[: len(content) // 2])
    found = summary_of(tmp_path / "half.gz")
    assert (found["records"], found["skipped"]) == (pytest.approx(1000, abs=20), {"cut short": 1})
    (tmp_path / "none.gz").write_bytes(content[:10] + b"\xff" * 100)
    with pytest.raises(UserError, match="gzip stream is broken"):
        Capture(tmp_path / "none.gz")


@pytest.mark.parametrize(("rate_hz", "is_packed"), [(50, False), (1000, True)])
def test_only_a_fast_radios_packets_stay_packed_and_they_unpack_the_same(
    tmp_path, rate_hz, is_packed
):
    batch = wire.batch(t=np.arange(2000) / rate_hz)
    (tmp_path / "log").write_bytes(encode.intel5300(batch))
    parts = [part for chunk in Capture(tmp_path / "log").chunks(packed=True) for part in chunk]
    assert {isinstance(part.csi, Packed) for part in parts} == {is_packed}
    assert np.array_equal(np.concatenate([part.csi for part in parts]), batch.csi)
    assert np.array_equal(parts[0][5:50][np.array([0, 7])].csi, batch.csi[[5, 12]])


@pytest.mark.parametrize("tones", [56, 1992])  # The larger records are longer than the seam.
def test_records_that_straddle_the_pieces_of_a_file_are_whole(tmp_path, tones):
    csi = wire.noise(200_000 // tones, tones, 2, 2)
    (tmp_path / "log").write_bytes(b"".join(map(wire.feitcsi_record, csi, range(len(csi)))))
    parts = [part.csi for chunk in Capture(tmp_path / "log").chunks(packed=True) for part in chunk]
    assert np.array_equal(np.concatenate(parts), csi)


def test_a_long_file_is_streamed_and_can_be_read_again(tmp_path):
    (tmp_path / "long.dat").write_bytes(encode.intel5300(wire.batch(1000)) * 50 + b"\1")
    capture = Capture(tmp_path / "long.dat")
    tracemalloc.start()
    counts = [sum(len(b) for chunk in capture.chunks() for b in chunk) for _ in range(2)]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (counts, capture.skipped) == ([50_000, 50_000], {"cut short": 1})
    assert peak < 5e6
