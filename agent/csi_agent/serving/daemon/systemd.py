"""The service manager's side of the daemon. Without systemd-python all of it does nothing."""

import logging
import os
import socket
import sys
import time

log = logging.getLogger(__name__)

try:
    import systemd.daemon as daemon
except ImportError:
    daemon = None


def activated_socket() -> socket.socket | None:
    descriptors = daemon.listen_fds() if daemon else []
    return socket.socket(fileno=descriptors[0]) if descriptors else None


def notify(state: str) -> None:
    if daemon:
        daemon.notify(state)


def warn_if_unable() -> None:
    if not daemon and "NOTIFY_SOCKET" in os.environ:
        log.warning("systemd will not hear that we are ready: install the `systemd` extra")


def journal_handler() -> logging.Handler | None:
    """Only when standard error is the journal: shells in a session inherit the variable too."""
    stream = os.fstat(sys.stderr.fileno())
    if not daemon or os.environ.get("JOURNAL_STREAM") != f"{stream.st_dev}:{stream.st_ino}":
        return None
    from systemd.journal import JournalHandler

    return JournalHandler(SYSLOG_IDENTIFIER="csi-agent")


class Watchdog:
    """Fed by the sensing loop alone, so that systemd restarts a daemon whose loop is stuck."""

    def __init__(self) -> None:
        self._interval_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / 4
        self._due = 0.0

    def feed(self) -> None:
        if self._interval_s and (now := time.monotonic()) >= self._due:
            self._due = now + self._interval_s
            notify("WATCHDOG=1")
