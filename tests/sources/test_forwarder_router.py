"""The C forwarder, between a stand-in for the driver and the agent."""

import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest

import csi_agent
from daemons import running, until
from standins.csi_dev import Device, records
from standins.listener import listening
from support import ROOT, data, free_port, program

SECRET = "correct horse battery staple"
LITTLE = "captures/atheros/little_endian_3x2.dat", "little"
BIG = "captures/atheros/big_endian_no_marker_empty_records.dat", "big"


def compiled(folder, compiler, flags):
    shutil.copytree(ROOT / "firmware_hooks/openwrt/csi-forwarder/src", folder / "src")
    settings = [f"CC={program(compiler)}", f"CFLAGS={flags}"]
    subprocess.run(["make", "-sB", "-C", folder / "src", *settings], check=True)
    return folder / "src/csi-forwarder"


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    flags = "-Og -fsanitize=address,undefined -fno-sanitize-recover=all"
    return [compiled(tmp_path_factory.mktemp("native"), "gcc", flags)]


@pytest.fixture(scope="module")
def mips(tmp_path_factory):
    binary = compiled(tmp_path_factory.mktemp("mips"), "mips-linux-gnu-gcc", "-Os -s")
    return [program("qemu-mips-static"), "-L", "/usr/mips-linux-gnu", binary]


@pytest.fixture
def device(csi_dev):
    with Device(csi_dev, timeout_seconds=600) as device:
        yield device


@contextmanager
def forwarding(command, port, csi_dev, secret=SECRET):
    """Gives a function that waits for some words in the forwarder's log."""
    log = csi_dev.with_name("forwarder.log")
    words = [*command, "127.0.0.1", str(port), "hall", csi_dev]
    with log.open("w") as file:
        process = subprocess.Popen(words, env={"CSI_SECRET": secret}, stderr=file)
    try:
        yield lambda words: until(lambda: words in log.read_text())
        assert process.poll() is None, log.read_text()
    finally:
        process.kill()
        process.wait()


def air(recording):
    return records(data(recording[0]).read_bytes(), recording[1])


def senders(batches):
    return {int(sender) for batch in batches for sender in batch.sender}


@pytest.mark.parametrize(
    ("build", "recording", "secret"),
    [("native", LITTLE, SECRET), ("mips", BIG, "é" * 60)],
    ids=["native", "mips"],
)
def test_real_records_arrive_whole(build, recording, secret, device, csi_dev, request):
    port, expected = free_port(), list(csi_agent.read(data(recording[0])))
    with (
        listening(f"forwarder:{port}", secret=secret) as agent,
        forwarding(request.getfixturevalue(build), port, csi_dev, secret) as until_logged,
    ):
        until_logged("connected")
        until(lambda: device.state()["recording"])
        device.play(air(recording))
        agent.assert_heard(expected)
        assert senders(agent.batches) == senders(expected) != {0}
        assert (agent.names, agent.source.losses) == ({"hall"}, {})
        assert device.state()["smallest_read"] >= 20480


def test_neither_payloads_nor_the_secret_reach_the_wire(native, device, csi_dev):
    private = b"Dear diary"
    marked = [record[: -2 - len(private)] + private + record[-2:] for record in air(LITTLE)[:20]]
    port, wire = free_port(), b""
    with (
        listening(f"forwarder:{port}", secret=SECRET) as agent,
        socket.create_server(("127.0.0.1", 0)) as tap,
        forwarding(native, tap.getsockname()[1], csi_dev) as until_logged,
    ):
        agent.until_problem("no router")
        with tap.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
            for source, sink, size in [(far, near, 21), (near, far, 93), (far, near, 33)]:
                sink.sendall(message := source.recv(size, socket.MSG_WAITALL))
                wire += message
            until_logged("connected")
            until(lambda: device.state()["recording"])
            device.play([*marked, last := air(LITTLE)[20]])
            while last[25:800] not in wire:
                wire += (message := near.recv(1 << 16))
                assert message
    assert all(record[25:800] in wire for record in marked)
    assert private not in wire and SECRET.encode() not in wire


def test_it_sends_nothing_to_an_end_without_the_secret(native, csi_dev):
    with (
        socket.create_server(("127.0.0.1", 0)) as other,
        forwarding(native, other.getsockname()[1], csi_dev) as until_logged,
        other.accept()[0] as connection,
    ):
        connection.sendall(b"CSIF\x01" + bytes(16) + bytes(33))
        assert len(connection.recv(1000, socket.MSG_WAITALL)) == 93  # its hello, and it hangs up
        until_logged("does not know the secret")


def test_it_outlasts_the_driver_and_the_agent_and_counts_the_cost(native, csi_dev):
    port, heard = free_port(), air(LITTLE)
    with (
        listening(f"forwarder:{port}", secret=SECRET) as agent,
        forwarding(native, port, csi_dev) as until_logged,
    ):
        until_logged("driver loaded?")
        until_logged("connected")
        with Device(csi_dev, timeout_seconds=600) as device:
            until(lambda: device.state()["recording"])
            device.play(heard[:10])
            agent.until_packets(10)
            agent.source.stop()
            until_logged("Connection refused")
            device.play(heard[10:40])
            device.state()  # answered only once all that has been taken
            agent.source.start(agent.take)
            until_logged("30 of 40 records were not sent")
            device.play([b"short", heard[40][:-1], *heard[40:50]])
            agent.until_packets(20)
        assert agent.source.losses == {"not forwarded": 32}


def test_a_stalled_daemon_loses_only_what_is_counted(native, device, csi_dev, tmp_path):
    port, heard, config = free_port(), air(LITTLE), tmp_path / "config.toml"
    config.write_text(f'sources = ["forwarder:{port}"]\n[forwarder]\nsecret = "{SECRET}"')
    flood = heard * (12_000 // len(heard))  # more than TCP and the router hold

    def accounted(report):
        (source,) = report["sources"]
        return source["packets"] + source["losses"].get("not forwarded", 0) == len(flood)

    with (
        running(tmp_path, "--config", config) as daemon,
        forwarding(native, port, csi_dev) as until_logged,
    ):
        until_logged("connected")
        daemon.report(lambda report: not report["sources"][0]["problem"])
        daemon.process.send_signal(signal.SIGSTOP)
        device.play(flood)
        device.state()
        daemon.process.send_signal(signal.SIGCONT)
        report = daemon.report(lambda report: accounted(report) and report["receivers"])
        assert list(report["receivers"]) == ["hall"]
        assert report["sources"][0]["losses"]


@pytest.mark.parametrize(
    ("words", "secret", "complaint"),
    [
        (["127.0.0.1", "7450", "hall"], "short", "16 characters"),
        (["127.0.0.1", "port", "hall"], SECRET, "1 to 65535"),
        (["127.0.0.1", "7450", "a/b"], SECRET, "letters"),
        (["", "7450", "hall"], SECRET, "host"),
        ([], SECRET, "usage"),
    ],
)
def test_bad_settings_are_named(native, words, secret, complaint):
    env = {"CSI_SECRET": secret}
    done = subprocess.run([*native, *words], env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode and complaint in done.stderr


@pytest.mark.parametrize("compiler", ["musl-gcc", "mips-linux-gnu-gcc"])
def test_it_is_small(compiler, tmp_path):
    binary = compiled(tmp_path, compiler, "-Os -s -Wl,-z,max-page-size=4096")
    assert binary.stat().st_size < 50_000
