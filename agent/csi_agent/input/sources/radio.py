"""What the sources of local radios share: emptying a kernel buffer a few times a second."""

import math
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from csi_agent.errors import UserError
from csi_agent.input.sources.base import GATHER_SECONDS, Readable, Source

T = TypeVar("T")

SILENCE_SECONDS = 3.0  # how long a source waits before it looks whether its radio is still there
SOCKET_BYTES = 16 << 20  # The kernel takes only as much of this as it needs.
SO_RCVBUFFORCE = 33

# Why records were lost.
OVERFLOWS = "buffer overflows"  # how many records each cost is not known
DROPPED = "records lost"
MALFORMED = "malformed messages"


class RadioSource(Source):
    def gather(
        self, file: Readable, read: Callable[[], T], *, fills_in_seconds: float, at_most: int
    ) -> Iterator[list[T]]:
        """What `read` gives, a stretch of time or `at_most` at once. Silence gives empty lists.

        `read` is called until it gives nothing or would block, well before `file` can fill up.
        """
        rounds = math.ceil(2 * GATHER_SECONDS / fills_in_seconds)
        pieces: list[T] = []
        while True:
            # The first empty list comes soon, so that a decoder releases the frame that it holds.
            heard = self.wait(file, seconds=GATHER_SECONDS if pieces else SILENCE_SECONDS)
            pieces = []
            for _ in range(rounds if heard else 0):
                self.wait(seconds=GATHER_SECONDS / rounds)
                with suppress(BlockingIOError):
                    while piece := read():
                        pieces.append(piece)
                        if len(pieces) == at_most:
                            yield pieces
                            pieces = []
                            self.wait(seconds=0)  # Even a flood must not keep us from stopping.
            yield pieces

    @contextmanager
    def alone_with(self, radio: str) -> Iterator[None]:
        """Lock out other agents, which would cut us off. The lock ends with the process."""
        with socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0csi-agent {radio[-90:]}")
            except OSError:
                raise UserError(f"another csi-agent reads {radio}; use it, or stop it") from None
            yield

    def lose(self, reason: str, count: int = 1) -> None:
        if count:
            self.losses[reason] += count


def enlarge(receiver: socket.socket) -> int:
    """Give a socket as large a buffer as our rights allow, and return its size."""
    try:
        receiver.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_BYTES)
    except PermissionError:
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SOCKET_BYTES)
    return receiver.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
