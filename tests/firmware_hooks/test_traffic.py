"""Both pingers, in a network of their own where no `ping` can be found. The kernel counts."""

import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from daemons import until
from standins.namespace import ip
from support import AGENT, ROOT, program

PYTHON = [sys.executable, "-IS", ROOT / "firmware_hooks/pings.py"]
RATE = 200


def built(folder, compiler):
    shutil.copytree(ROOT / "firmware_hooks/openwrt/csi-forwarder/src", folder / "src")
    subprocess.run(["make", "-sC", folder / "src", f"CC={program(compiler)}", "pings"], check=True)
    return folder / "src/pings"


@pytest.fixture(scope="module", params=["python", "musl", "mips"])
def pinger(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pings")
    if request.param == "mips":  # big-endian, as ath9k routers are
        binary = built(folder, "mips-linux-gnu-gcc")
        return [program("qemu-mips-static"), "-L", "/usr/mips-linux-gnu", binary]
    return PYTHON if request.param == "python" else [built(folder, "musl-gcc")]


def counted(name):
    """One of the namespace's counters, such as IcmpOutEchoReps."""
    net = Path("/proc/thread-self/net")
    counters = dict(line.split() for line in (net / "snmp6").read_text().splitlines())
    rows = [line.split() for line in (net / "snmp").read_text().splitlines()]
    for (group, *names), (_, *values) in zip(rows[::2], rows[1::2], strict=True):
        counters |= {group[:-1] + key: value for key, value in zip(names, values, strict=True)}
    return int(counters[name])


@contextmanager
def running(*words, **options):
    with subprocess.Popen(list(map(str, words)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def assert_answered(counter, *words, **options):
    began = time.monotonic()
    with running(*words, **options) as process:
        until(lambda: process.poll() is not None or counted(counter) > 50)
        assert process.poll() is None
    assert counted(counter) <= (time.monotonic() - began) * RATE + 1


@pytest.mark.parametrize(
    ("host", "counter"), [("127.0.0.1", "IcmpOutEchoReps"), ("::1", "Icmp6OutEchoReplies")]
)
def test_the_host_answers_at_the_rate(network, pinger, host, counter):
    assert_answered(counter, *pinger, host, RATE)


@pytest.mark.parametrize(("groups", "counter"), [("0 0", "IcmpOutEchoReps"), ("1 0", "TcpOutRsts")])
def test_it_needs_no_rights(network, groups, counter):
    Path("/proc/sys/net/ipv4/ping_group_range").write_text(groups)
    powerless = [program("setpriv"), "--bounding-set=-all", "--inh-caps=-all"]
    assert_answered(counter, *powerless, *PYTHON, "127.0.0.1", RATE)


def test_it_waits_for_a_link_that_is_down(network, pinger):
    with running(*pinger, "::1", RATE) as process:
        until(lambda: counted("Icmp6OutEchoReplies"))
        ip("link set lo down")
        time.sleep(20 / RATE)
        before = counted("Icmp6OutEchoReplies")
        ip("link set lo up")
        until(lambda: counted("Icmp6OutEchoReplies") > before + 10)
        assert process.poll() is None


def test_it_ends_when_its_interface_is_removed_so_that_it_is_started_anew(network, pinger):
    ip("link add wlan0 up type veth peer name air")
    ip("link set air up")
    ip("address add 192.0.2.2/24 dev wlan0")
    ip("neighbour add 192.0.2.1 lladdr 02:00:00:00:00:01 dev wlan0")
    with running(*pinger, "192.0.2.1", RATE, "wlan0", stderr=subprocess.PIPE) as process:
        until(lambda: counted("IcmpOutEchos") > 10)
        ip("link delete wlan0")
        assert process.wait(60) == 1
        assert b"cannot ping 192.0.2.1: " in process.stderr.read()


def test_the_command_needs_no_ping(network, tmp_path):
    for tool in ("sh", "dirname", "grep", "tr"):
        (tmp_path / tool).symlink_to(program(tool))
    config = tmp_path / "config.toml"
    config.write_text(f'sources = ["esp32"]\n[radio]\nping = "127.0.0.1"\nping_rate = {RATE}')
    env = {"PATH": str(tmp_path), "PYTHONPATH": ":".join(sys.path)}
    assert_answered("IcmpOutEchoReps", *AGENT, "radio", "traffic", "--config", config, env=env)
