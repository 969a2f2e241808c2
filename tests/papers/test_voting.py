"""The papers' methods on site, each with a network that has hardly been trained."""

from functools import cache

import numpy as np
import pytest

from csi_agent.common.controls import Controls
from csi_agent.common.label import Label
from csi_agent.errors import UserError
from csi_agent.estimating import methods
from csi_agent.estimating.contract import Lesson
from csi_agent.input.simulator import Simulation
from csi_agent.sensing.features.recent import featurise
from csi_training import trainers
from csi_training.job import Job
from csi_training.scenes import visit

KINDS = ["pretrain", "gaussian", "kl", "ffnn-ensemble", "lstm-ensemble"]
EMPTY, CROWD = (Label(0), None), (Label(4), [(1, 2), (2, 1), (3, 2), (4, 3)])
DOOR, DESK = (Label(zone="door"), [(1, 1)]), (Label(zone="desk"), [(5, 3)])
PAIR = Label(positions=((1, 3), (4, 1))), [(1, 3), (4, 1)]


@cache
def method_of(name):
    return methods.of(trainers.train(Job(name, steps=1)).int8())


def taught(method, scenes, **room):
    """A head, and the end of each lesson: these tests are of the plumbing, not of accuracy."""
    stays = visit(Simulation(3, size_m=(6, 4), **room), scenes, 10)
    head = method.fit([Lesson(r.label, featurise(method, r.seconds)) for r in stays])
    return head, [featurise(method, r.seconds[5:]) for r in stays]


def answer(method, head, seconds):
    tracker = method.tracker(head)
    return [tracker.step(second) for second in seconds][-1]


@pytest.mark.parametrize("name", KINDS)
def test_one_site_answers_all_that_it_was_taught(name):
    method = method_of(name)
    head, ends = taught(method, [EMPTY, CROWD, DOOR, DESK, PAIR], receivers=2)
    empty, crowd, door, desk, pair = (answer(method, head, end) for end in ends)
    assert (empty.count, empty.zone, empty.positions) == (0, None, None)
    assert (crowd.count, door.count, pair.count) == (4, 1, 2)
    assert (door.zone, desk.zone) == ("door", "desk")
    np.testing.assert_allclose(pair.positions, PAIR[1], atol=0.1)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(
    "room", [{"radio": "esp32", "rate_hz": 8}, {"radio": "ath9k", "receivers": 4}]
)
def test_one_model_serves_any_radio(name, room):
    method = method_of(name)
    head, ends = taught(method, [EMPTY, CROWD], **room)
    assert [answer(method, head, end).count for end in ends] == [0, 4]


@pytest.mark.parametrize("name", KINDS)
def test_it_carries_on_without_a_receiver_but_not_with_strangers_alone(name):
    method = method_of(name)
    head, (_, crowd) = taught(method, [EMPTY, CROWD], receivers=3)
    assert answer(method, head, [{"1": s["1"], "3": s["3"]} for s in crowd]).count == 4
    assert answer(method, head, [{"9": s["1"]} for s in crowd]).state == "warming_up"


def test_it_gives_no_answer_that_it_had_no_choice_in():
    method = method_of("gaussian")
    head, (end,) = taught(method, [EMPTY])
    assert answer(method, None, end).state == answer(method, head, end).state == "needs_adapting"
    head, ends = taught(method, [DOOR, DESK])
    assert (answer(method, head, ends[0]).count, answer(method, head, ends[0]).zone) == (
        None,
        "door",
    )


def test_the_majority_holds_against_one_second_until_it_is_resumed():
    method = method_of("gaussian")
    head, (empty, crowd) = taught(method, [EMPTY, CROWD])
    tracker = method.tracker(head)
    assert [tracker.step(second).count for second in [*crowd, empty[0]]][-1] == 4
    tracker.resume(60)
    assert tracker.step(empty[0]).count == 0


def test_sensitivity_sets_how_many_votes_somebody_needs_and_a_correction_is_refused():
    method = method_of("gaussian")
    head, (empty, crowd) = taught(method, [EMPTY, CROWD])

    def last(sensitivity, seconds):
        tracker = method.tracker(head)
        tracker.adjust(Controls(sensitivity))
        return [tracker.step(second) for second in seconds][-1]

    few, most = empty[:3] + crowd[:2], empty[:2] + crowd[:3]
    assert [last(each, few).count for each in ("normal", "high")] == [0, 4]
    assert [last(each, most).count for each in ("low", "normal")] == [0, 4]
    assert (last("normal", most).at_least, last("normal", most).countable) == (True, 4)
    with pytest.raises(UserError, match="cannot be corrected"):
        method.tracker(head).correct(0)


def test_labels_with_no_receiver_in_common_are_refused():
    method = method_of("kl")
    _, (empty, crowd) = taught(method, [EMPTY, CROWD])
    with pytest.raises(UserError, match="same receivers"):
        method.fit([Lesson(Label(0), empty), Lesson(Label(4), [{"2": s["1"]} for s in crowd])])
