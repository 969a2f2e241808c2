import errno
import os
import random
import struct
import threading
from contextlib import suppress

import pytest

import csi_agent
from csi_agent.errors import UserError
from csi_agent.input.sources import interfaces, nl80211
from csi_agent.input.sources.radio import MALFORMED
from daemons import until
from standins.listener import listening
from standins.nl80211 import INTEL, Driver, intel_event, u32, vendor_message
from support import data

pytestmark = pytest.mark.usefixtures("network")


def recorded(name="ht20.dat"):
    path = data(f"captures/feitcsi/{name}")
    rest, events = path.read_bytes(), []
    while rest:
        end = 272 + struct.unpack_from("<I", rest)[0]
        events.append(intel_event(rest[:272], rest[272:end]))
        rest = rest[end:]
    return path, events


@pytest.mark.parametrize("name", ["ht20.dat", "he160.dat"])
def test_it_registers_and_real_measurements_arrive_as_their_file_reads(name):
    path, events = recorded(name)
    resumed = threading.Event()
    with Driver() as driver, listening("iwlwifi:lo", driver_port=driver.port) as listener:
        listener.on_delivery = resumed.wait
        until(lambda: len(driver.requests) > 1)
        assert driver.requests[0] == (0x1 | 0x4, bytes([103, 0, 0, 0]) + u32(3, 1) + INTEL)
        for datagram in [
            intel_event(bytes(100), bytes(8)),
            vendor_message(0),
            b"\xff" * 30,
            *events,
        ]:
            driver.event(datagram)
        resumed.set()
        listener.assert_heard(csi_agent.read(path))
        assert listener.source.losses == {MALFORMED: 1}


def test_it_registers_again_when_displaced_and_outlives_the_driver():
    events = recorded()[1]
    with Driver() as driver, listening("iwlwifi:lo", driver_port=driver.port) as listener:
        until(lambda: driver.listener)
        driver.listener = None
        until(lambda: driver.listener)
        driver.refusal = errno.EOPNOTSUPP
        listener.until_problem("install the patched one")
        driver.refusal = 0
        until(lambda: listener.source.problem is None)
        driver.event(events[0])
        listener.until_packets(1)


def test_the_card_is_found_and_measures_only_while_we_listen(tmp_path, monkeypatch):
    card, switch = tmp_path / "0000:01:00.0", tmp_path / "iwlwifi/0000:01:00.0/iwlmvm/csi_enabled"
    for folder in (card, switch.parent, tmp_path / "lo/phy80211"):
        folder.mkdir(parents=True)
    (tmp_path / "lo/device").symlink_to(card)
    (tmp_path / "lo/type").write_text("1\n")
    monkeypatch.setattr(interfaces, "INTERFACES", tmp_path)
    monkeypatch.setattr(interfaces, "DEBUG", tmp_path)
    with Driver() as driver, listening("iwlwifi", driver_port=driver.port) as listener:
        listener.until_problem("no wireless interface")
        (card / "driver").symlink_to("../drivers/iwlwifi")
        until(lambda: driver.listener)
        assert switch.read_text() == "1\n"
    assert switch.read_text() == "0\n"


def test_the_real_kernel_understands_our_requests():
    with listening("iwlwifi:lo") as listener:  # It has no nl80211, or lo is no radio.
        listener.until_problem("nl80211 refused")
        assert "Invalid argument" not in listener.source.problem


def test_a_mangled_event_gives_whole_attributes_or_a_message():
    rng, whole = random.Random(0), intel_event(bytes(12), bytes(5))
    with Driver() as driver, nl80211.open_socket() as link:
        vendor = nl80211.Vendor(link, driver.port, 1, 0, 0)
    assert list(vendor.events(whole * 2)) == [{0x4D: bytes(12), 0x4E: bytes(5)}] * 2
    for _ in range(int(os.environ.get("FUZZ_INPUTS", 3000))):
        datagram = bytearray(whole * 2)[: rng.randrange(1, 2 * len(whole) + 1)]
        for _ in range(rng.randrange(4)):
            datagram[rng.randrange(len(datagram))] = rng.choice([0, 2, 3, 255, rng.randrange(256)])
        with suppress(UserError):
            for event in vendor.events(bytes(datagram)):
                assert sum(len(value) + 4 for value in event.values()) <= len(datagram)
