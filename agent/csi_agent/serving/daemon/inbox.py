"""The one queue between the sources' threads and their one reader."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from csi_agent.common.batch import Chunk

MAX_BYTES = 32 << 20  # eight seconds of 56 x 3 x 3 at 1 kHz, while a site is being fitted
BATCH_BYTES = 1024  # what a batch weighs besides its CSI
QUEUE_FULL = "queue_full"  # the name of this loss in reports


class Delivery(NamedTuple):
    receiver: str
    chunk: Chunk
    arrival: float  # monotonic seconds


class Inbox:
    def __init__(self, wake: Callable[[], object]) -> None:
        """`wake` tells the reader, from a source's thread, that there is something to take."""
        self._wake = wake
        self.dropped_packets = 0
        self._deliveries: deque[Delivery] = deque()
        self._bytes = 0
        self._closed = False
        self._emptied = threading.Condition()

    def put(self, receiver: str, chunk: Chunk, patient: bool = False) -> bool:
        """From any thread. False if the chunk was dropped.

        A radio cannot wait, so it loses what does not fit. A `patient` source, such as a fast
        simulation, is held back to the pipeline's pace.
        """
        with self._emptied:
            if patient:
                self._emptied.wait_for(lambda: self._closed or not self._deliveries)
            if self._closed or self._bytes >= MAX_BYTES:
                self.dropped_packets += sum(map(len, chunk))
                return False
            if not self._deliveries:
                self._wake()
            self._deliveries.append(Delivery(receiver, chunk, time.monotonic()))
            self._bytes += BATCH_BYTES + sum(batch.csi.nbytes + BATCH_BYTES for batch in chunk)
            return True

    def take(self) -> tuple[deque[Delivery], float]:
        """All that has arrived, and the moment up to which that is true."""
        with self._emptied:
            taken, self._deliveries, self._bytes = self._deliveries, deque(), 0
            self._emptied.notify_all()
            return taken, time.monotonic()

    def close(self) -> None:
        """Let go of patient sources, so that they can be stopped."""
        with self._emptied:
            self._closed = True
            self._emptied.notify_all()
