"""Ways in which a room once stayed occupied, or lost somebody, on the recordings that showed it."""

import json
from dataclasses import replace
from functools import cache
from itertools import cycle, islice

import numpy as np
import pytest

from csi_agent.common.controls import Controls
from csi_agent.common.label import EMPTY, STILL, Label
from csi_agent.estimating.contract import Lesson
from csi_agent.estimating.meta.tracker import TOO_NOISY
from csi_agent.input.simulator import Conditions
from csi_agent.sensing import recorded
from csi_agent.sensing.features.recent import featurise
from csi_agent.sensing.features.sample import Sample
from installed import METHOD, Installed
from support import agent, data

HOME, FAINT = "places-home-l-p3-vertical", "places-basement-p3rerun-vert"
WALKER, SITTER = Label(1), Label(1, activity=STILL)


@cache
def take(room, name):
    return [x["1"] for x in recorded.samples([data(f"rooms/{room}/{name}.csi")]) if x][:-1]


def stretched(room, name, seconds, start=0):
    """Forwards and backwards."""
    samples = take(room, name)[start:]
    back = [
        replace(x, csi=x.csi[::-1].copy(), t=0.999 - x.t[::-1].clip(max=0.999)) for x in samples
    ]
    return list(islice(cycle([*samples, *back[::-1]]), seconds))


def features(samples):
    return featurise(METHOD, ({"1": sample} for sample in samples))


def taught(room, *more):
    names = [(EMPTY, "0-empty-1"), (WALKER, "1-walking-1"), *more]
    return METHOD.tracker(METHOD.fit([Lesson(x, features(take(room, n)[:50])) for x, n in names]))


def occupied(tracker, samples):
    return np.array([bool(tracker.step(second).count) for second in features(samples)])


def visit(room, seat, seconds):
    return take(room, "1-walking-2")[:15] + stretched(room, seat, seconds)


def test_a_board_that_is_moved_to_another_empty_room():
    tracker = taught("places-basement-p1-vert")
    occupied(tracker, stretched("places-basement-p1-vert", "0-empty-2", 300))
    tracker.resume(60)
    assert not occupied(tracker, stretched("pairs-room2", "0-empty-2", 900))[120:].any()


def test_a_rate_that_falls_to_a_tenth():
    samples = stretched(FAINT, "0-empty-2", 900)
    samples[300:] = [
        Sample(*(a[::10].copy() for a in (x.csi, x.t, x.rssi)), x.tones) for x in samples[300:]
    ]
    assert not occupied(taught(FAINT), samples).any()


def test_a_roam_to_another_access_point():
    samples = stretched(FAINT, "0-empty-2", 900)
    echo = (1 + 0.9 * np.exp(0.3j * samples[0].tones)).astype(np.complex64)[:, None, None]
    samples[300:] = [replace(x, csi=x.csi * echo) for x in samples[300:]]
    assert not occupied(taught(FAINT), samples)[330:].any()


def test_a_gap_does_not_lose_a_sitter():
    tracker = taught(HOME)
    assert occupied(tracker, take(HOME, "0-empty-1") + visit(HOME, "1-still-4", 60))[-60:].all()
    tracker.resume(10)
    assert occupied(tracker, stretched(HOME, "1-still-4", 120))[2:].all()


def test_starting_on_a_sitter_does_not_hide_that_seat():
    def seen(first):
        before = first + take(HOME, "1-walking-2")[:10] + stretched(HOME, "0-empty-2", 300)
        return occupied(taught(HOME), before + visit(HOME, "1-still-5", 120))[-120:].mean()

    assert seen(stretched(HOME, "1-still-5", 600)) >= seen([]) - 0.05 > 0.4


def test_teaching_a_sitter_leaves_the_empty_room_as_it_was():
    empty = stretched(HOME, "0-empty-2", 300)
    found = occupied(taught(HOME, (SITTER, "1-still-1")), empty)
    assert (found == occupied(taught(HOME), empty)).all()
    assert found.mean() < 0.05


@pytest.mark.parametrize("labels", [[SITTER], [Label(zone="desk"), Label(zone="sofa")]])
def test_lessons_with_nobody_in_them_do_not_fill_the_empty_room(labels):
    tracker = taught(FAINT, *((label, "0-empty-2") for label in labels))
    assert not occupied(tracker, stretched(FAINT, "0-empty-2", 300)).any()


def test_a_sender_that_switches_antennas_is_nobody():
    room = "light-april"  # Its later empty takes hold real movement.
    assert occupied(taught(room), stretched(room, "0-empty-2", 300, start=6)).mean() < 0.1
    assert occupied(METHOD.tracker(None), take(room, "1-walking-2"))[5:].mean() > 0.9


def test_a_grid_of_zones_leaves_its_empty_room_empty(tmp_path):
    agent("adapt", "--site", tmp_path, "--data", data("grid-esp32/labels.csv"))
    files = [data(f"grid-esp32/receiver-{n}/cell00.csv") for n in (1, 2)]
    lines = agent("replay", *files, "--site", tmp_path, "--json").stdout.splitlines()
    assert np.mean([json.loads(line)["count"] == 0 for line in lines[10:]]) > 0.9


def test_a_link_too_noisy_to_feel_a_walker_does_not_say_that_nobody_is_there():
    lines = agent("replay", data("misread/weak_link_walker.csi.gz"), "--json").stdout.splitlines()
    reports = [*map(json.loads, lines)]
    assert 0 not in {report["count"] for report in reports}
    site = Installed(counts=(), radio="esp32", conditions=Conditions(noise=6))
    assert {(x.state, x.reason) for x in site.answers(90)[60:]} == {("weak_signal", TOO_NOISY)}


@pytest.mark.parametrize("hold_s", [20, 40])
def test_somebody_whom_the_link_does_not_feel_is_held_for_the_hold_and_no_longer(hold_s):
    tracker = taught(FAINT)
    tracker.adjust(Controls(hold_s=hold_s))
    samples = stretched(FAINT, "0-empty-1", 60) + visit(FAINT, "1-still-2", 240)
    bases = "".join((tracker.step(x).basis or " ")[0] for x in features(samples))
    assert max(map(len, bases.replace("m", " ").replace("b", " ").split())) == hold_s


def test_real_breathing_keeps_a_room_occupied_for_an_hour():
    room, tracker = "people-2024-07-23", METHOD.tracker(None)
    answers = [tracker.step(x) for x in features(visit(room, "1-still-2", 3600))][30:]
    assert all(answer.count for answer in answers)
    assert np.mean([answer.basis == "breathing" for answer in answers]) > 0.8


def test_an_untaught_room_does_not_take_its_own_noise_for_a_faint_sitter():
    empty = stretched("amplitude-room1-0727-s5", "0-empty-2", 300)
    assert occupied(METHOD.tracker(None), empty).mean() < 0.1


def test_a_long_quiet_does_not_wear_away_how_strongly_walkers_are_felt():
    tracker = taught(HOME)
    occupied(tracker, take(HOME, "0-empty-2"))
    before = tracker._receivers["1"].listener.peak
    occupied(tracker, stretched(HOME, "0-empty-2", 1800))
    assert tracker._receivers["1"].listener.peak == pytest.approx(before, abs=0.01)


def test_a_sitter_who_leaves_a_lone_antennas_profile_as_it_was_is_kept():
    room = "flat-pbath-p3-1432"
    samples = stretched(room, "0-empty-1", 60) + visit(room, "1-still-2", 240)
    assert occupied(taught(room), samples)[-240:].mean() > 0.6
