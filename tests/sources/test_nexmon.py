"""The firmware's frames, real ones, are put on the wire of a veth pair."""

import socket
import struct
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import csi_agent
from csi_agent.input.sources import datagrams, interfaces, nexmon
from csi_agent.input.sources.radio import DROPPED
from daemons import until
from standins.listener import listening
from standins.namespace import ip
from support import data

pytestmark = pytest.mark.usefixtures("network")
SOCKETS = Path("/proc/thread-self/net/udp")
PI = "pi_20mhz_rssi_header.pcap"


def recorded(name=PI):
    path = data(f"captures/nexmon/{name}")
    pcap, start, frames = path.read_bytes(), 24, []
    while start + 16 <= len(pcap):
        end = start + 16 + struct.unpack_from("<I", pcap, start + 8)[0]
        frames.append(pcap[start + 16 : end])
        start = end
    return path, frames


def plug(interface):
    ip(f"link add {interface} type veth peer name {interface}-chip")
    ip(f"link set {interface} up")
    ip(f"link set {interface}-chip up")
    for scope in ("all", interface):  # of this namespace alone
        Path(f"/proc/sys/net/ipv4/conf/{scope}/rp_filter").write_text("0")


def play(interface, frames):
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as chip:
        chip.bind((f"{interface}-chip", 0))
        for frame in frames:
            chip.send(frame)


def until_listening():
    until(lambda: f":{nexmon.PORT:04X} " in SOCKETS.read_text())


@pytest.mark.parametrize("name", [PI, "bcm4358_80mhz_2x2.pcap"])
def test_real_frames_arrive_as_their_file_reads(name):
    path, frames = recorded(name)
    plug("wlan0")
    with listening("nexmon:wlan0") as listener:
        until_listening()
        play("wlan0", frames)
        listener.assert_heard(csi_agent.read(path))


def test_the_same_frames_from_another_interface_are_refused():
    frames = recorded()[1]
    plug("wlan0")
    plug("eth0")
    with listening("nexmon:wlan0,chip=bcm43455c0") as listener:
        until_listening()
        play("eth0", frames[:30])
        play("wlan0", frames[30:40])
        listener.until_packets(10)
        assert listener.source.skipped == {nexmon.STRAY: 30}


def test_a_stall_loses_neither_packets_nor_their_times():
    frames, resumed, stalled = recorded()[1], threading.Event(), threading.Event()
    plug("wlan0")
    with listening("nexmon:wlan0") as listener:
        listener.on_delivery = lambda: (stalled.set(), resumed.wait())
        until_listening()
        play("wlan0", frames[:2])
        stalled.wait(30)
        for frame in frames[2:5]:
            time.sleep(0.05)
            play("wlan0", [frame])
        resumed.set()
        listener.until_packets(5)
        times = np.sort(np.concatenate([batch.t for batch in listener.batches]))
        assert np.diff(times[1:]).min() > 0.04


def test_unnamed_it_is_the_radios_own_interface_and_not_its_monitor(tmp_path, monkeypatch):
    monkeypatch.setattr(interfaces, "INTERFACES", tmp_path)
    for name, hardware in [("mon0", 803), ("wlan0", 1)]:
        plug(name)
        for folder in ("phy80211", "device"):
            (tmp_path / name / folder).mkdir(parents=True)
        (tmp_path / name / "device/driver").symlink_to("drivers/brcmfmac")
        (tmp_path / name / "type").write_text(f"{hardware}\n")
    path, frames = recorded()
    with listening("nexmon") as listener:
        until_listening()
        play("wlan0", frames)
        listener.assert_heard(csi_agent.read(path))


def test_what_the_kernel_dropped_is_counted(monkeypatch):
    monkeypatch.setattr(datagrams, "enlarge", lambda link: 1 << 30)  # a small buffer, seldom read
    *burst, last = recorded()[1]
    plug("wlan0")
    with listening("nexmon:wlan0") as listener:
        until_listening()
        play("wlan0", burst * 3)
        until(lambda: " 00000000:00000000 " in SOCKETS.read_text())
        play("wlan0", [last])
        losses = listener.source.losses
        until(lambda: listener.packets + losses[DROPPED] == 3 * len(burst) + 1)
        assert losses[DROPPED]


def test_the_interface_may_be_absent_leave_and_come_back():
    frames = recorded()[1]
    with listening("nexmon:wlan0") as listener:
        for loads in (1, 2):
            listener.until_problem("no interface wlan0")
            plug("wlan0")
            until(lambda: listener.source.problem is None)
            play("wlan0", frames[:10])
            listener.until_packets(10 * loads)
            ip("link delete wlan0")
