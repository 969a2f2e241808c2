"""Real files that users reported, and the right values of each."""

import json

import numpy as np
import pytest

import csi_agent
from csi_agent.errors import UserError
from csi_agent.sensing import recorded
from support import agent, data


def entries(key):
    listed = json.loads(data("reported/expected.json").read_text())
    found = [(data("reported") / e["path"], e["expected"]) for e in listed if key in e["expected"]]
    assert found
    return found


def test_each_has_its_records_and_all_are_usable():
    paths, answers = zip(*entries("records"), strict=True)
    printed = agent("inspect", *paths, "--json").stdout.splitlines()
    for found, expected in zip(map(json.loads, printed), answers, strict=True):
        tones = {int(shape.split("x")[0]) for shape in found["shapes"]}
        assert found["records"] == expected["records"], found
        assert tones == set(np.atleast_1d(expected["tones"])), found
        assert found["unusable"] == ({"frozen": 196} if "frozen" in found["path"] else {}), found


def test_the_first_values_of_an_esp32():
    for path, expected in entries("first_raw_values"):
        values = np.array(expected["first_raw_values"])
        if "12-bit" in expected["raw_order"]:
            values = (values.astype(np.int8).view("<i2") << 4) >> 4
        if "picoscenes" not in path.name:
            first = next(csi_agent.read(path)).csi[0, : len(values) // 2, 0, 0]
            assert np.array_equal(first, values[1::2] + 1j * values[::2]), path


def test_the_order_of_the_tones_and_their_nulls():
    for path, expected in entries("tone_order"):
        low, high = map(int, expected["tone_order"].split(".."))
        for batch in csi_agent.read(path):
            assert batch.layout.tones.tolist() == list(range(low, high + 1)), path
            assert not batch.layout.valid[expected.get("zero_pairs_at", [])].any(), path


def test_bare_numbers_are_refused_until_they_have_the_header_that_is_advised(tmp_path):
    ((path, _),) = entries("refused")
    with pytest.raises(UserError, match="`time,data`"):
        csi_agent.load(path)
    (tmp_path / "named.csv").write_bytes(b"time,data\n" + path.read_bytes())
    batch = csi_agent.load(tmp_path / "named.csv")
    assert (batch.csi.shape, round(batch.t[-1])) == ((38, 51, 1, 1), 9)


def reports(path, *words):
    return list(map(json.loads, agent("replay", path, "--json", *words).stdout.splitlines()))


@pytest.mark.parametrize("name", ["esp32c5_ht20_still_room.txt", "esp32c5_ht40_still_room.csv"])
def test_a_still_room_is_empty(name):
    assert {report["count"] for report in reports(data("reported") / name)} - {None} == {0}


def test_a_frozen_buffer_gives_no_answer():
    found = reports(data("reported/esp32_frozen_buffer.txt"))
    assert "ok" not in {report["state"] for report in found}
    assert found[-1]["losses"] == {"frozen": 196}


def test_a_secondary_channel_changes_nothing_that_is_sensed():
    names = "esp32_secondary_none_teach.txt", "esp32_secondary_below_replay.txt"
    before, after = (list(recorded.samples([data("reported") / name])) for name in names)
    assert len(before) >= 9
    for one, other in zip(before, after, strict=True):
        assert np.array_equal(one["1"].tones, other["1"].tones)
        assert np.array_equal(one["1"].csi, other["1"].csi)
