import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi_agent.formats import Capture, encode, intel5300, nexmon
from formats import wire
from support import data

WRAP = 2**32 / 1e6


def times(clock):
    (batch,) = wire.decoded(intel5300.Decoder(), encode.intel5300(wire.batch(t=clock)))
    return batch.t.tolist()


@pytest.mark.parametrize(
    ("clock", "expected"),
    [
        pytest.param([WRAP - 1, WRAP - 0.5, 0.5, 1], [0, 0.5, 1.5, 2], id="wrap"),
        pytest.param([500, 501, 0, 1], [0, 1, 1, 2], id="reset"),
        pytest.param([3000, 3001, 0, 1], [0, 1, 1, 2], id="reset that looks like a wrap"),
        pytest.param([500, 501, 7, 503, 504], [0, 1, 1, 3, 4], id="glitch back"),
        pytest.param([500, 501, 1900, 503, 504], [0, 1, 1, 3, 4], id="glitch forward"),
        pytest.param([5, 6, 21, 22], [0, 1, 16, 17], id="gap"),
        pytest.param([5, 6, 906, 907, 908], [0, 1, 1, 902, 903], id="long gap, once confirmed"),
        pytest.param([0, 60, 120, 180], [0, 0, 60, 120], id="a packet a minute"),
        pytest.param([4, 4, 4, 4], [0, 0, 0.01, 0.02], id="stuck"),
        pytest.param([4, 5, 5, 5, 5, 6], [0, 1, 1, 1, 1, 2], id="an aggregate"),
    ],
)
def test_time_survives_the_radios_clock(clock, expected):
    assert times(clock) == pytest.approx(expected)


@given(st.lists(st.floats(0, WRAP), min_size=2, max_size=20))
def test_time_never_goes_back_and_never_looks_ahead(clock):
    found = times(clock)
    assert (np.diff(found) >= 0).all()
    assert times(clock[:-1]) == found[:-1]


@pytest.mark.parametrize(
    ("clock", "expected"),
    [
        pytest.param([4, 4, 4, 4], [0, 0, 2, 4], id="stuck"),
        pytest.param([500, 501, 0, 1], [0, 1, 3, 4], id="reset"),
        pytest.param([0, 10, 20, 30], [0, 10, 20, 30], id="faster than real time"),
    ],
)
def test_live_the_host_stands_in_for_a_broken_clock(clock, expected):
    decoder, packets = intel5300.Decoder(), wire.batch(t=clock)
    fed = [decoder.feed(encode.intel5300(packets[n : n + 1]), 100 + 2 * n) for n in range(4)]
    assert [batch.t[0] for (batch,) in fed] == expected


def test_setting_the_date_during_a_capture_takes_no_time():
    datagrams = [wire.nexmon_datagram(wire.noise(64), n) for n in range(4)]
    content = b"".join(wire.pcap(datagrams, times=[50, 51, 1.7e9, 1.7e9 + 1]))
    assert [t for t, _ in wire.packets_of(wire.decoded(nexmon.PcapDecoder(), content))] == [
        0,
        1,
        1,
        2,
    ]


@pytest.mark.parametrize(
    ("relative", "clock", "seconds"),
    [
        ("intel5300/tx_streams_1_2_3.dat", "stuck for 27 packets", 0.27),
        ("feitcsi/ht20.dat", "radio clock", 2.35),
        ("esp32/tool_passive_reboot_mid_file.csv", "radio clock", 17.3),
        ("nexmon/bcm4366c0_80mhz.pcap", "capture time", 29.9),
    ],
)
def test_real_captures_name_a_working_clock(relative, clock, seconds):
    capture = Capture(data("captures") / relative)
    last = max(batch.t[-1] for chunk in capture.chunks() for batch in chunk)
    assert last == pytest.approx(seconds, abs=0.01)
    assert clock in capture.clock


def test_packets_that_arrive_together_on_a_stuck_clock_are_spread_out():
    decoder, piece = intel5300.Decoder(), encode.intel5300(wire.batch(t=[4] * 4))
    _, (second,), (late,) = (decoder.feed(piece, arrival) for arrival in (7, 7.2, 17))
    assert second.t == pytest.approx([0.05, 0.1, 0.15, 0.2], abs=1e-5)
    assert late.t == pytest.approx([9.625, 9.75, 9.875, 10], abs=1e-5)
