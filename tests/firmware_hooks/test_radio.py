"""The set-up scripts, against a made-up /sys and programs that only note how they were called."""

import select
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from daemons import until
from standins.namespace import ip
from support import ROOT, agent

TOOLS = ["sh", "awk", "cat", "dirname", "grep", "ls", "readlink", "rm", "sed", "tr"]
CHANGERS = ["ip", "modprobe", "mount", "nexutil", "python3", "mt76-vendor"]
CARD = "0000:03:00.0"
SWITCHES = f"sys/kernel/debug/iwlwifi/{CARD}/iwlmvm"
LOGGING = "sys/module/iwlwifi/parameters/connector_log"
RFKILL = "sys/class/net/wlp3s0/phy80211/rfkill1"
FROM_FIRMWARE = bytes.fromhex(  # an empty broadcast from 10.10.10.10 to UDP port 5500
    "ffffffffffff 4e45584d4f4e 0800 4500001c 00010000 0111a5bd 0a0a0a0a ffffffff 157c157c 00080000"
)
DRIVERS = {
    "intel5300": "iwlwifi",
    "ath9k": "ath9k",
    "iwlwifi": "iwlwifi",
    "mt76": "mt798x-wmac",
    "nexmon": "brcmfmac",
    "esp32": "none",
    "udp": "none",
}


