"""Where the socket and the site live, and what the room is called, when nobody says."""

import os
from contextlib import suppress
from pathlib import Path

SYSTEM_SOCKET = Path("/run/csi-agent/csi-agent.sock")
SYSTEM_STATE = Path("/var/lib/csi-agent")
SYSTEM_CONFIG = Path("/etc/csi-agent/config.toml")


def fresh_room_name() -> str:
    """A name that no other install on the same broker has."""
    return f"room-{os.urandom(3).hex()}"


def default_socket() -> Path:
    """Where a daemon started by this user listens."""
    if os.geteuid() == 0:
        return SYSTEM_SOCKET
    # Not $XDG_RUNTIME_DIR: cron lacks it, and it is removed at logout under a running daemon.
    return _state_folder() / SYSTEM_SOCKET.name


def default_site() -> Path:
    return _state_folder() / "site"


def _state_folder() -> Path:
    if given := os.environ.get("STATE_DIRECTORY"):  # systemd's StateDirectory=
        return Path(given)
    if os.geteuid() != 0:
        with suppress(RuntimeError):  # A container's user may have no home.
            own = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
            return Path(own) / "csi-agent"
    return SYSTEM_STATE
