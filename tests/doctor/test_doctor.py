import threading
from collections import Counter
from contextlib import ExitStack, contextmanager
from itertools import count

import pytest

import csi_agent
from csi_agent.input.sources import Spec, interfaces
from csi_agent.tools.doctor import host, sources
from csi_agent.tools.doctor.finding import FAULT
from csi_agent.tools.doctor.listening import SourceHeard
from daemons import running, until
from peers import settings
from standins import board
from standins.csi_dev import Device, records
from support import agent, data, free_port


def doctor(folder, *words):
    """Its exit status, and its words on one line."""
    done = agent("doctor", "--socket", folder / "socket", "--seconds", 2, *words, check=False)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


@contextmanager
def repeating(action):
    enough = threading.Event()

    def repeat():
        while not enough.wait(0.05):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        enough.set()
        thread.join()


def test_with_nothing_named_it_says_how_to_go_on(tmp_path):
    status, words = doctor(tmp_path)
    assert status == 1 and "--source" in words and "wireless interfaces" in words


def test_a_good_signal_passes_and_a_thin_one_is_named(tmp_path):
    status, words = doctor(tmp_path, "--source", "sim:rate=200", "--source", "sim:rate=7")
    assert status == 0 and "simulated" in words
    assert "ok rate" in words.split("receiver 2")[0] and "ping" in words.split("receiver 2")[1]


def test_an_absent_driver_and_a_silent_radio_are_told_apart(tmp_path, network):
    status, words = doctor(tmp_path, "--source", f"ath9k:{tmp_path}/CSI", "--source", "intel5300")
    assert status == 1 and "ar9003_csi" in words and "FAULT traffic" in words


def test_a_filter_that_leaves_no_sender_and_a_wrong_channel_are_named(tmp_path):
    capture = data("captures/nexmon/pi_40mhz_old_header_two_senders.pcap")
    config = tmp_path / "config.toml"
    config.write_text(f'sources = ["file:{capture}"]\nsenders = ["02:00:00:00:00:01"]\n')
    status, words = doctor(tmp_path, "--config", config)
    assert status == 1 and "FAULT sender Heard 40:ec:99:cc:d9:8b" in words
    config.write_text('sources = ["sim"]\n[radio]\nchannel = 11\n')
    assert "channel 6. The config file says 11" in doctor(tmp_path, "--config", config)[1]


def test_a_wrong_baud_rate_is_named(tmp_path):
    port = tmp_path / "ttyUSB0"
    with board.plugged(port) as line, repeating(lambda: (line.write(b"\xf8\x80x"), line.flush())):
        status, words = doctor(tmp_path, "--source", f"esp32:{port}")
    assert status == 1 and "FAULT baud rate" in words and "921600" in words


def test_through_the_daemon_it_finds_frames_without_csi_and_leaves_the_radio_be(tmp_path, csi_dev):
    empty = records(data("captures/atheros/only_empty_records.dat").read_bytes(), "big")[:5]
    with Device(csi_dev) as device, running(tmp_path, "--source", f"ath9k:{csi_dev}"):
        with repeating(lambda: device.play(empty)):
            until(lambda: device.state()["recording"])
            status, words = doctor(tmp_path, "--source", f"ath9k:{csi_dev}")
        assert status == 1 and "the daemon" in words and "sounding" in words
        assert device.state()["opens"] == 1


@pytest.mark.parametrize(
    ("radio", "setting", "value", "advice"),
    [
        ("intel5300", "connector_log", "0", "connector_log=0x1"),
        ("iwlwifi", "iwlwifi/device/iwlmvm/csi_enabled", "0", "radio up"),
        ("nexmon", "csi-test0/phy80211/rfkill0/soft", "1", "rfkill unblock"),
        ("nexmon", "all/rp_filter", "1", "radio up"),
    ],
)
def test_a_host_setting_that_silences_a_radio_is_named(
    tmp_path, monkeypatch, radio, setting, value, advice
):
    (tmp_path / setting).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / setting).write_text(value + "\n")
    monkeypatch.setattr(interfaces, "find", lambda *_: ("csi-test0", 2))
    monkeypatch.setattr(interfaces, "DEBUG", tmp_path)
    monkeypatch.setattr(interfaces, "INTERFACES", tmp_path)
    monkeypatch.setattr(host, "INTEL_LOGGING", tmp_path / "connector_log")
    monkeypatch.setattr(host, "IPV4_SETTINGS", tmp_path)
    health = {"simulated": False, "problem": None, "losses": {}}
    silent = SourceHeard(Spec.parse(radio), health, 0, Counter(), 0)
    (fault,) = [finding for finding in sources.examine(silent, 5) if finding.level == FAULT]
    assert advice in fault.advice


def test_damage_losses_and_a_full_line_are_warnings_with_their_size():
    health = {"simulated": False, "problem": None, "packets": 900, "baud": 115200}
    health["losses"] = {"records lost": 100}
    heard = SourceHeard(Spec.parse("esp32"), health, 90, Counter(damaged=10), 57_000)
    found = {finding.topic: finding.found for finding in sources.examine(heard, 5)}
    assert "full" in found["baud rate"] and "10%" in found["records"] and "100" in found["losses"]


