"""The .deb in a clean Debian with its own systemd and no compiler: `make test-packages`."""

import json
import os
import shutil
from importlib.metadata import distributions

import pytest

from daemons import until
from support import AGENT, ROOT, agent, program, require
from system.machine import boot
from system.roots import cached, debian, debootstrapped, describe_a_pi, run

pytestmark = pytest.mark.slow

APT = "env DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends"


def built(architecture):
    return ROOT / run("make", "-sC", ROOT, "deb", f"ARCH={architecture}").splitlines()[-1]


@pytest.fixture(scope="module")
def package():
    return built(run(program("dpkg"), "--print-architecture").strip())


def clean_root(folder, suite, package):
    """Debian and systemd alone. What the package depends on is only downloaded."""

    def build(root):
        run("cp", "-a", f"{debootstrapped(suite)}/.", root)
        (root / "etc/dpkg/dpkg.cfg.d/fast").write_text("force-unsafe-io\n")
        shutil.copy(package, root / "new.deb")
        for words in ("update", "install systemd", "install --download-only /new.deb"):
            run("chroot", root, *f"{APT} {words}".split())

    depends = run("dpkg-deb", "--field", package, "Depends")
    run("cp", "-a", cached(f"clean-{suite}", depends, build), folder / "root")
    return folder / "root"


def repacked(package, version, target):
    unpacked = target.with_suffix("")
    run("dpkg-deb", "--raw-extract", package, unpacked)
    run("sed", "-i", f"s/^Version:.*/Version: {version}/", unpacked / "DEBIAN/control")
    (unpacked / "usr/lib/csi-agent/lib/common/csi_agent/retired.py").touch()
    run("dpkg-deb", "-Znone", "--build", unpacked, target)
    shutil.rmtree(unpacked)


@pytest.fixture(params=["bookworm", "trixie"])
def machine(request, package, tmp_path):
    require(os.geteuid() == 0, "only root can boot a root folder")
    root = clean_root(tmp_path, request.param, package)
    shutil.copy(package, root / "new.deb")
    repacked(package, "0.0.1", root / "old.deb")
    with boot(root) as machine:
        yield machine
        print(machine("journalctl --lines=40 --unit=csi-agent*"))
    shutil.rmtree(root)


def test_it_installs_counts_upgrades_and_is_removed(machine):
    config, scene = machine.root / "etc/csi-agent/config.toml", machine.root / "srv/scene"
    machine(f"{APT} install /old.deb")
    assert machine.attempt("sh -c 'command -v cc gcc pip'").stdout == ""
    assert machine.service("SubState") == "running"
    name = "Hall"
    machine(f"csi-agent rooms add {name}")
    assert machine(f"stat --format=%a:%G /{config.relative_to(machine.root)}") == "640:csi-agent"
    with machine.board(5005):
        until(lambda: "127.0.0.1" in machine("csi-agent boards"))
        machine(f"csi-agent boards assign 127.0.0.1 {name}")
        until(lambda: machine.report()["occupied"] is not None)

    scene.write_text("0")
    settings = f'room = "{name}"\n[http]\nlisten = "8080"\n[mqtt]\nurl = "mqtt://127.0.0.1"\n'
    machine.use("sim:speed=20,scene=/srv/scene", settings)
    for count in (0, 4):
        scene.write_text(str(count))
        until(lambda count=count: machine.report()["occupied"] is bool(count))
        machine(f"csi-agent adapt --samples 50 --count {count}")
    assert "ai_edge_litert" in machine(f"cat /proc/{machine.service('MainPID')}/maps")

    def assert_carries_on(before):
        assert machine.service("MainPID") not in (before, "0")
        assert config.read_text().endswith(settings)
        until(lambda: (report := machine.report())["adapted"] and report["count"] in (3, 4, 5))
        fetch = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:8080/report').read().decode())"
        assert json.loads(machine(f'python3 -c "{fetch}"'))["room"] == name

    before = machine.service("MainPID")
    machine(f"{APT} install /new.deb")
    assert not list(machine.root.glob("usr/lib/csi-agent/**/retired*"))
    assert_carries_on(before)

    def left():
        places = "/etc /usr /var/lib /run -path /var/lib/dpkg -prune -o -path /run/systemd -prune"
        return set(machine(f"find {places} -o -name '*csi-agent*' -print").split())

    machine(f"{APT} remove csi-agent")
    assert not machine("systemctl list-units --no-legend --state=active csi-agent*")
    assert not {path for path in left() if path.startswith("/usr")}
    assert list(machine.root.glob("var/lib/csi-agent/*.sqlite"))
    machine(f"{APT} install /new.deb")
    assert_carries_on(before)

    machine(f"{APT} purge csi-agent")
    assert left() <= {"/run/csi-agent"}


