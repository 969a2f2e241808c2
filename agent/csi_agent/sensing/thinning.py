"""Cuts one link's packets of one second down to a Sample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from csi_agent.common.batch import TONE_SPACING_HZ, Layout
from csi_agent.common.link import Link
from csi_agent.sensing.arrivals import Part, Series
from csi_agent.sensing.features.sample import MAX_PACKETS, MAX_TONES, Sample

MAX_ODD_TONES = 2  # by which two sets of tones may differ and still be one link's


class Tones(NamedTuple):
    stored: np.ndarray | None  # where the chosen tones are in a packet; None: all, in order
    tones: np.ndarray  # a Sample's `tones`


@dataclass(frozen=True, eq=False)
class View:
    """How the packets of one sender and layout serve a link."""

    link: Link
    tones: Tones
    unplaced: bool
    rows: list[int] | None = None  # of the link's antennas; None: all
    gaps: tuple[int, ...] = ()  # the places of tones that the packets lack

    def of(self, csi: np.ndarray) -> np.ndarray:
        csi = np.ascontiguousarray(csi)
        stored, tones = self.tones
        if stored is not None:
            csi = csi.take(stored, axis=1)
        if self.rows is not None:
            csi = csi.take(self.rows, axis=2)
        if self.unplaced:  # Offsets left in the phase would look like movement.
            csi = np.abs(csi).astype(np.complex64)
        for at in self.gaps:
            share = (tones[at] - tones[at - 1]) / (tones[at + 1] - tones[at - 1])
            csi[:, at] = (1 - share) * csi[:, at - 1] + share * csi[:, at + 1]
        return csi


@lru_cache(maxsize=256)
def usable_tones(layout: Layout) -> Tones:
    stored = layout.valid_ascending()
    stored = stored[_evenly(len(stored), MAX_TONES)]
    whole = np.array_equal(stored, np.arange(len(layout.tones)))
    return Tones(None if whole else stored, _spaced(layout, stored))


@lru_cache(maxsize=1024)
def view_of(layout: Layout, streams: int, sender: int, target: Link | None) -> View:
    """As `target`, if the packets can serve it; otherwise as a link of their own.

    Spare antennas can be left out. Spare streams cannot: a sender spreads one stream over its
    antennas otherwise than two.
    """
    tones, band = usable_tones(layout), (layout.radio, layout.channel, layout.width_mhz)
    link = Link(*band, sender, layout.antennas, streams, tones.tones.tobytes())
    own = view = View(link, tones, layout.unplaced)
    if not target:
        return own
    if target.tones != own.link.tones:
        view = _with_tones_of(target, layout, own)
    if set(layout.antennas) > set(target.antennas):
        rows = [layout.antennas.index(antenna) for antenna in target.antennas]
        view = replace(view, link=view.link._replace(antennas=target.antennas), rows=rows)
    return view if view.link.fits(target) else own


def _with_tones_of(target: Link, layout: Layout, own: View) -> View:
    """A secondary channel can cost or add a tone, or double the width of the frames."""
    wanted, stored = np.frombuffer(target.tones, np.float32), layout.valid_ascending()
    tones, link = _spaced(layout, stored), own.link._replace(tones=target.tones)
    if (target.width_mhz, layout.width_mhz) == (20, 40) and (centre := _primary_centre(layout)):
        tones, link = tones - centre, link._replace(width_mhz=20)
    elif len(np.setxor1d(tones, wanted)) > MAX_ODD_TONES:
        return own
    places = tones.searchsorted(wanted).clip(max=len(tones) - 1)
    gaps = np.flatnonzero(tones[places] != wanted)
    if (np.diff([-1, *gaps, len(wanted)]) < 2).any():  # Each is filled in from both neighbours.
        return own
    return replace(own, link=link, tones=Tones(stored[places], wanted), gaps=tuple(gaps.tolist()))


def _primary_centre(layout: Layout) -> int:
    """The middle tone of a 40 MHz frame's primary channel; 0 if its number does not tell."""
    channel = layout.channel
    if channel >= 36:  # At 5 GHz the pairs are fixed.
        return -32 if channel // 4 % 2 else 32
    return -32 if 0 < channel < 5 else 32 if channel > 9 else 0


def _spaced(layout: Layout, stored: np.ndarray) -> np.ndarray:
    return (layout.tones[stored] * (layout.spacing_hz / TONE_SPACING_HZ)).astype(np.float32)


def thin(sources: list[tuple[Series, View]]) -> Sample:
    series, view = sources[0]
    if len(sources) == len(series.parts) == 1 and series.packets <= MAX_PACKETS:
        csi, t, rssi = series.parts[0]
        return Sample(view.of(csi), t, rssi, view.tones.tones)
    parts = list(_chosen(sources))
    csi, t, rssi = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    if len(sources) > 1:  # Layouts overlap in time.
        order = np.argsort(t, kind="stable")
        csi, t, rssi = csi[order], t[order], rssi[order]
    return Sample(csi, t, rssi, view.tones.tones)


def _chosen(sources: list[tuple[Series, View]]) -> Iterator[Part]:
    """Packets are chosen first, so that only their CSI is ever unpacked or copied."""
    parts = [(part, view) for series, view in sources for part in series.parts]
    chosen, start = _evenly(sum(len(part[1]) for part, _ in parts), MAX_PACKETS), 0
    for (csi, t, rssi), view in parts:
        if isinstance(chosen, slice):
            yield view.of(csi), t, rssi
        else:
            first, end = chosen.searchsorted((start, start + len(t))).tolist()
            mine, start = chosen[first:end] - start, start + len(t)
            yield view.of(csi[mine]), t[mine], rssi[mine]


def _evenly(count: int, limit: int) -> slice | np.ndarray:
    return slice(None) if count <= limit else np.arange(limit) * (count - 1) // (limit - 1)
