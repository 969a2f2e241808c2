"""`make install` into a folder, which then boots a real systemd in namespaces of its own."""

import json
import os
import subprocess
import time
import uuid
from pathlib import Path

import pytest

from daemons import until
from support import ROOT, program, require
from system.roots import debian, run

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
    "iputils-ping",
]
UNITS = ["csi-agent.service", "csi-agent.socket", "csi-agent-traffic.service"]
SIMULATED = "sim:speed=20,scene=/srv/scene"
CAP_NET_ADMIN = 1 << 12


def make(target, root, *settings):
    return run("make", "-C", ROOT, target, f"DESTDIR={root}", "EXTRAS=systemd", *settings)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    require(os.geteuid() == 0, "only root can boot a root folder")
    require(Path("/usr/include/systemd").is_dir(), "libsystemd-dev is not installed")
    root = tmp_path_factory.mktemp("systemd") / "root"
    run("cp", "-a", debian(run(program("dpkg"), "--print-architecture").strip(), PACKAGES), root)
    run(program("systemd-sysusers"), f"--root={root}")
    run("cp", "-a", ROOT / "systemd", root / "srv")
    (root / "srv/scene").write_text("0")
    # Without an id this would be a first boot, which enables every unit.
    (root / "etc/machine-id").write_text(uuid.uuid4().hex + "\n")
    make("install", root, f"SOURCE={SIMULATED}")
    return root


class Machine:
    def __init__(self, root, pid):
        self.root = root
        self.enter = [
            "nsenter",
            f"--target={pid}",
            "--all",
            "env",
            "-i",
            "PATH=/usr/local/bin:/usr/bin:/usr/sbin",
        ]

    def __call__(self, command):
        return run(*self.enter, *command.split()).strip()

    def attempt(self, command):
        return subprocess.run([*self.enter, *command.split()], capture_output=True, text=True)

    def service(self, name):
        return self(f"systemctl show --value --property={name} csi-agent.service")

    def report(self):
        return json.loads(self("csi-agent status --json"))

    def daemon(self, field):
        status = self(f"cat /proc/{self.service('MainPID')}/status")
        return dict(line.split(":", 1) for line in status.splitlines())[field].split()

    def use(self, source, more=""):
        config = f'version = 1\nsources = ["{source}"]\n{more}'
        (self.root / "etc/csi-agent/config.toml").write_text(config)
        self("systemctl daemon-reload")
        self("systemctl reset-failed")
        self("systemctl restart csi-agent.service")


@pytest.fixture(scope="module")
def booted(root):
    mounts = run("findmnt", "--noheadings", "--types=cgroup2", "--output=TARGET").split()
    cgroup = Path(mounts[0], f"csi-agent-test-{uuid.uuid4().hex}")
    cgroup.mkdir()
    boot = subprocess.Popen([Path(__file__).with_name("boot.sh"), root, cgroup])
    try:
        first = cgroup / "init.scope/cgroup.procs"
        pid = until(
            lambda: first.exists() and set(first.read_text().split()) - {"0", str(boot.pid)}
        )
        machine = Machine(root, min(map(int, pid)))
        until(lambda: machine.attempt("systemctl is-active basic.target").returncode == 0)
        machine("useradd --user-group installer")
        machine("useradd --user-group stranger")
        machine("env SUDO_USER=installer /srv/install.sh start")
        for device, group in [("CSI_dev", "csi-agent"), ("ttyUSB0", "dialout")]:
            machine(
                f"mknod --mode=660 /dev/{device} c 1 3"
            )  # /dev/null, which opens like any other
            machine(f"chgrp {group} /dev/{device}")
        yield machine
    finally:
        boot.kill()
        boot.wait()
        until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for folder, _, _ in os.walk(cgroup, topdown=False):
            Path(folder).rmdir()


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


def test_the_traffic_unit_pings_for_as_long_as_the_daemon_runs(machine):
    def pings():
        counters = machine("cat /proc/net/snmp").splitlines()
        names, values = (line.split() for line in counters if line.startswith("Icmp:"))
        return int(values[names.index("InEchos")])

    machine.use("ath9k", '[radio]\nping = "127.0.0.1"')
    until(lambda: pings() > 20)
    machine("systemctl stop csi-agent.service")
    assert machine.attempt("systemctl is-active csi-agent-traffic.service").stdout == "inactive\n"


def test_installing_again_and_uninstalling_keep_the_config_and_the_site(root, tmp_path):
    kept = [tmp_path / "etc/csi-agent/config.toml", tmp_path / "var/lib/csi-agent/site/labels"]
    for file in kept:
        file.parent.mkdir(parents=True)
        file.write_text("mine")
    # An upgrade, which spares us a second download.
    (tmp_path / "opt/csi/lib").mkdir(parents=True)
    run("cp", "-a", root / "usr/local/lib/csi-agent", tmp_path / "opt/csi/lib")
    make("install", tmp_path, "PREFIX=/opt/csi", "SOURCE=nexmon")
    unit = (tmp_path / "etc/systemd/system/csi-agent.service").read_text()
    assert "ExecStart=/opt/csi/bin/csi-agent run" in unit
    assert str(tmp_path) not in unit + (tmp_path / "opt/csi/bin/csi-agent").read_text()
    make("uninstall", tmp_path, "PREFIX=/opt/csi")
    left = {path: path.read_text() for path in tmp_path.rglob("*") if not path.is_dir()}
    assert left == dict.fromkeys(kept, "mine")
