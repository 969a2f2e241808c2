"""Creates the daemon's socket file, and removes it again."""

import fcntl
import os
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from csi_agent.errors import UserError


@contextmanager
def listen(path: Path) -> Iterator[socket.socket]:
    """A listening socket that only its owner and group can use."""
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            path.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
            with _locked(path.parent):
                _remove_stale(path)
                listener.bind(str(path))
                path.chmod(0o660)  # Nobody can connect before listen(), so this is in time.
                listener.listen()
                ours = path.lstat()
        except OSError as error:
            raise UserError(
                f"cannot listen at {path}: {error.strerror or error}; "
                "choose another place with --socket"
            ) from None
        try:
            yield listener
        finally:
            with suppress(OSError):
                if os.path.samestat(path.lstat(), ours):
                    path.unlink()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Of two daemons that start together, one would take the other's new socket for stale."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _remove_stale(path: Path) -> None:
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(path.lstat().st_mode):
        raise UserError(f"{path} exists and is not a socket; choose another place with --socket")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            path.unlink()
            return
        except BlockingIOError:  # alive, with a full backlog
            pass
    raise UserError(
        f"another daemon is listening at {path}; stop it, or give this one its own --socket"
    )