@contextmanager
def ruview_boards(port, hosts):
    """They send a real empty room for as long as their host's number is in `hosts`."""
    room = csi_agent.read(data("rooms/pulse-bed/0-empty-1.csi"))
    buffers, counters = [buffer for _, buffer in board.buffers(room)], count()
    with ExitStack() as parts:
        links = {host: parts.enter_context(board.joined(port, f"127.0.0.{host}")) for host in hosts}

        def send():
            n = next(counters)
            for each in tuple(hosts):
                links[each](board.ruview(buffers[n], n))

        with repeating(send):
            yield


def test_an_untaught_room_gets_advice_and_a_silent_receiver_among_three_is_named(tmp_path):
    port, hosts = board.free_udp_port(), [2, 3, 4]
    with running(tmp_path, "--source", f"udp:{port}") as daemon, ruview_boards(port, hosts):
        daemon.report(lambda report: len(report["receivers"]) == 3)
        status, words = doctor(tmp_path)
        assert status == 0 and "warning untaught" in words and "csi-agent adapt" in words
        assert "ok state" not in words
        hosts.remove(3)
        daemon.report(lambda report: report["receivers"]["127.0.0.3-node1"]["silent_s"])
        status, words = doctor(tmp_path)
    assert status == 1 and "receiver 127.0.0.3-node1 FAULT silent" in words
    assert words.count("FAULT ") == 1


def test_a_named_board_that_is_silent_and_a_stranger_are_named_without_a_daemon(tmp_path):
    port = board.free_udp_port()
    with ruview_boards(port, [2, 4]):
        status, words = doctor(tmp_path, "--source", f"udp:{port},from=127.0.0.2+127.0.0.3")
    assert status == 1 and "No CSI came from 127.0.0.3." in words
    assert "Datagrams from 127.0.0.4 were refused" in words


@pytest.mark.parametrize("named", ["", ",from=127.0.0.2+127.0.0.3"])
def test_a_board_that_sends_only_heartbeats_is_told_from_a_silent_one(tmp_path, named):
    port, heartbeat = board.free_udp_port(), (0xC5110006).to_bytes(4, "little") + bytes(56)
    with (
        ruview_boards(port, [2]),
        board.joined(port, "127.0.0.2") as measuring,
        board.joined(port, "127.0.0.3") as idle,
        repeating(lambda: (measuring(heartbeat), idle(heartbeat))),
    ):
        status, words = doctor(tmp_path, "--source", f"udp:{port}{named}")
    assert status == 1 and "Heartbeats came from 127.0.0.3, but" in words and "4 MB" in words
    assert "firewall" not in words


def test_a_source_that_boards_cannot_reach_is_named(tmp_path):
    status, words = doctor(tmp_path, "--source", f"udp:{board.free_udp_port()}")
    assert status == 1 and "this host alone" in words and "from=" in words


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("esp32_frozen_buffer.txt", "FAULT records"),
        ("esp32s3_frame_format_column.csv", "ok rate"),
        ("ruview_hex.csi.jsonl", "--filter-mac"),
    ],
)
def test_only_unusable_packets_are_called_so(tmp_path, name, found):
    status, words = doctor(tmp_path, "--source", f"file:{data('reported') / name}")
    assert found in words and status == ("frozen" in words) == ("frozen" in name)


def test_it_says_why_receivers_that_post_are_missing(tmp_path):
    port, token = free_port(), "correct-horse-battery-staple"

    def poster(folder, its_token):
        send = {"url": f"http://127.0.0.1:{port}", "token": its_token, "name": "hall"}
        return running(folder, *settings(folder, send=send), "--source", "sim")

    with running(
        tmp_path, *settings(tmp_path, http={"listen": str(port), "token": token})
    ) as central:
        with poster(tmp_path / "first", token):
            central.report(lambda report: report["receivers"])
            with poster(tmp_path / "twin", token), poster(tmp_path / "wrong", token[::-1]):
                central.report(lambda report: len(report["refused"]) == 2)
                status, words = doctor(tmp_path)
                assert status == 1 and words.count("FAULT refused receiver") == 2
                assert "token" in words and "name" in words
                assert "FAULT send" in doctor(tmp_path / "wrong")[1]
        central.report(lambda report: report["state"] == "no_signal")
        status, words = doctor(tmp_path)
    assert status == 1 and "FAULT silent" in words and "waits for receivers to post" in words


@pytest.mark.parametrize(
    ("room", "status", "advice"),
    [
        ("pulse-bedroom", 0, "Leave the radios"),
        ("places-basement-p3rerun-vert", 1, "Move the radios"),
    ],
)
def test_the_placement_meter_tells_a_link_that_feels_a_walker(tmp_path, room, status, advice):
    source = f"file:{data('rooms') / room}/1-walking-1.csi,speed=20"
    found, words = doctor(tmp_path, "--placement", "--seconds", 16, "--source", source)
    assert found == status and advice in words and words.count("dB over the noise") > 8
