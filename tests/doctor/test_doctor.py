import threading
from collections import Counter
from contextlib import contextmanager

import pytest

from csi_agent.doctor import host, sources
from csi_agent.doctor.finding import FAULT
from csi_agent.doctor.listening import SourceHeard
from csi_agent.sources import Spec, interfaces
from daemons import running, until
from standins.board import plugged
from standins.csi_dev import Device, records
from support import agent, data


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
    settings = tmp_path / "config.toml"
    settings.write_text(f'sources = ["file:{capture}"]\nsenders = ["02:00:00:00:00:01"]\n')
    status, words = doctor(tmp_path, "--config", settings)
    assert status == 1 and "FAULT sender Heard 40:ec:99:cc:d9:8b" in words
    settings.write_text('sources = ["sim"]\n[radio]\nchannel = 11\n')
    assert "channel 6. The config file says 11" in doctor(tmp_path, "--config", settings)[1]


def test_a_wrong_baud_rate_is_named(tmp_path):
    port = tmp_path / "ttyUSB0"
    with plugged(port) as board, repeating(lambda: (board.write(b"\xf8\x80x"), board.flush())):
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
        ("nexmon", "all/rp_filter", "1", "conf.all.rp_filter=0"),
    ],
)
def test_a_host_setting_that_silences_a_radio_is_named(
    tmp_path, monkeypatch, radio, setting, value, advice
):
    (tmp_path / setting).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / setting).write_text(value + "\n")
    monkeypatch.setattr(interfaces, "find", lambda *_: ("csi-test0", 2))
    monkeypatch.setattr(interfaces, "DEBUG", tmp_path)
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
