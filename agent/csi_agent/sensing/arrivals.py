"""What one receiver heard in one second."""

from collections import deque

import numpy as np

from csi_agent.batch import Batch
from csi_agent.features.sample import MAX_PACKETS

MAX_HELD_PACKETS = 1200  # Thinning here costs a copy, so the common 1 kHz is spared it.
MAX_HELD_BYTES = 5 << 20
# Its multiples spread evenly, but with no period: every second packet could be one sender's all.
GOLDEN = (5**0.5 - 1) / 2


class Arrivals:
    """Batches whose `t` runs from 0 to 1. A flood is counted whole but kept evenly thinned."""

    __slots__ = ("_numbers", "batches", "packets", "stride")

    def __init__(self) -> None:
        self.batches: list[Batch] = []
        self.packets = 0
        self.stride = 1  # one packet in so many is held
        self._numbers: list[np.ndarray] = []  # of each batch's packets, in order of arrival

    def add(self, batch: Batch) -> None:
        before, self.packets = self.packets, self.packets + len(batch)
        while self.packets > self.stride * _room_for(batch):
            self._halve()
        self._hold(batch, np.arange(before, self.packets))

    def _halve(self) -> None:
        held = deque(zip(self.batches, self._numbers, strict=True))
        self.batches, self._numbers = [], []
        self.stride *= 2
        while held:  # One by one, so that each is freed before the next is copied.
            self._hold(*held.popleft())

    def _hold(self, batch: Batch, numbers: np.ndarray) -> None:
        if self.stride > 1:  # A copy, so that the rest can be freed.
            kept = np.flatnonzero(numbers * GOLDEN % 1 < 1 / self.stride)
            batch, numbers = batch[kept], numbers[kept]
        if len(numbers):
            self.batches.append(batch)
            self._numbers.append(numbers)


def _room_for(batch: Batch) -> int:
    fitting = MAX_HELD_BYTES // max(batch.csi[0].nbytes, 1)
    return max(min(MAX_HELD_PACKETS, fitting), 4 * MAX_PACKETS)
