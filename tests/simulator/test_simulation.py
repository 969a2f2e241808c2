import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi_agent.errors import UserError
from csi_agent.input.simulator import RADIOS, Conditions, Simulation


def amplitude_change(batch):
    amplitude = np.abs(batch.csi)
    return (amplitude / amplitude.mean(1, keepdims=True)).std(0).mean()


@pytest.mark.parametrize("radio", RADIOS)
def test_values_fit_the_radio(radio):
    room = Simulation(1, radio, receivers=2)
    room.walk(3)
    kind = RADIOS[radio]
    for batch in room.advance(2):
        parts = batch.csi.view(np.float32)
        assert batch.csi.shape[1:] == (len(kind.tones), kind.antennas, kind.streams)
        assert (parts == np.rint(parts)).all()
        assert kind.level / 2 < np.abs(batch.csi).mean() < np.abs(parts).max() <= kind.limit


def test_a_seed_fixes_everything():
    def packets(seed):
        room = Simulation(seed)
        room.walk(2)
        return room.advance(1)[0].csi

    assert np.array_equal(packets(4), packets(4))
    assert not np.array_equal(packets(4), packets(5))


@given(st.lists(st.floats(0.001, 2), min_size=1, max_size=5), st.booleans())
def test_packets_fall_in_order_within_the_time_asked_for(stretches, bursty):
    room = Simulation(0, "esp32", bursty=bursty)
    room.walk(1)
    for seconds in stretches:
        start = room.now
        (batch,) = room.advance(seconds)
        assert (np.diff(np.r_[start, batch.t, room.now]) >= 0).all()


@pytest.mark.parametrize("bursty", [False, True])
def test_the_rate_is_the_one_asked_for(bursty):
    (batch,) = Simulation(2, "esp32", rate_hz=200, bursty=bursty).advance(60)
    assert len(batch) == pytest.approx(12_000, rel=0.08)


@pytest.mark.parametrize("seed", range(3))
def test_more_people_stir_the_channel_more(seed):
    room, changes = Simulation(seed, rate_hz=10), []
    for people in (0, 1, 5):
        room.walk(people)
        changes.append(amplitude_change(room.advance(30)[0]))
    assert changes == sorted(changes)


def test_an_unknown_radio_is_refused_with_the_choices():
    with pytest.raises(UserError, match="intel5300"):
        Simulation(radio="crystal set")


def channel(room, seconds):
    """Of a perfect radio, ten times a second."""
    t, room.now = room.now + np.arange(10 * seconds) / 10, room.now + seconds
    return room.channels(t)[0][:, :, 0, 0]


def stir(csi):
    return np.abs(np.diff(csi, axis=0)).mean()


def test_people_come_in_sit_where_they_are_and_leave_the_room_as_it_was():
    room = Simulation(4, "esp32", conditions=Conditions(draught=0))
    empty = channel(room, 1)
    room.enter(1)
    walking = channel(room, 10)
    room.sit_down()
    sitting = channel(room, 10)
    assert 0 < stir(sitting) < stir(walking) / 10
    assert np.abs(sitting[0] - walking[-1]).mean() < np.abs(sitting[0] - empty[0]).mean()
    assert stir(channel(room, int(room.head_for_door()) + 1)) > 5 * stir(sitting)
    room.walk(0)
    assert channel(room, 1) == pytest.approx(empty)
    room.move_door(0.3)
    assert np.abs(channel(room, 1) - empty).mean() > 0.01


def test_a_cat_stirs_the_channel_less_than_a_person_and_is_not_counted():
    room = Simulation(4, "esp32", conditions=Conditions(draught=0))
    room.keep_cats(1)
    cat = stir(channel(room, 60))
    assert room.count == 0
    room.keep_cats(0)
    room.walk(1)
    assert 0 < cat < stir(channel(room, 60)) / 3


def test_a_swinging_fan_repeats_and_drift_does_not():
    swinging = channel(Simulation(4, "esp32", conditions=Conditions(draught=0, swing_s=10)), 20)
    assert stir(swinging) > 0
    assert swinging[:100] == pytest.approx(swinging[100:], abs=1e-4)
    drifting = channel(Simulation(4, "esp32", conditions=Conditions(draught=0, drift_rate=0.1)), 60)
    assert (np.diff(np.abs(drifting - drifting[0]).mean(1)[::50]) > 0).all()


@pytest.mark.parametrize("boards", [2, 3, 4])
def test_each_pair_of_boards_measures_one_channel_both_ways(boards):
    room = Simulation(3, "esp32", boards=boards)
    room.walk(1)
    batches = room.advance(20)
    assert len(batches) == room.links == boards * (boards - 1)
    amplitudes = [np.abs(batch.csi[..., 0, 0]) for batch in batches]
    shapes = [x / x.mean(1, keepdims=True) for x in amplitudes]
    alike = np.corrcoef([(x - x.mean(0)).ravel() for x in shapes]) - np.eye(len(shapes))
    assert alike.argmax(1).tolist() == [link ^ 1 for link in range(room.links)]
    assert not np.array_equal(batches[0].csi, batches[1].csi)
