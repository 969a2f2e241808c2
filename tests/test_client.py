import socket
import subprocess
import sys

import pytest

from csi_agent.client import Client, NoDaemon
from csi_agent.config import paths
from csi_agent.errors import UserError
from csi_agent.serving.daemon.listener import listen


@pytest.fixture
def plain_user(tmp_path, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.setattr(paths, "SYSTEM_SOCKET", tmp_path / "run" / "csi-agent.sock")


def accepts(listener):
    listener.settimeout(0)
    listener.accept()[0].close()


def test_it_finds_the_users_daemon_first_and_then_the_systems(plain_user):
    with listen(paths.SYSTEM_SOCKET) as system:
        with listen(paths.default_socket()) as own, Client():
            accepts(own)
        with Client():
            accepts(system)


def test_an_unusable_home_does_not_hide_the_systems_daemon(plain_user, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", "/dev/null")
    with listen(paths.SYSTEM_SOCKET) as system, Client():
        accepts(system)


def test_with_no_daemon_it_says_where_it_looked(plain_user, tmp_path):
    with pytest.raises(NoDaemon, match=f"{tmp_path}/csi-agent/.* or {tmp_path}/run/"):
        Client()


def test_a_named_socket_is_the_only_one_tried(plain_user, tmp_path):
    with listen(paths.default_socket()), pytest.raises(NoDaemon):
        Client(tmp_path / "other")


def test_a_service_keeps_its_site_in_the_units_state_folder(plain_user, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/kitchen")
    assert str(paths.default_site()) == "/var/lib/kitchen/site"


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (None, "said nothing for 0.05 s"),
        (b"", "closed the connection"),
        (b"HTTP/1.1 400", "not csi-agent"),
        (b"\xc1", "not csi-agent"),
    ],
)
def test_a_stuck_dead_or_foreign_server_is_explained(tmp_path, answer, complaint):
    path = tmp_path / "socket"
    with listen(path) as listener, Client(path, 0.05) as client, listener.accept()[0] as peer:
        if answer is not None:
            peer.sendall(answer)
            peer.shutdown(socket.SHUT_WR)
        with pytest.raises(UserError, match=complaint):
            client.status()


def test_status_and_help_load_nothing_heavy():
    modules = "csi_agent.cli.status, csi_agent.cli.watch, csi_agent.cli.run"
    code = f"import sys, {modules}; from csi_agent import Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "asyncio", "cffi"}.isdisjoint(loaded)
