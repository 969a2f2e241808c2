"""How many there are, and where, in simulated rooms."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csi_agent.common.label import STILL, Label
from csi_agent.errors import UserError
from csi_agent.estimating import methods
from csi_agent.estimating.meta.tuning import Tuning
from csi_agent.input.simulator import Conditions, Simulation
from csi_agent.serving.network.mqtt.features import MAX_FEATURE
from csi_training.scenes import listen
from installed import METHOD, Installed

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_the_count_follows_a_change_within_ten_seconds():
    site = Installed(counts=(0, 1, 2, 3, 4, 5))
    errors = []
    for people in (1, 5, 2):
        site.room.walk(people)
        errors.extend(np.abs(site.counts(25)[9:] - people))
    assert max(errors) <= 1
    assert np.mean(errors) < 0.3


def test_crowds_beyond_those_taught_are_counted():
    site = Installed()
    site.room.walk(6)
    assert np.median(site.counts(40)[10:]) == 6


def test_the_range_holds_the_count_and_confidence_is_earned():
    held, sure = [], []
    for seed in range(6):
        site = Installed(
            seed, counts=(0, 1, 2)[: seed % 4], radio=["intel5300", "esp32"][seed // 4]
        )
        for people in (1, 3, 2, 4, 1):
            site.room.walk(people)
            for answer in site.answers(25)[10:]:
                low, high = answer.count_range
                assert low <= answer.count <= high
                held.append(low <= people <= high)
                right = answer.count <= people if answer.at_least else answer.count == people
                sure += [right] * (answer.confidence >= 0.8)
    assert np.mean(held) >= 0.88
    assert np.mean(sure) >= 0.8


@pytest.mark.parametrize("counts", [(), (0,), (0, 1), (0, 1, 2)])
def test_a_crowd_on_one_antenna_is_a_floor_with_a_range_that_holds_it(counts):
    held = []
    for seed in range(4):
        site = Installed(seed, counts, radio="esp32")
        site.room.walk(5)
        for answer in site.answers(30)[12:]:
            assert answer.countable == max(*counts, 1, 1)
            held.append(answer.at_least and answer.count <= 5 <= answer.count_range[1])
    assert np.mean(held) >= 0.8


def test_people_who_stand_to_teach_positions_do_not_make_one_walker_two():
    plain, placed = (Installed(counts=(0, 1, 2), size_m=(6, 4)) for _ in range(2))
    for spot in [(1.5, 1.5), (4.5, 1.5), (3, 3)]:
        for site in (plain, placed):
            site.room.stand([spot])
            site.teach(Label(1, positions=(spot,)))
        plain.lessons.pop()
    plain.restart(keeping=False)
    for site in (plain, placed):
        site.room.walk(1)
    assert np.mean(placed.counts(60)[10:] == 1) >= np.mean(plain.counts(60)[10:] == 1) > 0.7


def test_with_one_zone_left_nobody_is_put_in_it():
    site = Installed(counts=(0, 1), radio="esp32")
    site.room.stand([(1, 1)])
    site.teach(Label(zone="desk"))
    site.room.walk(1)
    assert {(answer.count, answer.zone) for answer in site.answers(20)[5:]} == {(1, None)}


def test_a_meeting_keeps_the_count_that_walked_in_while_one_fetches_coffee():
    site = Installed(counts=range(6))
    site.come_in_and_sit(4)
    assert np.median(site.counts(300)) == 4
    site.room.walk(1, seated=3)
    assert np.median(site.counts(15)) == 4
    site.room.sit(4)
    assert np.median(site.counts(60)) == 4
    site.restart()
    assert np.median(site.counts(30)) == 4


@pytest.mark.parametrize("seed", range(4))
def test_teaching_several_who_sit_does_not_multiply_one_who_walks_and_pauses(seed):
    site = Installed(seed, counts=(0, 1), radio="esp32")
    for people in (1, 2, 3):
        site.room.sit(people)
        site.teach(Label(people, activity=STILL))
    site.room.walk(1)
    for _ in range(3):
        walking = site.counts(20)
        site.room.sit_down()
        assert walking.max() == site.counts(12).max() == 1
        site.room.get_up(1)


def test_people_who_stand_are_counted_anew_though_nobody_was_seen_to_walk():
    site, spots = Installed(counts=(0,), size_m=(6, 4)), [(1, 1), (3, 2)]
    for people in (1, 2):
        site.room.stand(spots[:people])
        site.teach(Label(people, activity=STILL))
    for people, seconds in ((2, 120), (1, 30), (2, 30)):
        site.room.stand(spots[:people])
        assert np.median(site.counts(seconds)[10:]) == people


def test_a_lesson_with_a_zone_teaches_its_count_too():
    plain, zoned = Installed(counts=(0,), radio="esp32"), Installed(counts=(0,), radio="esp32")
    for people in (1, 3, 5):
        for site, zone in ((plain, None), (zoned, "floor")):
            site.room.walk(people)
            site.teach(Label(people, zone=zone))
    for site in (plain, zoned):
        site.room.walk(3)
    counts = zoned.counts(90)
    assert (counts == plain.counts(90)).all()
    assert np.median(counts) == 3


def test_a_walking_lesson_with_nobody_in_it_does_not_make_one_walker_a_crowd():
    site = Installed(counts=(0,))
    site.teach(Label(1))
    site.room.walk(1)
    assert np.median(site.counts(40)[10:]) == 1


def test_sitters_taught_as_walkers_do_not_make_walkers_a_multitude():
    site = Installed(counts=(0,))
    for people in (1, 2, 3):
        site.room.sit(people)
        site.teach(Label(people))
    site.room.walk(3)
    assert np.abs(site.counts(40)[10:] - 3).max() <= 1


def test_fingerprints_follow_a_drift_and_keep_it_through_a_restart():
    site = Installed(counts=range(6), samples=50, conditions=Conditions(noise=0.5))
    ripple = 10 ** (
        0.15 * np.sin(np.linspace(0, 7, 30)[:, None, None] + np.arange(6).reshape(3, 2))
    )

    def errors():
        def detune(samples):
            samples["1"].csi[:] *= ripple.astype(np.float32)
            return samples

        found = []
        for people in (2, 4, 1, 5, 3):
            site.room.walk(people)
            found.extend(np.abs(site.counts(30, alter=detune)[10:] - people))
        return np.mean(found)

    errors()
    site.restart(after_s=86_400)
    drift = site.tracker.save()["1/offset"].reshape(6, -1, 10)[:, 0]  # of each link's amplitude
    cosines = np.cos(np.pi * np.outer(np.arange(30) + 0.5, np.arange(10)) / 30) / 30
    expected = np.log(ripple).reshape(30, 6).T @ cosines
    assert np.corrcoef(drift[:, 1:].ravel(), expected[:, 1:].ravel())[0, 1] > 0.8
    assert errors() < 0.6


def test_the_more_a_fingerprint_has_drifted_the_less_the_embedding_is_trusted():
    walkers = Installed(counts=range(4)).tracker._receivers["1"].walkers
    before = walkers.expected()[1][:, 0]
    walkers.drift.take(walkers.crowds.fingerprint.deviation, 600)
    assert (walkers.expected()[1][:, 0] > before + 1).all()


@pytest.mark.parametrize("people", [0, 1])
def test_another_room_altogether_asks_for_adapting(people):
    site = Installed(rate_hz=10)
    site.room = Simulation(6, rate_hz=10)
    site.room.walk(people)
    last = site.answers(150)[-1]
    assert (last.state, last.count) == ("room_changed", None)


def test_one_antenna_in_another_room_says_so_and_still_counts():
    site = Installed(seed=1, counts=(0, 1), radio="esp32", rate_hz=10)
    site.room = Simulation(3, "esp32", rate_hz=10)
    site.counts(300)
    site.room.walk(1)
    last = site.answers(30)[-1]
    assert (last.changed, last.count) == (("1",), 1)


def test_people_who_linger_are_not_a_changed_room():
    site = Installed(seed=0, counts=range(4), size_m=(6, 4))
    site.answers(10)
    site.room.stand([(2, 3), (4, 1), (3, 3.4)])
    assert {answer.state for answer in site.answers(400)} == {"ok"}


def test_a_moved_receiver_is_named_and_leaves_the_rest_counting():
    site, elsewhere = Installed(receivers=3, rate_hz=10), Simulation(6, rate_hz=10)
    site.room.walk(2)
    elsewhere.walk(2)
    last = site.answers(200, lambda heard: heard | {"2": next(listen(elsewhere, 1))["1"]})[-30:]
    assert {(answer.state, answer.changed) for answer in last} == {("ok", ("2",))}
    assert np.median([answer.count for answer in last]) == 2


def test_a_dead_receiver_leaves_the_rest_counting():
    site = Installed(receivers=3)
    site.room.walk(2)
    site.counts(15)
    counts = site.counts(30, alter=lambda heard: {name: heard[name] for name in "13"})
    assert np.median(counts[10:]) == 2


def test_one_site_tells_count_zone_and_position():
    a, b, c = (1.5, 1.5), (4.5, 1.5), (3.0, 3.0)
    site = Installed(radio="ath9k", size_m=(6, 4), receivers=3)
    for zone, where in [("a", (a,)), ("b", (b,)), ("c", (c,)), (None, (a, b))]:
        site.room.stand(where)
        site.teach(Label(zone=zone, positions=where))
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


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_an_earlier_releases_model_still_counts(release):
    site = Installed(counts=(0, 1, 4), method=methods.load(FIXTURES / f"model-{release}.tflite"))
    assert type(site.tracker) is type(METHOD.tracker(None))
    for people in (0, 1, 4, 0):
        site.room.walk(people)
        assert np.median(site.counts(30)[12:]) == people


def test_the_model_carries_its_tuning_described():
    table = METHOD.model.metadata["settings"]["tuning"]
    assert table == Tuning().table()
    assert len(table) <= 25
    assert Tuning.from_table({"errand_s": {"value": 7}}).errand_s == 7
    with pytest.raises(UserError, match="errand_s is 0; expected 1 to"):
        Tuning.from_table({"errand_s": {"value": 0}})


@cache
def taught_everything():
    site = Installed(samples=12, radio="esp32")
    for label in (
        Label(1, activity=STILL),
        Label(2, activity=STILL),
        Label(zone="a"),
        Label(zone="b"),
    ):
        site.room.sit(label.count or 1)
        site.teach(label)
    return METHOD.fit(site.lessons), site.lessons[1].seconds[-1]["1"]


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.lists(st.sampled_from([0, 0.1, 3, MAX_FEATURE]), max_size=8))
def test_any_features_that_an_edge_may_send_get_a_sound_answer(seed, sizes):
    rng, (head, usual) = np.random.default_rng(seed), taught_everything()
    tracker = METHOD.tracker(head)
    for size in np.repeat(sizes, 9):
        wild = {k: np.float32(v + size * rng.uniform(-1, 1, v.shape)) for k, v in usual.items()}
        answer = tracker.step({"1": wild})
        if answer.state == "ok":
            assert answer.count_range[0] <= answer.count <= answer.count_range[1] <= 10
            assert 0 <= answer.confidence <= 1
    METHOD.tracker(head).restore(tracker.save(), 0)