class Host:
    def __init__(self, root, radio):
        self.root, self.radio = root, radio
        self.write("calls", "")
        self.write("dev/CSI_dev", "")
        self.write(LOGGING, "1\n")
        self.write(f"{SWITCHES}/csi_enabled", "0\n")
        self.write("proc/sys/net/ipv4/conf/wlp3s0/rp_filter", "2\n")
        self.write(f"{RFKILL}/soft", "0\n")
        self.write(f"{RFKILL}/hard", "0\n")
        for folder in ("run", "bin", f"sys/{CARD}", "sys/class/net/eth0"):
            (root / folder).mkdir()
        (root / "sys/class/net/wlp3s0/device").symlink_to(root / "sys" / CARD)
        (root / "sys" / CARD / "driver").symlink_to(f"../drivers/{DRIVERS[radio]}")
        for tool in TOOLS:
            (root / "bin" / tool).symlink_to(shutil.which(tool))
        for name in CHANGERS:
            self.program(name)
        self.program("iw", noted='[ "$3" != get ]')
        self.program("sleep", noted="false")
        self.program("nmcli", "echo yes", noted='[ "$1" != -g ]')
        self.program("makecsiparams", "printf '%048d' $#", noted="false")
        # Only these programs can be found, so no real radio can be touched.
        self.env = {"PATH": str(root / "bin"), "CSI_AGENT_ROOT": str(root)}

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def read(self, path):
        return (self.root / path).read_text()

    def program(self, name, then=":", noted="true"):
        self.write(
            f"bin/{name}", f'#!/bin/sh\n{noted} && echo {name} "$@" >>{self.root}/calls\n{then}'
        )
        (self.root / "bin" / name).chmod(0o755)

    def run(self, action, *settings, fails=False):
        script = [ROOT / "firmware_hooks/radio", *action.split(), self.radio, *settings]
        done = subprocess.run(script, env=self.env, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stderr
        return done

    def calls(self):
        lines = self.read("calls").splitlines()
        self.write("calls", "")
        return lines


@pytest.mark.parametrize("radio", DRIVERS)
def test_defaults_cut_nobody_off(tmp_path, radio):
    host = Host(tmp_path, radio)
    host.run("up")
    host.run("traffic")
    assert host.calls() == []


@pytest.mark.parametrize("radio", ["intel5300", "iwlwifi", "nexmon"])
def test_a_dry_run_prints_what_would_be_run_and_runs_nothing(tmp_path, radio):
    host = Host(tmp_path, radio)
    printed = host.run("-n up", "mode=monitor", "channel=36").stdout.splitlines()
    assert host.calls() == [] and not list((tmp_path / "run").iterdir())
    assert host.read(f"{SWITCHES}/csi_enabled") == "0\n"
    host.run("up", "mode=monitor", "channel=36")
    calls = [call for call in host.calls() if not call.startswith("nexutil")]
    assert calls and calls == [line for line in printed if line in calls]


def test_monitor_mode_is_undone_in_reverse(tmp_path):
    host = Host(tmp_path, "iwlwifi")
    host.run("up", "mode=monitor", "channel=40", "width=40", "sender=aa:bb:cc:00:11:22")
    assert host.calls() == [
        "nmcli device set wlp3s0 managed no",
        "ip link set wlp3s0 down",
        "iw dev wlp3s0 set type monitor",
        "ip link set wlp3s0 up",
        "iw dev wlp3s0 set channel 40 HT40-",
    ]
    assert host.read(f"{SWITCHES}/csi_enabled") == "1\n"
    assert host.read(f"{SWITCHES}/csi_addresses") == "aa:bb:cc:00:11:22\n"
    host.run("down")
    assert host.calls() == [
        "ip link set wlp3s0 down",
        "iw dev wlp3s0 set type managed",
        "ip link set wlp3s0 up",
        "nmcli device set wlp3s0 managed yes",
    ]
    assert host.read(f"{SWITCHES}/csi_enabled") == "0\n"
    host.run("down")
    assert host.calls() == []


def test_a_set_up_that_fails_gives_the_network_back_at_once(tmp_path):
    host = Host(tmp_path, "intel5300")
    host.program("iw", "exit 1")
    host.run("up", "mode=monitor", "channel=64", fails=True)
    assert host.calls()[-2:] == ["ip link set wlp3s0 up", "nmcli device set wlp3s0 managed yes"]


def test_the_intel_driver_is_reloaded_only_when_allowed(tmp_path):
    host = Host(tmp_path, "intel5300")
    host.write(LOGGING, "0\n")
    assert "reload_driver" in host.run("up", fails=True).stderr
    assert host.calls() == []
    host.run("up", "reload_driver=yes")
    assert host.calls() == ["modprobe -r iwldvm iwlwifi", "modprobe iwlwifi connector_log=0x1"]


def test_nexmon_is_tuned_and_let_through_the_path_filter(tmp_path):
    host = Host(tmp_path, "nexmon")
    path_filter = "proc/sys/net/ipv4/conf/wlp3s0/rp_filter"
    host.run("up", "mode=monitor", "channel=36", "width=80", "sender=aa:bb:cc:00:11:22")
    assert f"nexutil -Iwlp3s0 -s500 -b -l34 -v{8:048}" in host.calls()
    assert host.read(path_filter) == "0\n"
    host.run("down")
    assert host.calls()[:2] == ["iw dev mon0 del", f"nexutil -Iwlp3s0 -s500 -b -l34 -v{2:048}"]
    assert host.read(path_filter) == "2\n"


@pytest.mark.parametrize(
    ("channel", "width", "chanspec"),
    [(6, 40, "6l"), (11, 40, "11u"), (6, "40-", "6u"), (40, 40, "40u"), (149, 40, "149l")],
)
def test_a_40_mhz_chanspec_names_its_side(tmp_path, channel, width, chanspec):
    done = Host(tmp_path, "nexmon").run(
        "-n up", "mode=monitor", f"channel={channel}", f"width={width}"
    )
    assert f"makecsiparams -c {chanspec} " in done.stdout


def test_a_pi_with_the_stock_driver_measures_and_then_scans_again(tmp_path):
    host = Host(tmp_path, "nexmon")
    host.program("iw", '[ "$3" != interface ]', noted='[ "$3" != get ]')
    host.run("up", "mode=monitor", "channel=36")
    assert host.calls() == [
        "nmcli device set wlp3s0 managed no",
        "ip link set wlp3s0 up",
        "iw dev wlp3s0 set power_save off",
        f"nexutil -Iwlp3s0 -s500 -b -l34 -v{6:048}",
        "iw dev wlp3s0 interface add mon0 type monitor",
        "nexutil -Iwlp3s0 -m1",
    ]
    host.run("down")
    assert host.calls() == [
        "nexutil -Iwlp3s0 -m0",
        f"nexutil -Iwlp3s0 -s500 -b -l34 -v{2:048}",
        "nexutil -Iwlp3s0 -c0",
        "iw dev wlp3s0 set power_save on",
        "nmcli device set wlp3s0 managed yes",
    ]


@pytest.mark.parametrize("radio", ["intel5300", "iwlwifi", "nexmon"])
def test_a_monitor_is_unblocked_for_as_long_as_it_listens(tmp_path, radio):
    host = Host(tmp_path, radio)
    host.write(f"{RFKILL}/soft", "1\n")
    host.program("ip", f'[ "$(cat {tmp_path}/{RFKILL}/soft)" = 0 ]')
    host.run("up", "mode=monitor", "channel=36")
    assert not host.run("down").stderr
    assert host.read(f"{RFKILL}/soft") == "1\n"
    host.write(f"{RFKILL}/hard", "1\n")
    assert "a switch" in host.run("up", "mode=monitor", "channel=36", fails=True).stderr


@pytest.mark.parametrize("shared", [1, 2])
def test_the_kernel_lets_the_firmware_through_and_filters_the_rest(tmp_path, network, shared):
    """The real /proc of a namespace. The radio is one end of a veth pair, with no address."""
    host = Host(tmp_path, "nexmon")
    shutil.rmtree(tmp_path / "proc")
    (tmp_path / "proc").symlink_to("/proc")
    ip("link add wlp3s0 up type veth peer name air")
    ip("link set air up")
    files = {path.parent.name: path for path in Path("/proc/sys/net/ipv4/conf").glob("*/rp_filter")}
    files["default"].write_text("0")
    files["all"].write_text(str(shared))

    def filters():
        return {name: int(file.read_text()) for name, file in files.items()}

    def arrives():
        with (
            socket.socket(type=socket.SOCK_DGRAM) as agent,
            socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as air,
        ):
            agent.bind(("", 5500))
            air.sendto(FROM_FIRMWARE, ("air", 0))
            return bool(select.select([agent], [], [], 0.5)[0])

    before = filters()
    assert not arrives()
    host.run("up")
    until(arrives)
    assert filters() == dict.fromkeys(files, shared) | {"all": 0, "wlp3s0": 0}
    host.run("down")
    assert filters() == before


def test_traffic_goes_by_air_from_a_client(tmp_path):
    host = Host(tmp_path, "intel5300")
    host.program("ip", "echo default via 192.0.2.1 proto dhcp", noted="false")
    host.run("traffic", "ping=gateway", "ping_rate=100")
    assert host.calls() == [f"python3 -IS {ROOT}/firmware_hooks/pings.py 192.0.2.1 100 wlp3s0"]
    (tmp_path / "bin/python3").unlink()
    host.program("ping")
    host.run("traffic", "ping=gateway", "ping_rate=100")
    assert host.calls() == ["ping -q -i 0.010 -I wlp3s0 192.0.2.1"]


@pytest.mark.parametrize(
    ("radio", "setting", "complaint"),
    [
        ("iwlwifi", "channel=36", "mode=monitor"),
        ("iwlwifi", "mode=monitor", "needs a channel"),
        ("iwlwifi", "interface=wlan0;reboot", "expected a name"),
        ("iwlwifi", "interface=wlan0\nreboot", "expected a name"),
        ("iwlwifi", "interface=wlan7", "no interface wlan7"),
        ("iwlwifi", "ping=-f", "expected a host"),
        ("iwlwifi", "chanel=1", "not a setting"),
        ("ath9k", "mode=monitor", "does not take"),
    ],
)
def test_bad_settings_are_refused_before_any_change(tmp_path, radio, setting, complaint):
    host = Host(tmp_path, radio)
    assert complaint in host.run("up", setting, fails=True).stderr
    assert host.calls() == []


def test_the_command_takes_its_settings_from_the_config_file(tmp_path):
    host = Host(tmp_path, "nexmon")
    host.write(
        "config.toml",
        'sources = ["sim", "forwarder", "nexmon:wlp3s0,chip=bcm43455c0"]\n'
        '[radio]\nmode = "monitor"\nchannel = 36\nwidth = 80\nping = "192.0.2.9"\n',
    )
    options = {"env": host.env | {"PYTHONPATH": ":".join(sys.path)}}
    config = ["--config", tmp_path / "config.toml"]
    assert "-c 36/80" in agent("radio", "up", *config, "--dry-run", **options).stdout
    pinger = agent("radio", "traffic", *config, "--dry-run", **options).stdout
    assert pinger.startswith(f"exec {sys.executable} ") and pinger.endswith(" 192.0.2.9 50\n")
    assert host.calls() == []
