import struct
import threading

import pytest

import csi_agent
from csi_agent.input.sources import ath9k
from csi_agent.input.sources.radio import DROPPED, MALFORMED
from daemons import until
from standins.csi_dev import Device, records
from standins.listener import listening
from support import data


def recorded(name="little_endian_3x2.dat", order="little"):
    path = data(f"captures/atheros/{name}")
    return path, records(path.read_bytes(), order)


def until_recording(device):
    until(lambda: device.state()["recording"])


@pytest.mark.parametrize(
    ("name", "order"),
    [("little_endian_3x2.dat", "little"), ("big_endian_no_marker_empty_records.dat", "big")],
)
def test_real_records_arrive_as_their_file_reads(csi_dev, name, order):
    path, air = recorded(name, order)
    with Device(csi_dev) as device, listening(f"ath9k:{csi_dev}") as listener:
        until_recording(device)
        device.play(air)
        listener.assert_heard(csi_agent.read(path))
        assert device.state()["smallest_read"] >= 20480  # The driver ignores the buffer's size.


def test_the_ring_is_emptied_while_the_daemon_stalls_and_any_loss_is_counted(csi_dev):
    resumed = threading.Event()
    air = recorded()[1] * 20
    with Device(csi_dev) as device, listening(f"ath9k:{csi_dev}") as listener:
        listener.on_delivery = resumed.wait
        until_recording(device)
        device.play([*air, b"not a record"])
        device.state()  # answered only once all that has been taken
        resumed.set()
        losses = listener.source.losses
        until(lambda: losses[MALFORMED] and listener.packets + losses[DROPPED] == len(air))
        assert listener.packets > 200 and losses[DROPPED]


def test_empty_reads_are_no_end_and_another_programs_close_is_mended(csi_dev, monkeypatch):
    monkeypatch.setattr(ath9k, "REOPEN_SECONDS", 0.5)
    _, air = recorded()
    with Device(csi_dev, timeout_seconds=0.05) as device, listening(f"ath9k:{csi_dev}") as listener:
        until_recording(device)
        csi_dev.open("rb").close()
        until(lambda: device.play(air[:1]) or listener.packets)
        assert device.state()["opens"] > 2
        assert listener.source.problem is None


def test_what_an_earlier_reader_left_in_the_ring_is_dropped(csi_dev):
    air = [struct.pack("<Q", 10**6 + 1000 * n) + r[8:] for n, r in enumerate(recorded()[1][:20])]
    with Device(csi_dev) as device:
        with csi_dev.open("rb"):
            device.play(air[:10])
            device.play(struct.pack("<Q", 10**7 + 1000 * n) + air[0][8:] for n in range(3))
            device.state()
        until(lambda: not device.state()["recording"])
        with listening(f"ath9k:{csi_dev}") as listener:
            listener.until_packets(3)
            assert listener.source.skipped == {ath9k.STALE: 10}


def test_the_driver_may_be_absent_leave_and_come_back(csi_dev):
    _, air = recorded()
    with listening(f"ath9k:{csi_dev}") as listener:
        for loads in (1, 2):
            listener.until_problem("cannot")
            with Device(csi_dev) as device:
                until_recording(device)
                device.play(air[:20])
                listener.until_packets(20 * loads)
                assert listener.source.problem is None


def test_a_second_agent_does_not_cut_the_first_off(csi_dev):
    with Device(csi_dev) as device, listening(f"ath9k:{csi_dev}"):
        until_recording(device)
        with listening(f"ath9k:{csi_dev}") as second:
            second.until_problem("another csi-agent")
        assert device.state()["opens"] == 1
