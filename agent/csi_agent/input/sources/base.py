"""What all sources share: a thread, recovery with back-off, and an account of what went wrong."""

import logging
import math
import select
import socket
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from csi_agent.common.batch import Chunk
from csi_agent.errors import UserError
from csi_agent.input.sources.spec import Spec

log = logging.getLogger(__name__)

Deliver = Callable[[str | None, Chunk], None]

GATHER_SECONDS = 0.2  # A wake-up costs more than hundreds of packets, so let them pile up.
FIRST_RETRY_SECONDS = 0.25
LAST_RETRY_SECONDS = 5.0
MAX_ASSIGNED = 512  # boards in all of a home's rooms
LOST = "datagrams lost"


class Sighting(NamedTuple):
    """A board that a source hears. Its CSI is delivered as `name`, or as `name/LINK`."""

    name: str
    address: str | None = None
    identity: str | None = None  # what its firmware calls it, if that outlasts its address


class Readable(Protocol):
    def fileno(self) -> int: ...


class Stopped(BaseException):
    """Unwinds a source's thread, closing its transport on the way."""


class Source(ABC):
    """A subclass checks its spec in `__init__`, touching no device, and implements `receive`."""

    simulated = False

    def __init__(self, spec: Spec) -> None:
        self.spec = spec.text
        self.problem: str | None = None  # why it is down just now
        self.losses: Counter[str] = Counter()  # what the transport lost, by reason
        self.skipped: Counter[str] = Counter()  # what arrived but held no usable CSI, by reason
        self.packets = 0
        # Whether to decode a board's datagrams, given how many came. A home sets this.
        self.admit: Callable[[Sighting, int], bool] = lambda *_: True
        self._thread: threading.Thread | None = None

    @abstractmethod
    def receive(self) -> None:
        """Open the transport, call `opened`, then `wait` and `deliver` for as long as it works.

        An OSError or UserError becomes the `problem`, and the source tries again.
        """

    def start(self, deliver: Deliver) -> None:
        self._deliver = deliver
        self._stop_signal, self._stop_trigger = socket.socketpair()
        self._thread = threading.Thread(target=self._keep_receiving, name=self.spec, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        if self._thread:
            self._stop_trigger.close()
            self._thread.join()
            self._stop_signal.close()
            self._thread = None

    def health(self) -> dict[str, Any]:
        """A snapshot in plain types, safe to take from any thread."""
        return {
            "spec": self.spec,
            "simulated": self.simulated,
            "problem": self.problem,
            "packets": self.packets,
            "losses": dict(self.losses),
            "skipped": dict(self.skipped),
        }

    def opened(self) -> None:
        if self.problem:
            log.info("%s is back", self.spec)
        self.problem = None

    def deliver(self, chunk: Chunk, name: str | None = None) -> None:
        if chunk:
            self.packets += sum(map(len, chunk))
            self._deliver(name, chunk)

    def wait(self, *files: Readable, seconds: float | None = None) -> list[Readable]:
        """Sleep until some files can be read, and return them. Ends the thread once stopped."""
        poll = select.poll()
        for file in (self._stop_signal, *files):
            poll.register(file, select.POLLIN)
        milliseconds = None if seconds is None else max(0, math.ceil(seconds * 1000))
        ready = dict(poll.poll(milliseconds))
        if self._stop_signal.fileno() in ready:
            raise Stopped
        return [file for file in files if file.fileno() in ready]

    def _keep_receiving(self) -> None:
        delay = FIRST_RETRY_SECONDS
        try:
            while True:
                began = time.monotonic()
                self._receive_until_down()
                if time.monotonic() - began > LAST_RETRY_SECONDS:
                    delay = FIRST_RETRY_SECONDS
                self.wait(seconds=delay)
                delay = min(2 * delay, LAST_RETRY_SECONDS)
        except Stopped:
            pass

    def _receive_until_down(self) -> None:
        try:
            self.receive()
        except Exception as error:  # A dead thread would look like an idle radio.
            expected = isinstance(error, (OSError, UserError))
            problem = str(error) if expected else f"internal error: {error!r}"
            if problem != self.problem:
                log.warning("%s is down: %s", self.spec, problem, exc_info=not expected)
            self.problem = problem
