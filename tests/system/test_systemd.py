"""`make install` into a folder, which then boots a real systemd in namespaces of its own."""

import os
import re
import time
from pathlib import Path

import pytest

from daemons import until
from support import ROOT, program, require
from system.machine import boot
from system.roots import QUICK_CC, debian, run

pytestmark = pytest.mark.xdist_group("systemd")

PACKAGES = [
    "systemd",
    "python3",
    "libstdc++6",
    "dash",
    "coreutils",
    "grep",
    "sed",
    "util-linux",
    "passwd",
    "tzdata",
]
UNITS = [path.name for path in ROOT.glob("systemd/*.s[eo]*")]
SIMULATED = "sim:speed=20,scene=/srv/scene"
CAP_NET_ADMIN = 1 << 12


def make(target, root, *settings, **variables):
    return run(
        "make", "-C", ROOT, target, f"DESTDIR={root}", "EXTRAS=systemd", *settings, **variables
    )


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    require(os.geteuid() == 0, "only root can boot a root folder")
    require(Path("/usr/include/systemd").is_dir(), "libsystemd-dev is not installed")
    root = tmp_path_factory.mktemp("systemd") / "root"
    run("cp", "-a", debian(run(program("dpkg"), "--print-architecture").strip(), PACKAGES), root)
    run(program("systemd-sysusers"), f"--root={root}")
    run("cp", "-a", ROOT / "systemd", root / "srv")
    (root / "srv/scene").write_text("0")
    make("install", root, f"SOURCE={SIMULATED}")
    return root


@pytest.fixture(scope="module")
def booted(root):
    with boot(root) as machine:
        machine("useradd --user-group installer")
        machine("useradd --user-group stranger")
        machine("env SUDO_USER=installer /srv/install.sh start")
        for device, group in [("CSI_dev", "csi-agent"), ("ttyUSB0", "dialout")]:
            machine(f"mknod --mode=660 /dev/{device} c 1 3")  # /dev/null, which opens like any
            machine(f"chgrp {group} /dev/{device}")
        yield machine


@pytest.fixture
def machine(booted):
    yield booted
    print(booted("journalctl --lines=40 --unit=csi-agent*"))


