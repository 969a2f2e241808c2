"""The whole daemon, as a process."""

import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from csi_agent.client import Client
from csi_agent.serving.daemon import systemd
from daemons import PATIENCE_S, running, until
from support import AGENT, agent, require

SECRET = "correct horse battery staple"


def test_a_simulated_room_from_a_config_file_to_status_and_watch(tmp_path):
    config = tmp_path / "config.toml"
    config.write_text(
        'room = "Lab"\nsources = ["sim:people=3,speed=20", "sim:people=3,speed=20,receivers=2"]\n'
        f'socket = "overridden"\n[forwarder]\nsecret = "{SECRET}"'
    )
    with running(tmp_path, "--config", config) as daemon:
        daemon.report(lambda report: report["occupied"] and len(report["receivers"]) == 3)
        report = json.loads(agent("status", "--json", "--socket", daemon.socket).stdout)
        assert (report["room"], report["simulated"], report["adapted"]) == ("Lab", True, False)
        assert sorted(report["receivers"]) == ["1", "2.1", "2.2"]
        words = agent("status", "--socket", daemon.socket).stdout
        assert "[simulated]" in words and "receiver 2.1: " in words
        watch = [*AGENT, "watch", "--json", "--socket", daemon.socket]
        with subprocess.Popen(watch, stdout=subprocess.PIPE) as watching:
            first, second = (json.loads(watching.stdout.readline()) for _ in range(2))
            assert second["t"] == first["t"] + 1
            watching.stdout.close()
            assert watching.wait(PATIENCE_S) == 0
    assert not daemon.socket.exists() and not (tmp_path / "overridden").exists()
    assert SECRET not in json.dumps(report) + daemon.log.read_text()


def test_an_absent_radio_is_no_signal_and_a_second_daemon_is_refused(tmp_path):
    with running(tmp_path, "--source", f"esp32:{tmp_path}/tty") as daemon:
        report = daemon.report(lambda report: report["sources"][0]["problem"])
        assert (report["state"], report["count"], report["occupied"]) == ("no_signal", None, None)
        assert not report["simulated"]
        second = agent("run", "--source", "sim", "--socket", daemon.socket, check=False)
        assert second.returncode == 1 and "another daemon" in second.stderr
        assert daemon.status()["sources"] == report["sources"]


def test_after_a_kill_it_starts_again_and_it_stops_cleanly_whatever_is_going_on(tmp_path):
    with running(tmp_path, "--source", "sim") as daemon:
        daemon.process.kill()
        daemon.process.wait()
    assert daemon.socket.is_socket()
    with running(tmp_path, "--source", "sim:speed=1000") as daemon, Client(daemon.socket) as deaf:
        deaf.request("adapt", count=1, delay_s=3600)
        deaf.chunks()
        daemon.process.send_signal(signal.SIGINT)
        assert daemon.process.wait(PATIENCE_S) == 0
    assert not daemon.socket.exists()


def test_it_stops_cleanly_while_it_is_still_starting(tmp_path):
    command = [*AGENT, "run", "--source", "sim", "--socket", "socket", "--site", "site"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            until((tmp_path / "socket").exists)
        finally:
            process.terminate()
        assert process.wait(PATIENCE_S) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["site-history.sqlite"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "no source of CSI"),
        (["--source", "sim", "--source", "sim"], "named twice"),
        (["--source", "intel"], "intel5300"),
        (["--source", "sim", "--model", "absent.tflite"], "absent.tflite"),
    ],
)
def test_it_refuses_to_start_wrongly_and_leaves_nothing_behind(tmp_path, words, complaint):
    done = agent("run", "--socket", "socket", "--site", "site", *words, check=False, cwd=tmp_path)
    assert done.returncode == 1 and complaint in done.stderr
    assert list(tmp_path.iterdir()) == []


# systemd passes the socket as descriptor 3, and names the process that may use it.
ACTIVATE = """
import os, sys
os.dup2(0, 3)
os.environ.update(LISTEN_FDS="1", LISTEN_PID=str(os.getpid()))
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_activation_readiness_and_the_watchdog(tmp_path):
    require(systemd.daemon, "systemd-python is not installed")
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(PATIENCE_S)
        listener.bind(str(tmp_path / "socket"))
        listener.listen()
        env = os.environ | {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "4000000"}
        prefix = [sys.executable, "-c", ACTIVATE]
        with running(tmp_path, "--source", "sim", prefix=prefix, stdin=listener, env=env) as daemon:
            assert [manager.recv(99) for _ in range(3)] == [b"READY=1", *2 * [b"WATCHDOG=1"]]
        until(lambda: manager.recv(99) == b"STOPPING=1")
    assert daemon.socket.is_socket()  # It is systemd's.


def test_it_runs_without_systemd_python(tmp_path):
    (tmp_path / "systemd.py").write_text("raise ImportError")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    env = os.environ | {"PYTHONPATH": path, "NOTIFY_SOCKET": str(tmp_path / "notify")}
    with running(tmp_path, "--source", "sim:speed=20", env=env) as daemon:
        daemon.report(lambda report: report["state"] == "ok")
    assert "install the `systemd` extra" in daemon.log.read_text()
