"""`csi_agent.replay`, `adapt` and `features`, beside the commands that they mirror."""

import json
import runpy
import sys
from dataclasses import replace

import numpy as np
import pytest

import csi_agent
from csi_agent.errors import Refused, UserError
from csi_agent.input.simulator import Simulation
from csi_agent.teaching.site import store
from support import ROOT, agent, data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two receivers' files for the empty room, three walkers, and the two again in turn."""
    folder, room = tmp_path_factory.mktemp("recordings"), Simulation(2, receivers=2, rate_hz=30)
    for name, counts in {"empty": [0], "crowd": [3], "later": [0, 3]}.items():
        parts = []
        for count in counts:
            room.walk(count)
            parts.append(room.advance(25))
        for receiver, batches in zip("ab", zip(*parts, strict=True), strict=True):
            csi_agent.write(folder / f"{name}-{receiver}", batches)
    return folder


def test_the_library_teaches_and_answers_as_the_commands_do(folder, tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    for name, count in (("empty", 0), ("crowd", 3)):
        path = folder / f"{name}-a"
        outcome = csi_agent.adapt(ours, csi_agent.load(path), np.int64(count), samples=20)
        done = agent("adapt", "--site", theirs, "--from", path, "--count", count, "--samples", 20)
        assert outcome.message == done.stdout.strip()
    later = folder / "later-a"
    lines = agent("replay", later, "--site", theirs, "--hold", 9, "--json").stdout.splitlines()
    for source in (str(later), csi_agent.load(later)):
        reports = list(csi_agent.replay(source, str(ours), hold_s=9))
        assert list(map(json.dumps, reports)) == lines
    assert (reports[23]["count"], reports[48]["count"]) == (0, 3)


def test_receivers_may_be_named_and_files_mixed_with_arrays(folder, tmp_path):
    both = {"door": csi_agent.load(folder / "crowd-a"), "window": folder / "crowd-b"}
    csi_agent.adapt(tmp_path, both, zone="desk", positions=np.array([[1, 2]]), activity="still")
    site = store.contents(tmp_path)
    assert list(site.links) == ["door", "window"]
    assert list(map(str, site.labels)) == ['1 person in zone "desk" at (1, 2) keeping still']
    assert list(list(csi_agent.features(list(both.values())))[-1]) == ["1", "2"]


def test_features_keep_step_with_the_reports_through_a_gap(folder):
    series = csi_agent.load(folder / "later-a")
    series = series[(series.t < 10) | (series.t > 20)]
    seconds, reports = list(csi_agent.features(series)), list(csi_agent.replay(series))
    assert len(seconds) == len(reports) == 50
    assert (seconds[17], reports[17]["state"]) == ({}, "no_signal")
    assert seconds[45]["1"]["stir"][0] > seconds[8]["1"]["stir"][0] + 2


def test_an_edited_series_is_taken_in_any_number_type(folder):
    series = csi_agent.load(folder / "crowd-a")
    wide = replace(series, csi=series.csi.astype(complex))
    assert list(csi_agent.replay(wide)) == list(csi_agent.replay(series))


def test_a_refused_lesson_raises_and_force_keeps_it(folder, tmp_path):
    with pytest.raises(Refused, match="movement"):
        csi_agent.adapt(tmp_path / "site", folder / "crowd-a", count=0)
    assert not list(tmp_path.iterdir())
    outcome = csi_agent.adapt(tmp_path / "site", folder / "crowd-a", count=0, force=True)
    assert any("movement" in warning for warning in outcome.warnings)


def test_what_a_file_lacks_is_a_warning():
    with pytest.warns(UserWarning, match="amplitudes only"):
        list(csi_agent.replay(next(data("rooms/amplitude-house").glob("*.csi"))))


def test_mistakes_are_explained_at_once(folder, tmp_path):
    series = csi_agent.load(folder / "empty-a")
    mistakes = [
        ("what `load` gives", series.csi, {}),
        ("what `load` gives", [], {}),
        ("30 tones", replace(series, csi=series.csi[:, :9]), {}),
        ("finite values", replace(series, csi=series.csi * np.nan), {}),
        ("no site at", series, {"site": tmp_path / "typo"}),
        ("one of 'low'", series, {"sensitivity": "loud"}),
        ("expected an address", series, {"sender": "kitchen"}),
    ]
    for words, source, options in mistakes:
        with pytest.raises(UserError, match=words):
            csi_agent.replay(source, **options)
    with pytest.raises(UserError, match="the label is empty"):
        csi_agent.adapt(tmp_path, series)


def test_the_example_goes_from_files_to_a_plot(folder, tmp_path, monkeypatch):
    example = ROOT / "examples/plot_counts.py"
    words = folder / "empty-a", folder / "crowd-a", 3, folder / "later-a"
    monkeypatch.setattr(sys, "argv", list(map(str, [example, *words])))
    monkeypatch.chdir(tmp_path)
    (line,) = runpy.run_path(str(example))["bottom"].lines
    assert line.get_ydata()[[23, 48]].tolist() == [0, 3]
    assert (tmp_path / "counts.png").read_bytes().startswith(b"\x89PNG")


def test_taking_seconds_together_changes_no_report(folder, monkeypatch):
    one, other = (csi_agent.load(folder / f"later-{name}") for name in "ab")
    series = [one[(one.t < 30) | (one.t > 40)], other[(other.t < 11) | (other.t > 19)]]
    together = list(csi_agent.replay(series))
    monkeypatch.setattr("csi_agent.library.SECONDS_AT_ONCE", 1)
    assert list(csi_agent.replay(series)) == together
