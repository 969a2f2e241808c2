"""What one receiver heard in one second."""

import numpy as np

from csi_agent.batch import Batch
from csi_agent.features.sample import MAX_PACKETS

MAX_HELD_PACKETS = 4096
MAX_HELD_BYTES = 4 << 20


class Arrivals:
    """Batches whose `t` runs from 0 to 1. A flood is counted whole but kept evenly thinned."""

    __slots__ = ("_held", "batches", "packets", "stride")

    def __init__(self) -> None:
        self.batches: list[Batch] = []
        self.packets = 0
        self._held = 0
        self.stride = 1  # one packet in so many is held

    def add(self, batch: Batch) -> None:
        self._hold(batch, self.packets, self.stride)
        self.packets += len(batch)
        while self._held > 4 * MAX_PACKETS and self._held > _room_for(batch):
            self._halve()

    def _halve(self) -> None:
        batches, self.batches, self._held, before = self.batches, [], 0, 0
        for batch in batches:
            self._hold(batch, before, 2)
            before += len(batch)
        self.stride *= 2

    def _hold(self, batch: Batch, before: int, stride: int) -> None:
        if stride > 1:  # A copy, so that the rest can be freed.
            batch = batch[np.arange(-before % stride, len(batch), stride)]
        if held := len(batch):
            self.batches.append(batch)
            self._held += held


def _room_for(batch: Batch) -> int:
    return min(MAX_HELD_PACKETS, MAX_HELD_BYTES // max(batch.csi[0].nbytes, 1))
