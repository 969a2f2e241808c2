"""What one receiver heard in one second, sorted by sender and layout."""

from collections.abc import Container

import numpy as np

from csi_agent.common import losses
from csi_agent.common.batch import Batch, Layout
from csi_agent.sensing.features.sample import MAX_PACKETS

MAX_HELD_PACKETS = 1200  # Thinning here costs a copy, so the common 1 kHz is spared it.
MAX_HELD_BYTES = 5 << 20
MAX_SERIES = 32  # and as many again for senders that were heard in the second before

Part = tuple[np.ndarray, np.ndarray, np.ndarray]  # csi, t from 0 to 1, and rssi


class Series:
    """One sender's packets of one layout. A flood is counted whole but held evenly thinned."""

    __slots__ = ("_stride", "layout", "packets", "parts", "sender", "streams")

    def __init__(self, layout: Layout, streams: int, sender: int) -> None:
        self.layout, self.streams, self.sender = layout, streams, sender
        self.packets = 0
        self.parts: list[Part] = []
        self._stride = 1  # one packet in so many is held

    def add(self, part: Part, sharers: int) -> None:
        """`sharers` series share the room that there is."""
        before, self.packets = self.packets, self.packets + len(part[1])
        if self.packets > 2 * MAX_PACKETS:
            fitting = MAX_HELD_BYTES * len(part[1]) // max(part[0].nbytes, 1)
            room = max(min(MAX_HELD_PACKETS, fitting // sharers), 2 * MAX_PACKETS)
            while self.packets > self._stride * room:
                self._halve()
        if self._stride > 1:
            part = _every(self._stride, -before % self._stride, part)
        if len(part[1]):
            self.parts.append(part)

    def _halve(self) -> None:
        self._stride *= 2
        held = 0
        for number, part in enumerate(self.parts):  # Each is freed before the next is copied.
            self.parts[number] = _every(2, held % 2, part)
            held += len(part[1])


def _every(step: int, first: int, part: Part) -> Part:
    """A copy, so that the rest can be freed."""
    csi, t, rssi = (np.array(column[first::step]) for column in part)
    return csi, t, rssi


class Arrivals:
    """`regulars` are senders that a crowd of new addresses must not push out."""

    __slots__ = ("_regulars", "losses", "packets", "series")

    def __init__(self, regulars: Container[int] = ()) -> None:
        self.packets = 0
        self.series: dict[tuple, Series] = {}
        self.losses: dict[str, int] = {}  # packets that are counted but not held
        self._regulars = regulars

    def add(self, batch: Batch) -> None:
        """Take a batch whose `t` runs from 0 to 1."""
        for sender, own in batch.by_sender():
            self.hold(own.layout, sender, (own.csi, own.t, own.rssi))

    def hold(self, layout: Layout, sender: int, part: Part) -> None:
        count, streams = len(part[1]), part[0].shape[3]
        self.packets += count
        if not layout.is_usable:
            return self._lose(layout.fault or losses.NO_USABLE_TONES, count)
        key = layout.key, streams, sender
        if (series := self.series.get(key)) is None:
            if len(self.series) >= MAX_SERIES * (2 if sender in self._regulars else 1):
                return self._lose(losses.OTHER_SENDER, count)
            series = self.series[key] = Series(layout, streams, sender)
        return series.add(part, len(self.series))

    def regulars(self) -> set[int]:
        return {series.sender for series in self.series.values() if series.packets > 1}

    def _lose(self, reason: str, count: int) -> None:
        self.losses[reason] = self.losses.get(reason, 0) + count
