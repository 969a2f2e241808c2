"""Where a table's tones lie. Scripts drop and reorder them, so a layout must be seen to fit."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from csi_agent.common import losses
from csi_agent.common.batch import Batch, Chunk, Layout, joined
from csi_agent.formats import nexmon
from csi_agent.formats.screen import JUNK, NULL_AFTER
from csi_agent.formats.tones import Kind

_WIDTHS_MHZ = {64: 20, 128: 40, 256: 80}


class Placer:
    """Batches come laid out as an ESP32's. This keeps that layout only if their values fit it."""

    def __init__(self, remarks: list[str]) -> None:
        self._remarks = remarks
        self._layouts: dict[tuple, Layout] = {}  # for each ESP32 layout, as its first batch showed
        self._of_size: dict[tuple, Layout] = {}  # the first for each number of tones

    def placed(self, batches: list[Batch], board: str) -> Chunk:
        alike: dict[Layout, list[Batch]] = {}
        for batch in sorted(batches, key=len, reverse=True):
            key = batch.layout.key, batch.layout.fault, board
            if key not in self._layouts:
                self._layouts[key] = self._layout(batch, board)
            alike.setdefault(self._layouts[key], []).append(batch)
        chunk = [replace(joined(parts), layout=layout) for layout, parts in alike.items()]
        return sorted(chunk, key=lambda batch: batch.t[0])

    def _layout(self, batch: Batch, board: str) -> Layout:
        usual, size = batch.layout, batch.csi.shape[1]
        name = re.sub(r"[^\w.:-]+", "-", board.strip()[-31:]) or None
        if usual.fault == losses.ERRORED:
            return replace(usual, board=name)
        layout = replace(_fitting(usual, batch.csi[:64, :, 0, 0]), board=name)
        # Only an ESP32 changes its order of tones from packet to packet.
        first = self._of_size.setdefault((size, usual.channel, board), layout)
        layout = layout if first.radio == usual.radio else first
        remark = f"has {size} tones in no known order, so only amplitudes are sensed"
        if layout.unplaced and remark not in self._remarks:
            self._remarks.append(remark)
        return layout


def _fitting(usual: Layout, csi: np.ndarray) -> Layout:
    """`csi` is [packet, tone]."""
    level, is_enough = np.median(np.abs(csi), axis=0), len(csi) >= NULL_AFTER
    null = np.count_nonzero(csi, axis=0) == 0
    # A tone that never changes is junk, unless most tones are so (a frozen buffer), or it is an
    # amplitude of the usual size (rounding can hold one steady in an empty room).
    stuck = (csi == csi[0]).all(axis=0)
    if is_enough and stuck.mean() < 0.5:
        null |= stuck & (csi.imag.any() | (level > JUNK * np.median(level)))
    by_chance = 0 if is_enough else 3  # A weak tone can be zero for a few packets.
    for layout in _candidates(usual, csi, level):
        if null[layout.valid].sum() <= by_chance and _has_its_guards(layout, level, null):
            return layout
    # An ESP32 may overwrite the first two with junk that changes from frame to frame.
    null[:2] |= level[:2] > JUNK * max(*level[2:4], np.median(level))
    tones = (np.arange(len(level)) - len(level) // 2).astype(np.int16)
    return Layout("other", tones, ~null, (0,), channel=usual.channel, unplaced=True)


def _candidates(usual: Layout, csi: np.ndarray, level: np.ndarray) -> Iterator[Layout]:
    size = csi.shape[1]
    if usual.is_usable and 0 in usual.tones:
        # Rule out Nexmon, which has huge junk among the tones, or a faint part beside a narrow
        # frame. An ESP32 has junk only in its first two tones, and training fields of like power.
        used, first_field = level[usual.valid], level[2 : np.flatnonzero(usual.valid)[-1]]
        later = np.median(level[-size // 3 :]) if size > 2 * len(used) else 0
        if first_field.max() <= JUNK * used.max() and not 0 < JUNK * later < np.median(used):
            yield usual
    elif usual.is_usable and csi.imag.any():
        # The null tones were dropped. The channel is smooth from tone to tone, so a jump in the
        # middle of the row means that its two halves are swapped.
        turns = 1j ** np.arange(4 if usual.width_mhz == 40 else 1)  # 40 MHz rotates one half.
        middle, ends = (
            np.abs(csi[:, [one]] - turns * csi[:, [other]]).min(axis=1).sum()
            for one, other in ((size // 2, size // 2 - 1), (1, -1))
        )
        yield _halves_swapped(usual) if middle > 2 * ends else usual
    if size in _WIDTHS_MHZ:  # a whole FFT, as Nexmon gives it
        kind = Kind(size, 1, 1, 1, usual.channel, _WIDTHS_MHZ[size], 0, size, 0, 0)
        whole_fft = replace(nexmon.Decoder.layout_of(kind), radio="other")
        yield from (whole_fft, _halves_swapped(whole_fft))


def _halves_swapped(layout: Layout) -> Layout:
    return replace(layout, tones=np.fft.fftshift(layout.tones), valid=np.fft.fftshift(layout.valid))


def _has_its_guards(layout: Layout, level: np.ndarray, null: np.ndarray) -> bool:
    """Whether most of the layout's guard tones look unused: null, faint, or huge with junk."""
    used, tones = level[layout.valid], layout.tones
    guards = (tones == 0) | (np.abs(tones) > tones[layout.valid].max() + 2)
    guards[np.flatnonzero(layout.valid)[-1] :] = False  # Only the first training field counts.
    stands_out = null | (level <= used.min() / 2) | (level > 2 * used.max())
    return bool(2 * stands_out[guards].sum() >= guards.sum())
