"""What each link keeps and believes, and how the links of a room are joined."""

import numpy as np
import pytest

from csi_agent.estimating.meta import inputs, neural
from csi_agent.estimating.meta.belief import EMPTY, Belief, joined
from installed import Installed


def somebody(*chances):
    """The room's chance of somebody, given each link's chance of a sitter."""
    states = np.eye(len(neural.STATES))
    links = [Belief(x * states[neural.STILL] + (1 - x) * states[neural.EMPTY]) for x in chances]
    return 1 - joined(links)[EMPTY]


def test_a_link_that_is_sure_is_enough_and_one_in_doubt_is_outweighed():
    assert somebody(0.98, *[0.1] * 11) > 0.9
    assert somebody(0.6, *[0.1] * 11) < 0.4
    assert somebody(0.6, 0.6, 0.6) == pytest.approx(somebody(0.6))


def test_a_link_that_comes_back_does_not_bring_back_whom_it_last_felt():
    site = Installed(2, counts=(0, 1), radio="esp32", receivers=2)
    site.come_in_and_sit(1)
    assert site.counts(90).all()

    def only_the_first(heard):
        return {"1": heard["1"]}

    site.room.walk(1)
    site.counts(8, alter=only_the_first)
    site.room.walk(0)
    assert site.counts(90, alter=only_the_first)[-1] == 0
    assert not site.counts(30).any()


def test_a_missed_sitter_takes_minutes_to_become_the_baseline_and_calm_returns_sooner():
    def share_after_a_minute(baseline, summary):
        moved = baseline
        for _ in range(60 // inputs.BLOCK_S):
            moved = inputs.follow(moved, summary)
        return ((moved - baseline) / (summary - baseline))[inputs.LEVELS].mean()

    calm = np.full(inputs.SUMMARY_WIDTH, -0.5)
    assert share_after_a_minute(calm, calm + 0.3) < 1 / 3
    assert share_after_a_minute(calm + 0.3, calm) > 1 / 2
