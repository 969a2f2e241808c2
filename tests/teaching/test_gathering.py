from itertools import islice

import pytest

from csi_agent.common.label import EMPTY, Label
from csi_agent.errors import UserError
from csi_agent.input.simulator import Simulation
from csi_agent.sensing import recorded
from csi_agent.sensing.receiver import Receivers
from csi_agent.teaching import labels_table
from csi_agent.teaching.gathering import Gathering
from signals import AP, STRAY, cuts, gather, steady
from support import data

DESK = Label(zone="desk")


def gathered(seconds, label=DESK, samples=50, links=None):
    gathering, receivers = Gathering(label, samples, links or {}), Receivers(None)
    for _, heard in seconds:
        if not gathering.complete:
            gathering.add(receivers.observe(heard, gathering.wanted))
    return gathering.finish()


def test_silent_seconds_do_not_count_but_are_remembered():
    lesson = gathered(cuts([steady(0, 2)], [steady(4, 2)], [steady(500, 9)]), samples=6)
    assert "".join(str(len(second)) for second in lesson.seconds) == "11001100000011"
    assert lesson.warnings == []


def test_a_short_recording_gives_what_it_has_down_to_five_samples():
    assert gathered(cuts([steady(0, 5)])).warnings == [
        "Got only 5 of 50 samples: the recording ended."
    ]
    with pytest.raises(UserError, match=r"Got 4 samples.*at least 5"):
        gathered(cuts([steady(0, 4)]))


def test_a_stray_at_the_start_does_not_become_the_sites_link():
    lesson = gathered(cuts([steady(0, 3, rate_hz=2, sender=STRAY)], [steady(3, 20)]), samples=10)
    assert (lesson.links["1"].sender, sum(map(len, lesson.seconds))) == (AP, 10)


def test_samples_after_a_change_of_link_are_left_out_and_the_change_is_named():
    (warning,) = gathered(cuts([steady(0, 20)], [steady(20, 40, channel=11)])).warnings
    assert "only 20 of 50" in warning
    assert "channel 11 (taught: 6)" in warning


def test_a_recording_from_another_link_than_the_sites_is_refused():
    with pytest.raises(UserError, match=r"radio ath9k \(taught: intel5300\).*start afresh"):
        gathered(cuts([steady(0, 20, radio="ath9k")]), links=gather(DESK).links)


def test_a_thin_signal_gets_a_warning_and_a_trickle_is_refused():
    assert "5 packets a second" in gathered(cuts([steady(0, 50, rate_hz=5)])).warnings[0]
    with pytest.raises(UserError, match="too few packets"):
        gathered(cuts([steady(0, 50, rate_hz=2)]))


def real(table, wanted):
    found = labels_table.recordings(data(table) / "labels.csv")
    return [recorded.captures(r.paths) for r in found if wanted(r.label)]


@pytest.mark.parametrize("samples", [5, 10, 20, 50])
def test_real_empty_rooms_pass(samples):
    rooms = [room for table in ("crowd-intel", "grid-esp32") for room in real(table, EMPTY.__eq__)]
    lessons = [gathered(recorded.seconds(room), EMPTY, samples) for room in rooms]
    assert [lesson.objection for lesson in lessons] == [None] * 3


@pytest.mark.parametrize("samples", [5, 50])
def test_real_walkers_are_no_empty_room(samples):
    for room in real("crowd-intel", lambda label: label.count in (1, 8)):
        assert "movement" in gathered(recorded.seconds(room), EMPTY, samples).objection


def test_a_recording_too_short_to_cut_is_kept_whole_if_the_movement_is_brief():
    seconds = list(islice(recorded.seconds(real("crowd-intel", EMPTY.__eq__)[1]), 4))
    seconds.append(next(recorded.seconds(real("crowd-intel", Label(1).__eq__)[1])))
    lesson = gathered(seconds, EMPTY)
    assert (lesson.objection, lesson.samples) == (None, 5)
    assert "movement" in lesson.warnings[0]


def test_a_faint_walker_is_no_empty_room():
    room = Simulation(seed=2)
    room.walk(1)
    assert "movement" in gathered(cuts(room.advance(50)), EMPTY).objection