def test_the_units_are_valid(machine):
    done = machine.attempt(
        f"systemd-analyze verify --man=no --recursive-errors=no {' '.join(UNITS)}"
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_the_socket_starts_the_daemon_for_its_group_alone(machine):
    machine("systemctl stop csi-agent.service")
    refused = machine.attempt(
        "setpriv --reuid=stranger --regid=stranger --init-groups csi-agent status"
    )
    assert refused.returncode and "group" in refused.stderr
    assert machine.service("ActiveState") == "inactive"
    machine("setpriv --reuid=installer --regid=installer --init-groups csi-agent status")
    assert (machine.service("Type"), machine.service("SubState")) == ("notify", "running")
    assert machine.daemon("Uid")[0] == machine("id -u csi-agent")


def test_an_adapted_site_counts_again_after_a_watchdog_restart(machine):
    drop_ins = machine.root / "etc/systemd/system/csi-agent.service.d"
    drop_ins.mkdir()
    (drop_ins / "impatient.conf").write_text("[Service]\nWatchdogSec=6\nRestartSec=0\n")
    machine.use(SIMULATED)
    for count in (0, 4):
        (machine.root / "srv/scene").write_text(str(count))
        until(lambda count=count: machine.report()["occupied"] is bool(count))
        machine(f"csi-agent adapt --samples 50 --count {count}")
    assert machine.service("NRestarts") == "0"

    machine("systemctl kill --kill-who=main --signal=STOP csi-agent.service")
    until(lambda: machine.service("NRestarts") == "1")
    until(lambda: (report := machine.report())["adapted"] and report["count"] in (3, 4, 5))
    assert "Watchdog timeout" in machine("journalctl --unit=csi-agent.service")
    (drop_ins / "impatient.conf").unlink()


def test_a_label_that_root_teaches_from_a_file_is_readable_by_the_daemon(machine):
    machine("rm -rf /var/lib/csi-agent/site")
    machine("csi-agent simulate /srv/empty.dat --count 0 --seconds 10")
    machine(
        "csi-agent adapt --samples 8 --count 0 --from /srv/empty.dat --site /var/lib/csi-agent/site"
    )
    machine.use(SIMULATED)
    until(lambda: machine.report()["adapted"])


@pytest.mark.parametrize(
    ("source", "capabilities", "groups", "problem"),
    [
        ("nexmon:lo", 0, [], "None"),
        ("intel5300", CAP_NET_ADMIN, [], "None"),
        ("ath9k", 0, [], "None"),
        ("esp32:/dev/ttyUSB0", 0, ["dialout"], "expected a serial port"),
    ],
)
def test_a_source_gets_just_its_rights(machine, source, capabilities, groups, problem):
    machine.use(source)
    started = time.time()
    until(lambda: machine.report()["time"] > started + 2)  # It has had time to try.
    assert problem in str(machine.report()["sources"][0]["problem"])
    assert int(machine.daemon("CapBnd")[0], 16) == capabilities
    assert int(machine.daemon("CapEff")[0], 16) == capabilities
    assert machine.service("SupplementaryGroups").split() == groups
    machine("systemd-analyze security --offline=true --threshold=25 csi-agent.service")


def test_the_service_may_list_its_addresses_to_look_for_boards(machine):
    machine.use("boards:127.0.0.1")
    assert "AF_NETLINK" in machine.service("RestrictAddressFamilies")
    assert int(machine.daemon("CapBnd")[0], 16) == 0


def test_the_traffic_unit_pings_for_as_long_as_the_daemon_runs(machine):
    def pings():
        counters = machine("cat /proc/net/snmp").splitlines()
        names, values = (line.split() for line in counters if line.startswith("Icmp:"))
        return int(values[names.index("InEchos")])

    machine.use("ath9k", '[radio]\nping = "127.0.0.1"')
    until(lambda: pings() > 20)
    machine("systemctl stop csi-agent.service")
    assert machine.attempt("systemctl is-active csi-agent-traffic.service").stdout == "inactive\n"


OLD_UNIT = """[Service]
Type=notify
User=csi-agent
StateDirectory=csi-agent-rooms/%i
ExecStart=/usr/local/bin/csi-agent run --config /etc/csi-agent/rooms/%i.toml --room %i \\
    --socket /var/lib/csi-agent-rooms/%i/socket
[Install]
WantedBy=multi-user.target
"""


def test_an_upgrade_stops_a_room_of_the_old_units_and_says_how_to_take_it_in(machine):
    source = "udp:0.0.0.0:5006,from=127.0.0.1"
    template = machine.root / "usr/local/lib/systemd/system/csi-agent@.service"
    template.write_text(OLD_UNIT)
    machine("mkdir /etc/csi-agent/rooms")
    (machine.root / "etc/csi-agent/rooms/hall.toml").write_text(f'sources = ["{source}"]')
    machine("systemctl enable --now csi-agent@hall")
    with machine.board(5006):
        socket = "--socket /var/lib/csi-agent-rooms/hall/socket"
        until(lambda: machine.report(socket)["state"] == "ok")
        machine(f"csi-agent adapt --samples 8 --count 0 --force {socket}")

        machine("/srv/install.sh files")
        said = machine.attempt("/srv/services.sh upgrade").stderr
        assert not template.exists() and not list(machine.root.glob("etc/systemd/**/csi-agent@*"))
        assert not machine("systemctl list-units --no-legend --state=active csi-agent@*")
        machine(re.search("csi-agent restore .*", said)[0])
        machine.use(source, 'rooms = "/var/lib/csi-agent/rooms"')
        report = until(lambda: (now := machine.report("--room hall"))["state"] == "ok" and now)
    assert report["adapted"] and report["count"] == 0


def test_the_units_ask_nothing_that_systemd_237_would_take_amiss():
    """It skips keys that it does not know, but an unknown group empties a list of allowed calls."""
    groups_in_237 = """aio basic-io chown clock cpu-emulation debug default file-system io-event ipc
        keyring memlock module mount network-io obsolete privileged process raw-io reboot resources
        setuid signal swap sync timer"""
    for unit in ROOT.glob("systemd/*.service"):
        filters = re.findall(r"(?m)^SystemCallFilter=.*", unit.read_text())
        assert filters and set(re.findall(r"@([\w-]+)", str(filters))) <= set(groups_in_237.split())
        if state := re.search(r"(?m)^StateDirectory=(.*)", unit.read_text()):
            assert f"\nEnvironment=STATE_DIRECTORY=/var/lib/{state[1]}\n" in unit.read_text()


def test_installing_again_and_uninstalling_keep_the_config_and_the_site(root, tmp_path):
    names = ["config.toml", "rooms/hall.toml"], ["csi-agent/site/labels", "csi-agent-rooms/hall/a"]
    kept = [tmp_path / "etc/csi-agent" / name for name in names[0]]
    kept += [tmp_path / "var/lib" / name for name in names[1]]
    for file in kept:
        file.parent.mkdir(parents=True)
        file.write_text("mine")
    # An upgrade, which spares us a second download.
    (tmp_path / "opt/csi/lib").mkdir(parents=True)
    run("cp", "-a", root / "usr/local/lib/csi-agent", tmp_path / "opt/csi/lib")
    make("install", tmp_path, "PREFIX=/opt/csi", "SOURCE=nexmon", CC=QUICK_CC)
    unit = (tmp_path / "etc/systemd/system/csi-agent.service").read_text()
    assert "ExecStart=/opt/csi/bin/csi-agent run" in unit
    assert str(tmp_path) not in unit + (tmp_path / "opt/csi/bin/csi-agent").read_text()
    enabled = tmp_path / "etc/systemd/system/multi-user.target.wants/csi-agent@hall.service"
    enabled.parent.mkdir()
    enabled.symlink_to("../csi-agent@.service")
    make("uninstall", tmp_path, "PREFIX=/opt/csi")
    left = {path: path.read_text() for path in tmp_path.rglob("*") if not path.is_dir()}
    assert left == dict.fromkeys(kept, "mine")
