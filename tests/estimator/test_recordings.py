"""Real rooms through the command line, taught on the first 50 s and judged after 70 s."""

import json

import numpy as np
import pytest

from csi_agent.model import SHIPPED, Model
from support import agent, data


def test_the_shipped_model_is_small_and_simulator_made():
    assert SHIPPED.stat().st_size < 300_000
    assert Model.load().metadata["training"]["data"] == "simulator"


@pytest.mark.parametrize(("room", "most"), [("a", 8), ("b", 7)])
def test_two_volunteers_teach_enough_to_count_a_crowd(room, most, tmp_path):
    def recording(people):
        return data(f"crowd-intel/room-{room}/{people}.dat")

    for people in range(3):
        agent("adapt", "--site", tmp_path, "--from", recording(people), "--count", people)
    errors = []
    for people in (0, 1, 2, 4, most):
        lines = agent("replay", recording(people), "--site", tmp_path, "--json").stdout.splitlines()
        reports = [r for r in map(json.loads, lines) if r["t"] > 70]
        assert {r["occupied"] for r in reports} == {people > 0}
        errors += [abs(r["count"] - people) for r in reports]
    assert np.mean(errors) < 0.8


def played(room, tmp_path, taught, *tests):
    """The reports from the 10th second on, of each later take."""
    for name in taught:
        count, activity, _ = name.split("-")
        label = ["--count", count, *["--activity", "still"] * (activity == "still")]
        agent("adapt", "--site", tmp_path, "--from", data(f"rooms/{room}/{name}.csi"), *label)
    site = ["--site", tmp_path] if taught else []
    for name in tests:
        lines = agent("replay", data(f"rooms/{room}/{name}.csi"), *site, "--json").stdout
        yield [report for report in map(json.loads, lines.splitlines()) if report["t"] >= 10]


def share(reports, count):
    return np.mean([report["count"] == count for report in reports])


@pytest.mark.parametrize("room", ["places-basement-p3rerun-vert", "places-home-l-p2-rot90"])
@pytest.mark.parametrize("taught", [["0-empty-1"], ["0-empty-1", "1-walking-1"]])
def test_one_walker_is_one_on_a_faint_link_and_on_a_strong_one(room, taught, tmp_path):
    empty, walker = played(room, tmp_path, taught, "0-empty-2", "1-walking-2")
    assert min(share(empty, 0), share(walker, 1)) > 0.9


def test_a_moved_chair_is_not_a_sitter(tmp_path):
    taught = ["0-empty-1", "1-walking-1"]
    empty, sitter = played("places-conference", tmp_path, taught, "0-empty-2", "1-still-1")
    assert min(share(empty, 0), share(sitter, 1)) > 0.85


def test_taught_sitters_are_counted(tmp_path):
    taught = ["0-empty-1", "1-still-1", "2-still-1"]
    one, two = played("pairs-room2", tmp_path, taught, "1-still-3", "2-still-3")
    assert min(share(one, 1), share(two, 2)) > 0.8
