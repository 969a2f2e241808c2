"""Cuts one link's packets of one second down to a Sample."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from csi_agent.batch import TONE_SPACING_HZ, Batch, Layout
from csi_agent.features.sample import MAX_PACKETS, MAX_TONES, Sample
from csi_agent.link import Link

Piece = tuple[Batch, np.ndarray | None]  # a batch, and which of its packets (None: all)


class Tones(NamedTuple):
    stored: np.ndarray | None  # where the chosen tones are in a packet; None: all, in order
    tones: np.ndarray  # a Sample's `tones`
    key: bytes  # a Link's `tones`


@lru_cache(maxsize=256)
def usable_tones(layout: Layout) -> Tones:
    stored = np.flatnonzero(layout.valid)
    stored = stored[np.argsort(layout.tones[stored], kind="stable")]
    stored = stored[_evenly(len(stored), MAX_TONES)]
    index = (layout.tones[stored] * (layout.spacing_hz / TONE_SPACING_HZ)).astype(np.float32)
    whole = np.array_equal(stored, np.arange(len(layout.tones)))
    return Tones(None if whole else stored, index, index.tobytes())


def thin(pieces: list[Piece], link: Link) -> Sample:
    parts = [
        (_usable(batch.csi[packets], batch.layout, link), batch.t[packets], batch.rssi[packets])
        for batch, packets in _chosen(pieces)
    ]
    csi, t, rssi = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    layout = pieces[0][0].layout
    if any(batch.layout is not layout for batch, _ in pieces):  # Layouts overlap in time.
        order = np.argsort(t, kind="stable")
        csi, t, rssi = csi[order], t[order], rssi[order]
    return Sample(csi, t, rssi, usable_tones(layout).tones)


def _chosen(pieces: list[Piece]) -> Iterator[tuple[Batch, slice | np.ndarray]]:
    """Packets are chosen first, so that only their CSI is ever copied."""
    sizes = [len(batch if packets is None else packets) for batch, packets in pieces]
    chosen, start = _evenly(sum(sizes), MAX_PACKETS), 0
    for (batch, packets), size in zip(pieces, sizes, strict=True):
        if isinstance(chosen, slice):
            yield batch, chosen if packets is None else packets
        else:
            first, end = chosen.searchsorted((start, start + size)).tolist()
            mine, start = chosen[first:end] - start, start + size
            yield batch, mine if packets is None else packets[mine]


def _usable(csi: np.ndarray, layout: Layout, link: Link) -> np.ndarray:
    if (stored := usable_tones(layout).stored) is not None:
        csi = csi.take(stored, axis=1)
    if layout.antennas != link.antennas:
        csi = csi.take([layout.antennas.index(antenna) for antenna in link.antennas], axis=2)
    return np.ascontiguousarray(csi)


def _evenly(count: int, limit: int) -> slice | np.ndarray:
    return slice(None) if count <= limit else np.arange(limit) * (count - 1) // (limit - 1)
