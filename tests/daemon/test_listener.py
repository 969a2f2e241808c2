import os
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from csi_agent.errors import UserError
from csi_agent.serving.daemon.listener import listen


@pytest.mark.parametrize("umask", [0, 0o077])
def test_only_owner_and_group_may_connect_whatever_the_umask(tmp_path, umask):
    path, usual = tmp_path / "new" / "socket", os.umask(umask)
    try:
        with listen(path):
            assert stat.S_IMODE(path.stat().st_mode) == 0o660
    finally:
        os.umask(usual)
    assert not path.exists()


def test_a_stale_socket_is_replaced(tmp_path):
    with socket.socket(socket.AF_UNIX) as killed:
        killed.bind(str(tmp_path / "socket"))
    with listen(tmp_path / "socket"), socket.socket(socket.AF_UNIX) as client:
        assert client.connect_ex(str(tmp_path / "socket")) == 0


def test_of_daemons_that_start_together_one_gets_the_socket(tmp_path):
    with ExitStack() as winners, ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(winners.enter_context, listen(tmp_path / "socket")) for _ in range(8)]
        refusals = [str(each.exception()) for each in tries if each.exception()]
        assert len(refusals) == 7
        assert all("another daemon is listening" in refusal for refusal in refusals)


@pytest.mark.parametrize("name", ["notes", "link", "dangling"])
def test_another_kind_of_file_is_left_alone(tmp_path, name):
    (tmp_path / "notes").write_text("precious")
    (tmp_path / "link").symlink_to("notes")
    (tmp_path / "dangling").symlink_to("nowhere")
    with pytest.raises(UserError, match="is not a socket"), listen(tmp_path / name):
        pass
    assert len(list(tmp_path.iterdir())) == 3
    assert (tmp_path / "link").read_text() == "precious"


def test_a_successor_keeps_its_socket(tmp_path):
    path = tmp_path / "socket"
    with ExitStack() as successor:
        with listen(path):
            path.unlink()
            successor.enter_context(listen(path))
        assert path.is_socket()


def test_a_path_that_is_too_long_is_explained(tmp_path):
    with pytest.raises(UserError, match=r"too long.*--socket"), listen(tmp_path / ("s" * 120)):
        pass
