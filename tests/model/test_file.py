"""Model files: what they hold, and what happens to ones that are damaged, foreign or newer."""

import json
import os
import struct
from contextlib import suppress

import numpy as np
import pytest

from csi_agent.errors import UserError
from csi_agent.estimating import methods
from csi_agent.model import MAX_BATCH, Model, file
from support import ROOT

FIXTURE = ROOT / "tests/fixtures/model-format-1.tflite"
ROUNDS = int(os.environ.get("FUZZ_INPUTS", 3000))


def mutations(content, rounds):
    rng = np.random.default_rng(0)
    for _ in range(rounds):
        changed = np.frombuffer(content, np.uint8).copy()
        places = rng.choice(len(changed), rng.integers(1, 4), replace=False)
        changed[places] ^= rng.integers(1, 256, len(places), np.uint8)
        yield changed.tobytes()[: rng.integers(len(changed)) if rng.random() < 0.2 else None]


def test_format_1_always_opens():
    model = Model.load(FIXTURE)
    assert model.metadata["format"] == 1
    assert model.metadata["method"] == "gaussian"
    assert model.arrays["prior"].tolist() == [[0, 1, 2], [3, 4, 5]]
    # Its network is relu(x) @ [1, -2].
    assert model.run(np.array([[1.0, 0.25], [-1, 0.5]])).ravel() == pytest.approx(
        [0.5, -1], abs=0.03
    )
    assert methods.load(FIXTURE).model.digest == model.digest


@pytest.mark.parametrize("rows", [0, 1, 7, 2 * MAX_BATCH + 1])
def test_any_batch_size_gives_the_same_rows(rows):
    model = Model.load(FIXTURE)
    x = np.random.default_rng(0).uniform(-1, 1, (rows, 2)).astype(np.float32)
    y = model.run(x)
    assert (y.shape, y.dtype) == ((rows, 1), np.float32)
    assert y.tolist() == [model.run(row[None])[0].tolist() for row in x]


def test_input_out_of_range_is_clipped_not_wrapped():
    model = Model.load(FIXTURE)
    far = model.run(np.array([[1e9, 0], [np.inf, np.nan]], np.float32))
    assert far.ravel() == pytest.approx([1, 1], abs=0.03)


def test_no_damage_gets_past_the_checksum():
    for content in mutations(FIXTURE.read_bytes(), ROUNDS):
        with pytest.raises(UserError):
            Model(content)


def test_nonsense_under_a_right_checksum_is_read_or_refused():
    refused = 0
    for content in mutations(FIXTURE.read_bytes(), ROUNDS):
        with suppress(*file.UNREADABLE):
            content = file.seal(content)
        try:
            assert Model(content).metadata["format"] <= file.FORMAT
        except UserError:
            refused += 1
    assert 0 < refused < ROUNDS


def test_a_checksum_that_runs_past_the_end_of_the_file_is_damage():
    content = FIXTURE.read_bytes()
    pointer = content.index(bytes.fromhex(Model(content).digest)) - 8
    moved = bytearray(content + struct.pack("<I32x", 33))
    struct.pack_into("<I", moved, pointer, len(content) - pointer)
    with pytest.raises(UserError, match="damaged"):
        Model(file.seal(bytes(moved)))


def edited(old, new):
    old, new = (json.dumps(field)[1:-1].encode() for field in (old, new))
    return file.seal(FIXTURE.read_bytes().replace(old, new))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a .tflite"),
        (b"path,room,take\n", "not a .tflite"),
        (FIXTURE.read_bytes()[:500], "damaged or cut short"),
        (FIXTURE.read_bytes().replace(b"csi-agent", b"other-app"), "without csi-agent's metadata"),
        (edited({"format": 1}, {"format": 2}), "format 2.*Upgrade"),
        (edited({"method": "gaussian"}, {"method": "astrolog"}), "needs the method 'astrolog'"),
    ],
    ids=["empty", "text", "cut", "foreign", "newer", "unknown method"],
)
def test_a_wrong_file_is_named_and_explained(tmp_path, content, message):
    (tmp_path / "m.tflite").write_bytes(content)
    with pytest.raises(UserError, match=f"m.tflite.*{message}"):
        methods.load(tmp_path / "m.tflite")


def test_a_missing_or_endless_file_is_refused(tmp_path):
    for path in (tmp_path / "none.tflite", tmp_path, "/dev/zero"):
        with pytest.raises(UserError, match=str(path)):
            Model.load(path)
