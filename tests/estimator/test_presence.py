"""Whether anybody is there, in simulated rooms."""

from dataclasses import replace

import numpy as np
import pytest

from csi_agent.common.label import EMPTY, Label
from csi_agent.input.simulator import Conditions
from installed import Installed

RADIOS = ["intel5300", "esp32"]
# The network sees such a sitter only at times.
ASLEEP = Conditions(liveliness=0.01, sensitivity=0.4)


@pytest.mark.parametrize("radio", RADIOS)
@pytest.mark.parametrize("counts", [(), (0,), (0, 1, 2)])
def test_arrival_shows_in_three_seconds_and_leaving_in_twelve(counts, radio):
    site = Installed(counts=counts, radio=radio)
    empty = site.answers(20)[5:]
    assert {(answer.count, answer.moving) for answer in empty} == {(0, False)}
    site.room.walk(1)
    walking = site.answers(20)[2:]
    assert all(answer.count for answer in walking)
    assert np.mean([answer.moving for answer in walking]) > 0.8
    site.room.walk(0)
    assert set(site.counts(25)[11:]) == {0}


def test_a_room_is_not_called_empty_at_once():
    assert Installed().answers(2)[0].state == "warming_up"


@pytest.mark.parametrize(("radio", "seed"), [("intel5300", 5), ("esp32", 2)])  # seats in reach
def test_someone_who_sits_for_an_hour_is_never_taken_for_the_room(radio, seed):
    site = Installed(seed, radio=radio, rate_hz=15)
    site.come_in_and_sit(1)
    seated = site.answers(3600)
    assert all(answer.count for answer in seated)
    assert np.mean([answer.count == 1 for answer in seated]) > 0.95
    assert np.mean([answer.moving for answer in seated]) < 0.1
    site.room.walk(1)
    site.counts(8)
    site.room.walk(0)
    assert set(site.counts(25)[14:]) == {0}


@pytest.mark.parametrize("interrupt", [Installed.restart, Installed.lose_signal])
def test_a_sleeper_is_still_there_after_a_restart_or_a_gap(interrupt):
    site = Installed(radio="esp32", conditions=ASLEEP)
    site.come_in_and_sit(1)
    site.counts(15)
    interrupt(site)
    counts = site.counts(30)
    assert 0 not in counts
    assert (counts[5:] == 1).all()


@pytest.mark.parametrize("radio", RADIOS)
def test_someone_seated_is_seen_with_no_history(radio):
    site = Installed(seed=2, radio=radio)
    site.room.sit(1)
    assert (site.counts(40)[15:] > 0).all()


@pytest.mark.parametrize("radio", RADIOS)
@pytest.mark.parametrize("interrupt", [Installed.restart, Installed.lose_signal])
def test_a_room_that_emptied_and_drifted_in_a_break_shows_nobody_first(interrupt, radio):
    site = Installed(radio=radio)
    site.come_in_and_sit(2)
    site.counts(40)
    interrupt(site)
    site.room.walk(0)
    site.room.drift(0.3)
    counts = site.counts(60)
    assert counts.max() == 0
    assert set(counts[5:]) == {0}


def test_teaching_the_empty_room_again_clears_whoever_was_held():
    site = Installed(radio="esp32", conditions=ASLEEP)
    site.come_in_and_sit(1)
    site.counts(15)
    state = site.tracker.save()
    site.teach(EMPTY)  # The installer says that this is what the empty room is like.
    site.tracker.restore(state, 0)
    assert site.counts(20)[-1] == 0


def test_the_empty_room_is_followed_as_it_drifts():
    site = Installed(radio="esp32", rate_hz=10)
    for _ in range(30):
        site.room.drift(0.01)
        assert site.counts(15).max() == 0
    site.room.walk(2)
    assert site.counts(30)[2:].all()
    site.room.walk(0)
    assert set(site.counts(25)[14:]) == {0}


@pytest.mark.parametrize(
    ("radio", "sat_s", "most_s"), [("esp32", 120, 120), ("esp32", 1, 480), ("intel5300", 1, 20)]
)
def test_moved_furniture_fills_the_room_for_minutes_at_most(radio, sat_s, most_s):
    site = Installed(radio=radio, rate_hz=10)
    site.come_in_and_sit(2)
    site.counts(sat_s)
    site.room.walk(2)
    site.counts(10)
    site.room.drift(0.3)
    site.room.walk(0)
    assert set(site.counts(most_s + 60)[most_s:]) == {0}


@pytest.mark.parametrize("radio", RADIOS)
@pytest.mark.parametrize("counts", [(), (0, 1, 2)])
def test_a_fan_is_nobody(counts, radio):
    site = Installed(counts=counts, radio=radio, rate_hz=50)
    site.counts(20)
    site.room.change(fan_hz=17, fan_db=-15)
    assert np.mean(site.counts(150)[30:] == 0) > 0.95
    site.room.walk(1)
    assert np.mean(site.counts(30)[5:] > 0) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_fan_that_is_left_on_does_not_hold_a_slow_link(seed):
    site = Installed(seed, radio="esp32", rate_hz=20)
    site.counts(40)
    site.room.walk(1)
    site.counts(10)
    site.room.change(fan_hz=17, fan_db=-25)
    site.counts(10)
    site.room.walk(0)
    assert set(site.counts(300)[30:]) == {0}


def test_quiet_hours_teach_the_empty_level_and_a_restart_keeps_it():
    def sureness():
        return np.mean([a.confidence for a in site.answers(30)[15:] if a.count == 0] or [0])

    site = Installed(counts=(), radio="esp32", rate_hz=10)
    untaught = sureness()
    site.counts(400)
    site.restart(after_s=86_400)
    assert 1 - sureness() < (1 - untaught) / 2


def every(gap_s, burst=1):
    """Of a fast link's packets, a few in a row every so often."""

    def thin(samples):
        sample = samples["1"]
        starts = sample.t.searchsorted(np.arange(0, 0.95, gap_s))
        kept = (starts[:, None] + np.arange(burst)).ravel().clip(max=len(sample.t) - 1)
        t = np.repeat(sample.t[kept[::burst]], burst) + np.arange(len(kept)) % burst / 1000
        return {
            "1": replace(sample, csi=sample.csi[kept], t=t.astype("f4"), rssi=sample.rssi[kept])
        }

    return thin


@pytest.mark.parametrize("thin", [every(1), every(0.5), every(1, burst=20)])
def test_too_little_signal_is_said_to_be_so(thin):
    site = Installed(rate_hz=100)
    site.room.walk(2)
    site.answers(10)
    assert {answer.state for answer in site.answers(30, thin)[10:]} == {"weak_signal"}
    assert site.answers(10)[-1].state == "ok"


def test_five_packets_a_second_are_enough():
    site = Installed(rate_hz=5)
    assert set(site.counts(30)[5:]) == {0}
    site.room.walk(2)
    assert np.median(site.counts(40)[10:]) == 2


def test_people_who_stand_are_felt_where_only_standing_was_taught():
    felt = []
    for seed in range(6):
        site = Installed(seed, counts=(), radio="ath9k", size_m=(6, 4))
        for spot in [(1.5, 1.5), (4.5, 1.5), (3, 3)]:
            site.room.stand([spot])
            site.teach(Label(positions=(spot,)))
        site.room.stand([(1.5, 1.5)])
        felt.extend(site.counts(30)[10:] > 0)
    assert np.mean(felt) > 0.9
