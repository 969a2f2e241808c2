"""What one receiver heard in one second."""

import numpy as np

from csi_agent.batch import Batch
from csi_agent.features.sample import MAX_PACKETS

MAX_HELD_PACKETS = 1200  # Thinning here costs a copy, so the common 1 kHz is spared it.
MAX_HELD_BYTES = 5 << 20
# Its multiples spread evenly, but with no period: every second packet could be one sender's all.
GOLDEN = (5**0.5 - 1) / 2


class Arrivals:
    """Batches whose `t` runs from 0 to 1. A flood is counted whole but kept evenly thinned."""

    __slots__ = ("_held", "_numbers", "batches", "packets", "stride")

    def __init__(self) -> None:
        self.batches: list[Batch] = []
        self.packets = 0
        self.stride = 1  # one packet in so many is held
        self._numbers: list[np.ndarray] = []  # of each batch's packets, in order of arrival
        self._held = 0

    def add(self, batch: Batch) -> None:
        before, self.packets = self.packets, self.packets + len(batch)
        self._hold(batch, np.arange(before, self.packets))
        while self._held > 4 * MAX_PACKETS and self._held > _room_for(batch):
            self._halve()

    def _halve(self) -> None:
        held = zip(self.batches, self._numbers, strict=True)
        self.batches, self._numbers, self._held = [], [], 0
        self.stride *= 2
        for batch, numbers in held:
            self._hold(batch, numbers)

    def _hold(self, batch: Batch, numbers: np.ndarray) -> None:
        if self.stride > 1:  # A copy, so that the rest can be freed.
            kept = np.flatnonzero(numbers * GOLDEN % 1 < 1 / self.stride)
            batch, numbers = batch[kept], numbers[kept]
        if len(numbers):
            self.batches.append(batch)
            self._numbers.append(numbers)
            self._held += len(numbers)


def _room_for(batch: Batch) -> int:
    return min(MAX_HELD_PACKETS, MAX_HELD_BYTES // max(batch.csi[0].nbytes, 1))
