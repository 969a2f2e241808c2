"""No capture of this radio is public, so its records are built from a Raspberry Pi's CSI."""

import errno
import struct

import numpy as np
import pytest

import csi_agent
from csi_agent.input.sources import mt76
from daemons import until
from formats import wire
from standins.listener import listening
from standins.nl80211 import Driver, attribute, u32
from support import data

pytestmark = pytest.mark.usefixtures("network")
NESTED = 0x8000
SENDER = bytes.fromhex("020000c51a01")
HEAD = bytes([103, 0, 0, 0]) + u32(3, 1) + u32(195, 0x0CE7) + u32(196, 0xC2)


def listed(kind, values, first=0):
    items = (attribute(n, bytes([value])) for n, value in enumerate(values, first))
    return attribute(kind | NESTED, b"".join(items))


def command(*configuration, also=b""):
    return 0x1 | 0x4, HEAD + attribute(197 | NESTED, listed(1, configuration, first=2) + also)


def record(kind, microseconds, rx, bins):
    return attribute(kind | NESTED, wire.mt76_record(bins, microseconds, rx, counted=kind != 9))


@pytest.fixture
def csi(monkeypatch):
    """[packet, bin, rx]"""
    monkeypatch.setattr(mt76, "SLOW_POLL_SECONDS", 0.05)
    batches = csi_agent.read(data("captures/nexmon/pi_20mhz_rssi_header.pcap"))
    packets = np.concatenate([batch.csi for batch in batches])[:20, :, 0, 0]
    return np.stack([packets[:10], packets[10:]], axis=2)


def queue(csi, kind=10):
    records = [record(kind, 10_000 * n, rx, csi[n, :, rx]) for n in range(10) for rx in (0, 1)]
    return [*records, records[0]]  # The driver discards the last.


@pytest.mark.parametrize(
    ("numbering", "wanted", "kind"), [("mt7915", 9, 10), ("mtkcsidump", 8, 9), ("mt7996", 7, 8)]
)
def test_it_starts_polls_and_stops_in_each_numbering(csi, numbering, wanted, kind):
    spec = f"mt76:lo,numbering={numbering},sender={SENDER.hex(':')}"
    with Driver() as driver:
        with listening(spec, driver_port=driver.port) as listener:
            until(lambda: len(driver.requests) > 5)
            driver.queue = queue(csi, kind)
            listener.until_packets(10)
        heard = np.concatenate([batch.csi for batch in listener.batches])
        np.testing.assert_array_equal(heard[..., 0], csi)
        poll = attribute(197 | NESTED, attribute(wanted, struct.pack("H", 1000)))
        assert driver.requests[1:6] == [
            command(2, 3, 0, 34),
            command(2, 9, 1, 0),
            command(2, 8, 1, 1, also=listed(6, SENDER)),
            command(1, 0, 0, 0),
            (0x1 | 0x300, HEAD + poll),
        ]
        assert driver.requests[-1] == command(0, 0, 0, 0)


def test_it_starts_again_after_a_silence_and_after_a_restart(csi, monkeypatch):
    monkeypatch.setattr(mt76, "SILENCE_SECONDS", 0.2)
    with Driver() as driver, listening("mt76:lo", driver_port=driver.port) as listener:
        until(lambda: driver.requests.count(command(1, 0, 0, 0)) > 1)
        driver.refusal = errno.ENETDOWN
        listener.until_problem("bring the interface up")
        driver.queue, driver.refusal = queue(csi), 0
        listener.until_packets(10)
        assert listener.source.problem is None
