"""What a capture holds, gathered in one pass with flat memory."""

import os
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np

from csi_agent.common.batch import Batch, Chunk
from csi_agent.common.link import format_sender
from csi_agent.formats.capture import Capture
from csi_agent.formats.screen import Screen

MAX_SERIES = 4096  # A passive listener hears a new, garbled address with every errored frame.
LISTED = 10


class Series(NamedTuple):
    """Packets that can be compared with each other."""

    sender: int
    shape: tuple[int, ...]
    antennas: tuple[int, ...]
    channel: int
    width_mhz: int
    valid_tones: int
    board: str | None

    @classmethod
    def of(cls, batch: Batch, sender: int) -> "Series":
        layout = batch.layout
        shape, valid = batch.csi.shape[1:], int(np.count_nonzero(layout.valid))
        band = layout.channel, layout.width_mhz
        return cls(sender, shape, layout.antennas, *band, valid, layout.board)


def printable(name: str) -> str:
    """A file's name, which need not be UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def _shape_name(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


class Summary:
    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.series: Counter[Series] = Counter()
        self.seconds = 0.0
        self._shapes: Counter[str] = Counter()
        self._unusable: Counter[str] = Counter()
        self._screens: defaultdict[Series, Screen] = defaultdict(Screen)
        self._packets = self._rssi_count = 0
        self._sum_abs2 = self._rssi_sum = self._longest_gap_s = 0.0

    def add(self, chunk: Chunk) -> None:
        t = np.sort(np.concatenate([[self.seconds], *(batch.t for batch in chunk)]))
        self._longest_gap_s = max(self._longest_gap_s, float(np.diff(t).max()))
        self.seconds = float(t[-1])
        for batch in chunk:
            self._count_records(batch)
            for sender, own in batch.by_sender() if batch.layout.is_usable else [(0, batch)]:
                self._count_series(Series.of(own, sender), own)

    def _count_records(self, batch: Batch) -> None:
        packets, tones, rx, tx = batch.csi.shape
        self._packets += packets
        if self.capture.format == "nexmon":  # Each antenna pair was a record of its own.
            self._shapes[_shape_name((tones, 1, 1))] += packets * rx * tx
        else:
            self._shapes[_shape_name((tones, rx, tx))] += packets
        values = batch.csi.view(np.float32).ravel().astype(np.float64)
        self._sum_abs2 += float(values @ values)

    def _count_series(self, series: Series, batch: Batch) -> None:
        if len(self._screens) > MAX_SERIES:
            self._screens.clear()
        if fault := self._screens[series].check_batch(batch):
            self._unusable[fault] += len(batch)
            return
        rssi = batch.rssi[~np.isnan(batch.rssi)]
        self._rssi_sum += float(rssi.sum(dtype=np.float64))
        self._rssi_count += len(rssi)
        self.series[series] += len(batch)
        if len(self.series) > MAX_SERIES:
            self.series = Counter(dict(self.series.most_common(MAX_SERIES // 2)))

    def to_map(self) -> dict[str, Any]:
        capture, total = self.capture, self._sum_abs2
        return {
            "path": capture.path,
            "format": capture.format,
            "simulated": capture.simulated,
            "amplitudes_only": capture.amplitudes_only,
            "remarks": capture.remarks,
            "records": self._shapes.total(),
            "shapes": dict(self._shapes.most_common()),
            "sum_abs2": int(total) if total.is_integer() else total,
            "skipped": dict(capture.skipped.most_common()),
            "skipped_bytes": capture.skipped_bytes,
            "packets": self._packets,
            "unusable_packets": self._unusable.total(),
            "unusable": dict(self._unusable.most_common()),
            "clock": capture.clock,
            "seconds": round(self.seconds, 6),
            "rate_hz": round((self._packets - 1) / self.seconds, 1) if self.seconds else None,
            "longest_gap_s": round(self._longest_gap_s, 6),
            "rssi_dbm": round(self._rssi_sum / self._rssi_count, 1) if self._rssi_count else None,
            "series": [
                series._asdict()
                | {
                    "sender": format_sender(series.sender),
                    "shape": _shape_name(series.shape),
                    "packets": packets,
                }
                for series, packets in self.series.most_common(LISTED)
            ],
        }
