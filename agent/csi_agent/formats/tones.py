"""802.11's tone plans, and the step from a kind of packet to its layout."""

from typing import NamedTuple

import numpy as np

from csi_agent.common import losses
from csi_agent.common.batch import TONE_SPACING_HZ, Layout
from csi_agent.native import lib

_FAULTS = {lib.ERRORED: losses.ERRORED, lib.INCOMPLETE: losses.INCOMPLETE}


class Kind(NamedTuple):
    """The C helper's `struct kind`."""

    tones: int
    rx: int
    tx: int
    antennas: int
    channel: int
    width_mhz: int
    centre: int
    bins: int
    style: int
    fault: int

    def layout(
        self,
        radio: str,
        tones: np.ndarray,
        valid: np.ndarray | bool = True,
        spacing_hz: float = TONE_SPACING_HZ,
    ) -> Layout:
        tones = tones.astype(np.int16)
        valid = np.full(self.tones, not self.fault) & valid
        fault = None if valid.any() else _FAULTS.get(self.fault, losses.UNKNOWN_LAYOUT)
        tones.flags.writeable = valid.flags.writeable = False  # every such batch shares them
        antennas = tuple(bit for bit in range(4) if self.antennas >> bit & 1)
        return Layout(
            radio, tones, valid, antennas, self.width_mhz, self.channel, spacing_hz, fault
        )


def span(first: int, last: int) -> np.ndarray:
    return np.arange(first, last + 1)


def both_sides(*positive: np.ndarray | list[int]) -> np.ndarray:
    """These tones and their mirror images, ascending."""
    upper = np.concatenate(positive)
    return np.concatenate([-upper[::-1], upper])


def fft_order(bins: int) -> np.ndarray:
    return (np.arange(bins) + bins // 2) % bins - bins // 2


LEGACY = both_sides(span(1, 26))
# 802.11n and 802.11ac, by width in MHz.
USED = {
    20: both_sides(span(1, 28)),
    40: both_sides(span(2, 58)),
    80: both_sides(span(2, 122)),
    160: both_sides(span(6, 126), span(130, 250)),
}
PILOTS = {
    20: both_sides([7, 21]),
    40: both_sides([11, 25, 53]),
    80: both_sides([11, 39, 75, 103]),
    160: both_sides([25, 53, 89, 117, 139, 167, 203, 231]),
}


def fft_tones(kind: Kind) -> tuple[np.ndarray, np.ndarray]:
    """Tones and validity for a radio that stores its channel's whole FFT (`kind.bins`).

    Nothing tells a legacy frame from an HT one, so at 20 MHz only the tones of both are valid.
    Pilots carry no channel estimate in frames of several streams.
    """
    tones = np.resize(fft_order(kind.bins), kind.tones)
    used = LEGACY if kind.width_mhz == 20 else USED[kind.width_mhz]
    in_frame = tones - kind.centre
    valid = np.isin(in_frame, used) & ~np.isin(in_frame, PILOTS[kind.width_mhz])
    valid[kind.bins :] = False
    return tones, valid
