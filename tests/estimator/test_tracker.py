"""The shipped model in simulated rooms that it was not trained on."""

import numpy as np
import pytest

from csi_agent import methods
from csi_agent.features.recent import Recent, featurise
from csi_agent.label import Label
from csi_agent.methods.contract import Lesson
from csi_agent.simulator import Simulation
from csi_training.scenes import listen

METHOD = methods.load()


class Installed:
    def __init__(self, seed=5, counts=(0, 1, 2), spots=(), samples=30, **options):
        self.room = Simulation(seed, **{"rate_hz": 25, **options})
        lessons = []
        for count in counts:
            self.room.walk(count)
            lessons.append(Lesson(Label(count), featurise(METHOD, listen(self.room, samples))))
        for label, where in spots:
            self.room.stand(where)
            lessons.append(Lesson(label, featurise(METHOD, listen(self.room, samples))))
        self.tracker = METHOD.tracker(METHOD.fit(lessons) if lessons else None)
        self.front_ends = {}
        self.room.walk(0)

    def answers(self, seconds, without=None):
        found = []
        for samples in listen(self.room, seconds):
            pushed = {
                name: self.front_ends.setdefault(name, Recent(METHOD)).push(sample)
                for name, sample in samples.items()
                if name != without
            }
            if second := {name: features for name, features in pushed.items() if features}:
                found.append(self.tracker.step(second))
        return found

    def counts(self, seconds, **options):
        return [answer.count for answer in self.answers(seconds, **options)]


@pytest.mark.parametrize("counts", [(), (0,), (0, 1, 2)])
def test_arrival_shows_in_two_seconds_and_leaving_in_ten(counts):
    site = Installed(counts=counts)
    assert set(site.counts(20)[5:]) == {0}
    site.room.walk(1)
    assert all(site.counts(20)[1:])
    site.room.walk(0)
    assert set(site.counts(20)[9:]) == {0}


def test_a_room_is_not_called_empty_at_once():
    assert Installed().answers(2)[0].state == "warming_up"


def test_the_count_follows_a_change_within_ten_seconds():
    site = Installed(counts=(0, 1, 2, 3, 4, 5))
    for people in (1, 5, 2):
        site.room.walk(people)
        assert np.abs(np.array(site.counts(25)[9:]) - people).max() <= 1


def test_crowds_beyond_those_taught_are_counted():
    site = Installed()
    site.room.walk(6)
    assert 4 <= np.median(site.counts(40)[10:]) <= 9


@pytest.mark.parametrize("radio", ["intel5300", "esp32"])
def test_someone_who_sits_for_an_hour_is_never_taken_for_the_room(radio):
    site = Installed(radio=radio, rate_hz=15)
    site.counts(30)
    site.room.walk(1)
    site.counts(10)
    site.room.sit(1)
    seated = site.counts(3600)
    assert all(seated)
    assert np.mean(np.array(seated) == 1) > 0.95
    site.room.walk(1)
    site.counts(5)
    site.room.walk(0)
    assert set(site.counts(20)[9:]) == {0}


def test_the_empty_room_is_followed_as_it_drifts():
    site = Installed(rate_hz=10)
    for _ in range(60):
        site.room.drift(0.01)
        assert not any(site.counts(15))
    site.room.walk(2)
    assert set(site.counts(30)[1:]) <= {1, 2, 3}
    site.room.walk(0)
    assert set(site.counts(20)[9:]) == {0}


def test_moved_furniture_does_not_fill_the_room_for_good():
    site = Installed(radio="esp32", rate_hz=10)
    site.room.walk(2)
    site.counts(10)
    site.room.drift(0.3)
    site.room.walk(0)
    assert site.counts(1000)[-1] == 0


def test_another_room_altogether_asks_for_adapting():
    site = Installed(seed=5, counts=range(9), samples=15)
    site.room = Simulation(6, rate_hz=25)
    site.room.walk(2)
    last = site.answers(240)[-1]
    assert (last.state, last.count) == ("room_changed", None)


def test_a_dead_receiver_leaves_the_rest_counting():
    site = Installed(receivers=3)
    site.room.walk(2)
    site.counts(15)
    assert np.median(site.counts(30, without="2")[10:]) == 2


def test_one_site_tells_count_zone_and_position():
    a, b, c = (1.5, 1.5), (4.5, 1.5), (3.0, 3.0)
    spots = [
        (Label(zone=name, positions=(at,)), [at]) for name, at in zip("abc", (a, b, c), strict=True)
    ]
    site = Installed(
        spots=[*spots, (Label(positions=(a, b)), [a, b])], radio="ath9k", size_m=(6, 4), receivers=3
    )
    right = []
    for zone, where in [("b", (b,)), ("a", (a,)), ("c", (c,)), (None, (a, b)), (None, (c, b))] * 2:
        site.room.stand(where)
        last = site.answers(10)[-1]
        assert last.count >= len(last.positions)
        right.append(last.positions == where and zone in (None, last.zone))
    assert np.mean(right) >= 0.6, right  # Nobody stands on a mark twice alike. Chance is 1 in 6.
    site.room.walk(1)
    site.answers(5)
    site.room.walk(0)
    last = site.answers(15)[-1]
    assert (last.count, last.zone, last.positions) == (0, None, None)


def test_someone_seated_is_seen_from_the_start_and_through_a_gap():
    site = Installed(seed=2)
    site.room.sit(1)
    assert all(site.counts(40)[15:])
    site.tracker.resume()
    assert all(site.counts(20))


def test_people_who_linger_are_not_a_changed_room():
    site = Installed(seed=0, counts=range(4), size_m=(6, 4))
    site.answers(10)
    site.room.stand([(2, 3), (4, 1), (3, 3.4)])
    assert {answer.state for answer in site.answers(400)} == {"ok"}


def test_an_empty_room_that_is_another_room_asks_for_adapting():
    site = Installed(rate_hz=10)
    site.room = Simulation(6, rate_hz=10)
    assert site.answers(1200)[-1].state == "room_changed"