def test_it_starts_nothing_that_the_policy_forbids(machine):
    policy = machine.root / "usr/sbin/policy-rc.d"
    policy.write_text("#!/bin/sh\nexit 101\n")
    policy.chmod(0o755)
    machine(f"{APT} install /new.deb")
    assert machine.service("SubState") == "dead"
    machine("systemctl start csi-agent")  # The policy binds packages, not the administrator.
    assert machine.service("SubState") == "running"


def test_it_has_a_changelog_and_the_terms_of_every_library_in_it(package, tmp_path):
    run("dpkg-deb", "--extract", package, tmp_path)
    manual = tmp_path / "usr/share/doc/csi-agent"
    parsed = run("dpkg-parsechangelog", "--file", manual / "changelog.gz", "--show-field=Version")
    assert parsed == run("dpkg-deb", "--field", package, "Version")
    terms = (manual / "copyright").read_text()
    folders = list(map(str, tmp_path.glob("usr/lib/csi-agent/lib/python*/site-packages")))
    assert all(f"\n{each.name} {each.version}\n" in terms for each in distributions(path=folders))
    assert "Permission is hereby granted" in terms


@pytest.mark.parametrize(("architecture", "cpu"), [("arm64", "cortex-a72"), ("armhf", "cortex-a7")])
def test_a_pis_package_counts_under_emulation(architecture, cpu, tmp_path):
    package = built(architecture)
    depends = run("dpkg-deb", "--field", package, "Depends").split(",")
    names = [name for depend in depends if (name := depend.split()[0]).startswith(("lib", "pyth"))]
    root = tmp_path / "root"
    run("cp", "-a", debian(architecture, names), root)
    run("dpkg-deb", "--extract", package, root)
    describe_a_pi(root)
    qemu = program({"arm64": "qemu-aarch64-static", "armhf": "qemu-arm-static"}[architecture])
    shutil.copy(qemu, root / "qemu")
    (root / "dev").mkdir(exist_ok=True)
    (root / "dev/null").touch()
    (blas,) = root.glob("usr/lib/*/blas")  # No install script has linked these.
    folder = blas.parent.relative_to(root)
    python = ["chroot", root, "/qemu", "-cpu", cpu, "/usr/lib/csi-agent/bin/python", "-Ic"]
    agent("simulate", root / "walk.dat", "--count", 2, "--seconds", 20)
    script = """
import csi_agent.serving.network.http, csi_agent.serving.network.mqtt
import aiohttp, orjson, paho.mqtt, systemd.daemon
from csi_agent.cli import main
assert not main(["replay", "/walk.dat", "--json"])
"""
    there = run(*python, script, LD_LIBRARY_PATH=f"/{folder}/blas:/{folder}/lapack")
    here = run(*AGENT, "replay", root / "walk.dat", "--json", STATE_DIRECTORY=str(tmp_path))

    def counts(reports):
        return [json.loads(line)["count"] for line in reports.splitlines()]

    assert counts(there) == counts(here) and any(counts(here))
    shutil.rmtree(root)
