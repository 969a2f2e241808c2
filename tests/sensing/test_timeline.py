from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi_agent.sensing.arrivals import MAX_SERIES
from csi_agent.sensing.timeline import MAX_BACKLOG_S, MAX_RECEIVERS, Timeline
from signals import AP, STRAY, batch, cuts, steady


def counted(seconds):
    return [(t, {name: a.packets for name, a in heard.items()}) for t, heard in seconds]


def held_times(arrivals, sender=AP):
    own = [series for series in arrivals.series.values() if series.sender == sender]
    return [x for series in own for _, t, _ in series.parts for x in t]


def test_seconds_count_from_the_first_packet_and_gaps_are_empty():
    seconds = counted(cuts([batch([100.5, 101.4, 101.5, 104.6])]))
    assert seconds == [(1, {"1": 2}), (2, {"1": 1}), (3, {}), (4, {}), (5, {"1": 1})]


@given(st.lists(st.floats(0, 3), min_size=1, max_size=80), st.sets(st.integers(1, 79)))
def test_where_chunks_are_cut_makes_no_difference(steps, edges):
    t = 17 + np.cumsum(steps)

    def times(chunks):
        seconds = cuts(*chunks)
        return [(end, [x for a in h.values() for x in held_times(a)]) for end, h in seconds]

    whole = times([[batch(t)]])
    assert times([batch(part)] for part in np.split(t, sorted(edges))) == whole
    assert sum(len(second) for _, second in whole) == len(t)


def test_recordings_are_aligned_at_their_first_packets_and_may_end_apart():
    files = {"a": iter([[steady(0, 3)]]), "b": iter([[steady(5000)], [steady(5001)]])}
    both = {"a": 20, "b": 20}
    assert counted(Timeline().merge(files)) == [(1, both), (2, both), (3, {"a": 20})]


def test_recordings_are_read_no_further_ahead_than_needed():
    chunks = ([steady(start)] for start in range(1000))
    next(Timeline().merge({"1": chunks}))
    assert len(list(chunks)) == 998


@pytest.mark.parametrize("chunks", [[[0, 1, 1e12, 1e12 + 1]], [[0, 1], [1e12, 1e12 + 1]]])
def test_a_clock_that_leaps_by_years_is_not_a_gap(chunks):
    seconds = counted(cuts(*([batch(t)] for t in chunks)))
    assert seconds == [(1, {"1": 1}), (2, {"1": 2}), (3, {"1": 1})]


def test_before_any_packet_the_host_clock_gives_empty_seconds_at_zero():
    timeline = Timeline()
    assert [cut for now in range(30) for cut in timeline.seconds(now / 10)] == [(0, {})] * 3


def test_seconds_keep_closing_in_silence_and_a_restarted_clock_rejoins():
    timeline = Timeline()
    timeline.add("1", [steady(500)], 1)
    assert [t for t, _ in timeline.seconds(11)] == list(range(1, 10))
    timeline.add("1", [steady(0, 2)], 12)
    seconds = counted(timeline.seconds(20))
    assert [t for t, _ in seconds] == list(range(10, 19))
    assert sum(heard.get("1", 0) for _, heard in seconds) == 40


def test_a_source_may_outrun_the_host_and_its_partner_is_awaited():
    timeline, seconds = Timeline(), []
    for start in range(0, 200, 10):
        for name in "ab":
            timeline.add(name, [steady(start, 10)], start / 100)
            seconds += counted(timeline.seconds(start / 100))
    assert seconds == [(t, {"a": 20, "b": 20}) for t in range(1, 200)]


def test_a_dead_receiver_delays_the_others_only_briefly_and_can_return():
    timeline, seconds = Timeline(), []
    for now in range(1, 30):
        for name in "a" if 5 < now <= 20 else "ab":
            timeline.add(name, [steady(now)], now)
        seconds += counted(timeline.seconds(now))
        assert timeline.t >= now - 3
    assert (seconds[10], seconds[-1]) == ((11, {"a": 20}), (28, {"a": 20, "b": 20}))


@pytest.mark.parametrize("pace", [0.9, 1.1])
def test_clocks_that_disagree_lose_nothing_and_build_no_backlog(pace):
    timeline, packets = Timeline(), 0
    for now in range(1, 500):
        timeline.add("a", [steady(now)], now)
        timeline.add("b", [batch(pace * steady(now).t)], now)
        packets += sum(sum(heard.values()) for _, heard in counted(timeline.seconds(now)))
        assert packets >= 40 * (now - 4)


def test_the_backlog_is_bounded_while_a_receiver_is_awaited():
    timeline = Timeline()
    timeline.add("slow", [steady(0)], 0)
    timeline.add("fast", [steady(0, 50)], 0)
    assert len(list(timeline.seconds(0))) == 49 - MAX_BACKLOG_S


@pytest.mark.parametrize("per_chunk", [7, 20_000])
def test_a_flood_is_counted_whole_but_held_thinned_evenly(per_chunk):
    flood = steady(0, rate_hz=20_000)
    ((_, heard),) = cuts(*([flood[at : at + per_chunk]] for at in range(0, 20_000, per_chunk)))
    held = held_times(heard["1"])
    assert heard["1"].packets == 20_000
    assert len(held) == pytest.approx(20_000 / 32, abs=3)
    assert np.diff(held).max() < 2 / len(held)


@pytest.mark.parametrize("addresses", [1, 10**6])
def test_another_senders_flood_does_not_thin_the_wanted_one(addresses):
    flood = steady(0, 3, rate_hz=4000, streams=1, antennas=(0,))
    flood.sender[:] = STRAY + np.arange(len(flood)) % addresses
    flood.sender[::200] = AP
    seconds = list(cuts(*([flood[at : at + 400]] for at in range(0, len(flood), 400))))
    assert [len(held_times(heard["1"])) for _, heard in seconds] == [20, 20, 20]
    assert max(len(heard["1"].series) for _, heard in seconds) <= MAX_SERIES + 1


def test_each_board_of_a_mixed_file_is_a_receiver():
    boards = [steady(0, 2), steady(0.01, 1.5)]
    chunk = [
        replace(b, layout=replace(b.layout, board=n)) for b, n in zip(boards, "ab", strict=True)
    ]
    assert counted(cuts(chunk)) == [(1, {"1/a": 20, "1/b": 20}), (2, {"1/a": 20, "1/b": 10})]


def test_receivers_past_the_limit_are_counted_until_a_place_is_free():
    timeline = Timeline()
    for number in range(MAX_RECEIVERS + 2):
        timeline.add(str(number), [batch([0])], 0)
    list(timeline.seconds(100))
    timeline.add("new", [batch([0])], 100)
    assert timeline.losses == {"too_many_receivers": 2}
