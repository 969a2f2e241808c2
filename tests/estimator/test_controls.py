"""Sensitivity, the hold and corrections, in simulated rooms."""

import numpy as np
import pytest

from csi_agent.common.controls import SENSITIVITIES, Controls
from csi_agent.input.simulator import Conditions, Simulation
from csi_training.scenes import listen
from installed import Installed


def occupied_share(sensitivity, seed, stage):
    site = Installed(seed, counts=(0, 1), radio="esp32", samples=20)
    site.tracker.adjust(Controls(sensitivity))
    site.counts(40)
    stage(site.room)
    return np.mean(site.counts(60)[3:] > 0)


def test_low_sensitivity_passes_over_a_cat_and_still_sees_a_walker():
    def cat(sensitivity):
        return np.mean([occupied_share(sensitivity, n, lambda x: x.keep_cats(1)) for n in range(6)])

    low, normal, high = map(cat, SENSITIVITIES)
    assert low < 0.05 < normal < high
    assert np.mean([occupied_share("low", n, lambda x: x.walk(1)) for n in range(6)]) > 0.9


def test_nobody_is_here_acts_at_once_and_is_learned_from():
    def shares(corrected):
        site = Installed(2, counts=(0, 1), radio="esp32")
        site.come_in_and_sit(1)
        site.room.walk(0)
        site.room.change(draught=10)  # They opened a window, and a curtain stirs.
        site.counts(90)
        if corrected:
            site.tracker.correct(0)
        at_once = site.counts(100)
        site.restart()
        site.counts(5)
        site.room.walk(1)
        walking = site.counts(15)[3:]
        site.room.walk(0)
        return [np.mean(x > 0) for x in (at_once, walking, site.counts(150)[50:])]

    assert min(shares(corrected=False)) > 0.7
    assert shares(corrected=True) == [0, 1, pytest.approx(0, abs=0.1)]


@pytest.mark.parametrize("counts", [(), (0, 1, 2)])
def test_somebody_whom_the_user_vouches_for_is_held_for_the_hold(counts):
    site = Installed(counts=counts, radio="esp32")
    site.tracker.adjust(Controls(hold_s=30))
    site.counts(20)
    site.tracker.correct(3)
    answers = site.answers(60)
    assert {(answer.count, answer.basis) for answer in answers[:30]} == {(3, "held")}
    assert {answer.count for answer in answers[30:]} == {0}


def test_one_link_that_feels_a_sleeper_is_enough_among_any_number():
    faint = Conditions(liveliness=0.05)
    site = Installed(1, counts=(), radio="esp32", conditions=faint)
    others = [Simulation(seed, "esp32", rate_hz=25) for seed in (2, 3, 4)]

    def with_deaf_links(heard):
        return heard | {f"deaf {n}": next(listen(x, 1))["1"] for n, x in enumerate(others)}

    site.counts(50, alter=with_deaf_links)
    site.room.walk(1)
    site.counts(15, alter=with_deaf_links)
    site.room.sit(1)
    assert site.counts(300, alter=with_deaf_links).all()
