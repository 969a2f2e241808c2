"""Real rooms, taught on the first 50 s and judged later."""

import json

import numpy as np
import pytest

from csi_agent.common.label import STILL, WALKING, Label
from csi_agent.estimating.contract import Lesson
from csi_agent.model import SHIPPED, Model
from csi_agent.sensing import recorded
from csi_agent.sensing.features.recent import featurise
from csi_training.meta.shipped import SOURCES
from installed import METHOD
from support import agent, data


def test_the_shipped_model_is_small_and_credits_its_recordings():
    assert SHIPPED.stat().st_size < 300_000
    assert Model.load().metadata["training"]["credit"] == [*SOURCES.values()]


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


def seconds_of(room, name):
    return list(recorded.samples([data(f"rooms/{room}/{name}.csi")]))


def tracker_for(room, *taught):
    lessons = []
    for name in taught:
        count, activity, _ = name.split("-")
        label = Label(int(count), activity=STILL if activity == STILL else WALKING)
        lessons.append(Lesson(label, featurise(METHOD, seconds_of(room, name)[:50])))
    return METHOD.tracker(METHOD.fit(lessons))


def counts(tracker, seconds):
    return np.array([tracker.step(second).count or 0 for second in featurise(METHOD, seconds)])


def share(room, taught, name, count):
    """Of a later take, from its 10th second on."""
    return np.mean(counts(tracker_for(room, *taught), seconds_of(room, name))[9:] == count)


WALKED = ("0-empty-1", "1-walking-1")


@pytest.mark.parametrize("room", ["places-basement-p3rerun-vert", "pulse-bedroom"])
@pytest.mark.parametrize("taught", [WALKED[:1], WALKED])
def test_one_walker_is_one_on_a_faint_link_and_on_a_strong_one(room, taught):
    assert share(room, taught, "1-walking-2", 1) > 0.9
    assert share(room, taught, "0-empty-1" if "pulse" in room else "0-empty-2", 0) > 0.9


def test_a_moved_chair_is_not_a_sitter():
    assert share("places-conference", WALKED, "0-empty-2", 0) > 0.85
    assert share("places-conference", WALKED, "1-still-1", 1) > 0.85


def test_someone_whom_the_link_does_not_feel_is_held_until_they_walk_out():
    room = "places-home-l-p2-rot90"
    empty, walk, still = (seconds_of(room, x) for x in ("0-empty-2", "1-walking-2", "1-still-2"))
    assert share(room, WALKED, "1-still-2", 1) < 0.5
    before = empty[:30] + empty[:20]  # long enough to become the baseline
    visit = before + walk[:15] + still[:30] + walk[15:25] + empty[:30]
    found = counts(tracker_for(room, *WALKED), visit)[35:]
    assert found[17:70].all()
    assert not found[88:].any()


def test_taught_sitters_are_counted():
    taught = ("0-empty-1", "1-still-1", "2-still-1")
    assert share("pairs-room2", taught, "1-still-3", 1) > 0.8
    assert share("pairs-room2", taught, "2-still-3", 2) > 0.8


@pytest.mark.parametrize("take", [2, 3, 5])
def test_two_walkers_on_one_antenna_do_not_leap_to_a_crowd(take):
    tracker = tracker_for("pairs-room2", *WALKED, "2-walking-1")
    assert counts(tracker, seconds_of("pairs-room2", f"2-walking-{take}")).max() <= 3


def test_several_antennas_that_look_as_when_empty_clear_a_restless_room_in_seconds():
    empty, walk = ([*recorded.samples([data(f"crowd-intel/room-a/{n}.dat")])] for n in (0, 1))
    tracker = METHOD.tracker(METHOD.fit([Lesson(Label(0), featurise(METHOD, empty[:50]))]))
    assert not counts(tracker, walk[:60] + empty[145:175])[-21:].any()
