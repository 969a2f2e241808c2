"""An ESP32's serial console, as a pseudo-terminal."""

import os
import tty
from contextlib import contextmanager


@contextmanager
def plugged(port):
    """The board's end. The host's appears at `port`."""
    board, host = os.openpty()
    tty.setraw(host)
    port.symlink_to(os.ttyname(host))
    try:
        with os.fdopen(board, "wb") as console:
            yield console
    finally:
        port.unlink()
        os.close(host)
