import socket
import threading

import pytest

import csi_agent
from csi_agent.input.sources import intel5300
from csi_agent.input.sources.radio import DROPPED, MALFORMED, OVERFLOWS, SO_RCVBUFFORCE
from daemons import until
from standins import connector
from standins.connector import Connector, message, renumbered
from standins.listener import listening
from support import data

pytestmark = pytest.mark.usefixtures("network")


def recorded(name="access_point_3x2.dat"):
    path = data(f"captures/intel5300/{name}")
    return path, connector.records(path.read_bytes())


def stream(counters):
    record = recorded()[1][0]
    return [renumbered(record, counter, 50 * n) for n, counter in enumerate(counters)]


@pytest.mark.parametrize(
    "name", ["rx_drops_from_3_to_2.dat", "monitor_mode_with_payload_records.dat"]
)
def test_real_records_arrive_as_their_file_reads(name):
    path, records = recorded(name)
    with listening("intel5300") as listener, Connector() as driver:
        until(connector.waiting_bytes)
        driver.play(records)
        listener.assert_heard(csi_agent.read(path))


def test_a_second_at_20_khz_is_whole_even_if_the_daemon_stalls_throughout():
    resumed = threading.Event()
    with listening("intel5300") as listener, Connector() as driver:
        listener.on_delivery = resumed.wait
        until(connector.waiting_bytes)
        driver.play(stream(range(60_000, 80_000)))  # across the counter's wrap
        resumed.set()
        listener.until_packets(20_000)
        assert not listener.source.losses


def test_an_overflow_is_counted_to_the_record_and_survived(monkeypatch):
    def shrink(link):
        link.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 20_000)
        return 1 << 30

    monkeypatch.setattr(intel5300, "enlarge", shrink)
    *burst, last = stream(range(2, 1002))
    with listening("intel5300") as listener, Connector() as driver:
        until(connector.waiting_bytes)
        driver.play(burst)
        until(lambda: connector.waiting_bytes() == [0])
        driver.play([last])
        losses = listener.source.losses
        until(lambda: listener.packets + losses[DROPPED] == 1000)
        assert losses[OVERFLOWS] and losses[DROPPED]


def test_other_connectors_and_broken_messages_cost_nothing_else():
    first, second = stream([5, 6])
    with listening("intel5300") as listener, Connector() as driver:
        until(connector.waiting_bytes)
        for datagram in (message(first, index=2), b"short", message(first)[:100], message(b"")):
            driver.multicast(datagram)
        driver.play([first, second])
        listener.until_packets(2)
        assert listener.source.losses == {MALFORMED: 2}


def test_the_driver_may_be_absent_leave_and_come_back(tmp_path, monkeypatch):
    table = tmp_path / "connector"
    table.write_text("Name            ID\ncn_proc         1:1\n")
    monkeypatch.setattr(intel5300, "CONNECTORS", table)
    without = table.read_text()
    with listening("intel5300") as listener, Connector() as driver:
        for loads, counters in enumerate([range(50_000, 50_010), range(1, 11)], 1):
            listener.until_problem("not loaded")
            table.write_text(without + "iwlagn          26:1\n")
            until(lambda: listener.source.problem is None)
            driver.play(stream(counters))
            listener.until_packets(10 * loads)
            table.write_text(without)
        assert not listener.source.losses
        assert listener.batches[-1].t[0] >= listener.batches[0].t[-1]
