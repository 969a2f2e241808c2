"""Seeded fuzzing of the capture parsers. `make fuzz` runs it with a million inputs for each."""

import os
import random
import subprocess
import zlib
from contextlib import suppress

import numpy as np
import pytest

from csi_agent.errors import UserError
from csi_agent.formats import mt76, packing, recording
from csi_agent.formats.capture import recognise
from formats import kept, wire
from support import ROOT, program

INPUTS = int(os.environ.get("FUZZ_INPUTS", 3000))
pytestmark = pytest.mark.xdist_group("capture fuzzing")  # The fuzzer is built once.


def seeds():
    found = {name: [b"".join(pieces)] for name, (_, pieces) in wire.streams(2).items()}
    found["esp32"] += [wire.esp32_line(wire.noise(53), 0, kind) for kind in ("c5", "esp-csi")]
    found["esp32"] += [wire.esp32_line(wire.noise(3), 0, "radar", array="AAECAwQF")]
    datagrams = [
        [wire.nexmon_datagram(wire.noise(bins), core=n, header=header, chip=0) for n in (0, 1)]
        for header, bins in [("new", 64), ("old", 128), ("plus", 64), ("2018", 256)]
    ]
    records = [[wire.mt76_record(wire.noise(64), counted=counted)] for counted in (True, False)]
    found["pcap"] += [b"".join(wire.pcap(payloads, 113, ">", 10**9)) for payloads in datagrams]
    for name, frames in [("nexmon", datagrams), ("mt76", records)]:
        found[name] = [b"".join(len(m).to_bytes(2, "little") + m for m in f) for f in frames]
    found["picoscenes"] += [
        wire.picoscenes_frame(wire.noise(56, 2, 1), 0, card, (2, 5, 5)) for card in ("9300", "2000")
    ]
    found["esp32"] += [wire.esp32_line(wire.noise(3), 0, array='"[1.5, -2e1;+3 4,.5,6.]"')]
    return found | {"sanitise": [bytes(range(200))]}


SEEDS = seeds()


@pytest.fixture(scope="module")
def fuzzer(tmp_path_factory):
    binary = tmp_path_factory.mktemp("fuzz") / "fuzzer"
    checks = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    # Tracing every comparison would make the run several times slower.
    speed = ["-O1", "-gline-tables-only", "-fno-sanitize-coverage=trace-cmp"]
    sources = [ROOT / "tests/formats/fuzz.c", *wire.C_SOURCES]
    command = [program("clang"), *checks, *speed, "-I", wire.NATIVE, *sources, "-o", binary]
    subprocess.run(command, check=True)
    return binary


@pytest.mark.parametrize("parser", SEEDS)
def test_c_parsers_under_sanitizers(fuzzer, parser, tmp_path):
    for number, seed in enumerate(SEEDS[parser]):
        (tmp_path / str(number)).write_bytes(seed)
    longest = max(map(len, SEEDS[parser])) + 200
    done = subprocess.run(
        [fuzzer, "-seed=1", f"-runs={INPUTS}", f"-max_len={longest}", "-timeout=60", "."],
        cwd=tmp_path,
        env=os.environ | {"FUZZ_PARSER": parser},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]


def mutants(originals, count):
    rng = random.Random(1)
    for _ in range(count):
        content = bytearray(rng.choice(originals))
        for _ in range(rng.randint(1, 3)):
            at, size = rng.randrange(len(content) + 1), rng.choice([1, 1, 1, 2, 4, 30])
            new = rng.choice([rng.randbytes(size), bytes(size), b"\xff" * size, b"7" * size])
            content[at : at + rng.choice([size, size, size, 0, 9])] = new
        yield bytes(content)


def check(batches):
    """Gives the number of packets, so that a test can show that some mutants were read."""
    packets = 0
    for batch in batches:
        packets += len(batch)
        layout = batch.layout
        assert batch.csi.shape[:3] == (len(batch.t), len(layout.tones), len(layout.antennas))
        assert layout.valid.shape == layout.tones.shape
        assert np.isfinite(batch.csi).all()
    return packets


@pytest.mark.parametrize("name", [*wire.streams(), "mt76"])
def test_whatever_c_accepts_has_a_layout(name):
    make = mt76.Decoder if name == "mt76" else wire.streams()[name][0]
    for content in mutants(SEEDS[name], INPUTS // 10):
        decoder = make()
        with suppress(UserError):
            recognise(content)
        if name == "mt76":
            check(decoder.feed([content[2:]]) + decoder.feed([]))
        else:
            check(wire.decoded(decoder, content))


@pytest.mark.parametrize("way", kept.WAYS)
def test_whatever_a_table_seems_to_be_it_is_read_or_refused(way):
    original = kept.text(way, packets=3).encode()
    packets = 0
    for content in mutants([original], INPUTS // 100):
        with suppress(UserError):
            if found := recognise(content):
                packets += check(wire.decoded(found[1], content))
    assert packets


PACKED = packing.pack([wire.batch(2, 2, 1, 1)])


def test_packed_chunks():
    packets = 0
    for content in mutants([PACKED], INPUTS):
        with suppress(UserError):
            packets += check(packing.unpack(content))
    assert packets


def test_recordings():
    frame = b"\xf0CSI" + np.array([len(PACKED), zlib.crc32(PACKED)], "<u4").tobytes() + PACKED
    original = recording.MAGIC + b"1\n" + frame * 2
    assert len(wire.decoded(recording.Reader(), original)) == 2
    for content in mutants([original], INPUTS):
        with suppress(UserError):
            check(wire.decoded(recording.Reader(), content, [len(content) // 2]))
