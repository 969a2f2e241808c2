"""Cuts one link's packets of one second down to a Sample."""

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
    tones = usable_tones(pieces[0][0].layout).tones
    batch, packets = pieces[0]
    if len(pieces) == 1 and packets is None and len(batch) <= MAX_PACKETS:
        return Sample(_usable(batch.csi, batch.layout, link), batch.t, batch.rssi, tones)
    # Choose by time first, so that only the chosen packets' CSI is ever copied.
    rows = [np.arange(len(batch)) if packets is None else packets for batch, packets in pieces]
    batches = [batch for batch, _ in pieces]
    t = np.concatenate([batch.t[row] for batch, row in zip(batches, rows, strict=True)])
    chosen = np.argsort(t, kind="stable")[_evenly(len(t), MAX_PACKETS)]
    owner = np.repeat(np.arange(len(rows)), [len(row) for row in rows])[chosen]
    packet = np.concatenate(rows)[chosen]
    csi = np.empty((len(chosen), len(tones), len(link.antennas), link.streams), np.complex64)
    rssi = np.empty(len(chosen), np.float32)
    for number, batch in enumerate(batches):
        places = np.flatnonzero(owner == number)
        csi[places] = _usable(batch.csi[packet[places]], batch.layout, link)
        rssi[places] = batch.rssi[packet[places]]
    return Sample(csi, t[chosen], rssi, tones)


def _usable(csi: np.ndarray, layout: Layout, link: Link) -> np.ndarray:
    if (stored := usable_tones(layout).stored) is not None:
        csi = csi.take(stored, axis=1)
    if layout.antennas != link.antennas:
        csi = csi.take([layout.antennas.index(antenna) for antenna in link.antennas], axis=2)
    return np.ascontiguousarray(csi)


def _evenly(count: int, limit: int) -> slice | np.ndarray:
    return slice(None) if count <= limit else np.arange(limit) * (count - 1) // (limit - 1)
