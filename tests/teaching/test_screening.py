"""Lessons that went wrong, on real recordings and in simulated rooms, with the shipped model."""

from dataclasses import replace
from functools import cache
from itertools import chain, islice

import numpy as np
import pytest

from csi_agent.common.label import EMPTY, Label
from csi_agent.errors import Refused
from csi_agent.estimating import methods
from csi_agent.input.simulator import Simulation
from csi_agent.sensing import recorded
from csi_agent.sensing.receiver import Receivers
from csi_agent.serving.room import Room
from csi_agent.teaching import labels_table, movement, screening
from csi_agent.teaching.changes import teach
from csi_agent.teaching.gathering import Gathering
from csi_agent.teaching.site import store
from signals import cuts
from support import data

METHOD = methods.load()
ONE, TWO = Label(1), Label(2)


@cache
def heard(path):
    return [second for _, second in islice(recorded.seconds(recorded.captures([path])), 130)]


def intel(people, room="b"):
    return heard(data(f"crowd-intel/room-{room}/{people}.dat"))


def simulated(room, seconds=30):
    return [second for _, second in cuts(room.advance(seconds))]


def lesson(label, seconds, samples=50):
    gathering, receivers = Gathering(label, samples, {}), Receivers(None)
    for second in seconds:
        if not gathering.complete:
            gathering.add(receivers.observe(second, gathering.wanted))
    return gathering.finish()


def counts(site, seconds):
    room, receivers = Room(METHOD, site), Receivers(METHOD)
    steps = enumerate(seconds, 1)
    return [room.step(t, receivers.observe(second, {}))["count"] for t, second in steps][10:]


def test_the_grades_of_a_rise_in_decibels():
    rises = np.array([np.nan, 3.4, 3.6, 6.4, 6.6, 12.9, 13.1]) / movement.DB
    assert movement.grade(rises).tolist() == [0, 0, 1, 1, 2, 2, 3]


def refused(site, wrong, words):
    before = store.contents(site)
    with pytest.raises(Refused, match=words) as refusal:
        teach(site, METHOD, [wrong])
    assert (refusal.value.cause, store.contents(site)) == ("contradiction", before)
    assert "--" not in str(refusal.value)


@pytest.mark.parametrize("room", "ab")
def test_a_walk_in_the_empty_room_is_left_out_and_others_take_its_place(tmp_path, room):
    empty, walker = intel(0, room), intel(1, room)
    teach(tmp_path, METHOD, [lesson(EMPTY, empty)])
    spoiled = lesson(EMPTY, chain(empty[:15], walker[10:15], empty[15:]))
    assert (spoiled.samples, spoiled.seconds[15:20]) == (50, [{}] * 5)
    assert "there was movement" in teach(tmp_path, METHOD, [spoiled]).warnings[0]
    assert 0 not in counts(tmp_path, walker[20:])


def test_too_little_is_left_of_an_empty_room_that_was_mostly_walked(tmp_path):
    spoiled = lesson(EMPTY, chain(intel(0)[:10], intel(1)))
    with pytest.raises(Refused, match=r"movement in \d+ of the empty room's 50 seconds"):
        teach(tmp_path, METHOD, [spoiled])
    assert "movement" in teach(tmp_path, METHOD, [spoiled], force=True).warnings[0]
    assert store.contents(tmp_path).visits[0].samples == 50


def test_a_good_count_is_not_replaced_by_nobody_or_by_a_crowd_unless_the_user_insists(tmp_path):
    teach(tmp_path, METHOD, [lesson(Label(n), intel(n)) for n in (0, 1, 2, 6)])
    refused(tmp_path, nobody := lesson(ONE, intel(0)[55:]), "Nobody seemed to move")
    refused(tmp_path, replace(nobody, label=Label(3)), "much less than for")
    refused(tmp_path, lesson(ONE, intel(6)[55:]), "more like 6 people")
    for n in (0, 1, 2, 6):
        teach(tmp_path, METHOD, [lesson(Label(n), intel(n)[55:])])
    assert "Nobody seemed" in teach(tmp_path, METHOD, [nobody], force=True).warnings[0]


def test_a_first_lesson_that_the_radios_barely_feel_is_kept_with_a_warning(tmp_path):
    teach(tmp_path, METHOD, [lesson(EMPTY, intel(0))])
    assert "barely feel" in teach(tmp_path, METHOD, [lesson(ONE, intel(0)[55:])]).warnings[0]
    assert Room(METHOD, tmp_path).handle({"op": "guide"})["actions"][0]["text"] == "Redo 1 person"


def takes(room, count, activity="walking"):
    found = labels_table.of_room(data("rooms/labels.csv"), room)
    label = Label.from_map({"count": count, "activity": activity})
    return [heard(each.paths["1"]) for each in found if each.label == label]


@pytest.mark.parametrize(("room", "people"), [("pairs-room2", 2), ("places-conference", 1)])
def test_real_people_who_sit_are_neither_the_empty_room_nor_walkers(tmp_path, room, people):
    teach(tmp_path, METHOD, [lesson(Label(n), takes(room, n)[0]) for n in (0, people)])
    seated = takes(room, people, "still")[0]
    refused(tmp_path, lesson(EMPTY, seated), "Somebody may be sitting")
    refused(tmp_path, lesson(Label(people), seated), "teach them as keeping still")
    teach(tmp_path, METHOD, [lesson(Label(people, activity="still"), seated)])
    teach(tmp_path, METHOD, [lesson(EMPTY, takes(room, 0)[1])])


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_simulated_people_who_sit_are_refused_but_a_drifting_empty_room_is_not(tmp_path, seed):
    room = Simulation(seed=seed)
    for people in (0, 2, 0, 0):
        room.walk(people)
        teach(tmp_path, METHOD, [lesson(Label(people), simulated(room), 30)])
    room.sit(2)
    seated = simulated(room)
    with pytest.raises(Refused):
        teach(tmp_path, METHOD, [lesson(EMPTY, seated, 30)])
    refused(tmp_path, lesson(TWO, seated, 30), "little movement")


def test_no_real_first_lesson_is_refused():
    """Of every room with one antenna: on weak and noisy links, at 5 to 100 packets a second."""
    sites = {}
    for each in labels_table.recordings(data("rooms/labels.csv")):
        site = sites.setdefault(each.room, {})
        if each.label not in site:
            seconds = islice(recorded.seconds(recorded.captures(each.paths)), 52)
            first = lesson(each.label, (second for _, second in seconds))
            doubt = screening.doubt(each.label, first.levels, site, True)
            assert not (first.objection or (doubt and doubt.refuses)), each
            site[each.label] = [first]
