"""ESP32 boards: the tones in their buffers, and the lines of ESP32-CSI-Tool and esp-csi.

At 20 MHz every chip and frame gives the same valid tones, counted from the centre of the primary
channel. So only a buffer's first training field is valid, and only the tones of a legacy frame.
"""

import numpy as np

from csi_agent.common.batch import TONE_SPACING_HZ, Layout
from csi_agent.formats.decoder import StreamDecoder
from csi_agent.formats.tones import LEGACY, USED, Kind, both_sides, fft_order, span
from csi_agent.native import lib

# The hardware may overwrite a buffer's first word, which holds tone 1 without a secondary channel.
_NARROW = LEGACY[LEGACY != 1]
_HE = both_sides(span(2, 122))
_TWELVE_BIT = 26  # The C5's 12-bit buffer has every second tone.
_WITHOUT_NULLS = {
    len(tones): tones for tones in (LEGACY, USED[20], USED[40], both_sides(2 * span(1, 13)))
}
_SECONDARY_CENTRES = {lib.ESP32_SECONDARY_ABOVE: 32, lib.ESP32_SECONDARY_BELOW: -32}


def _first_field(kind: Kind) -> np.ndarray | None:
    if kind.style == lib.ESP32_USED_TONES:
        return _WITHOUT_NULLS.get(kind.tones)
    if kind.tones == _TWELVE_BIT:
        return 2 * span(-13, 12)
    size = kind.bins
    return fft_order(size) if kind.style == lib.ESP32_CENTRED else np.arange(size) - size // 2


def layout_of(kind: Kind) -> Layout:
    if (first := _first_field(kind)) is None:
        return kind.layout("esp32", np.arange(kind.tones), valid=False)
    size, later = len(first), first
    if kind.style in _SECONDARY_CENTRES and kind.tones in (192, 306):  # The later fields are wide.
        later = fft_order(128) + _SECONDARY_CENTRES[kind.style]
    tones = np.concatenate([first, np.resize(later, kind.tones - size)])
    width_mhz, used, spacing_hz = 20, _NARROW, TONE_SPACING_HZ
    if size > 128:
        used, spacing_hz = _HE, TONE_SPACING_HZ / 4
    elif size > 64:
        width_mhz, used = 40, USED[40]
    valid = np.isin(tones, used) & (np.arange(kind.tones) < size)
    return kind._replace(width_mhz=width_mhz).layout("esp32", tones, valid, spacing_hz)


class Decoder(StreamDecoder):
    """Takes a serial port's bytes, cut anywhere."""

    scan = lib.esp32_scan
    layout_of = staticmethod(layout_of)

    def _is_whole_line(self, rest: bytes) -> bool:
        return b"]" in rest or b"CSI_DATA" not in rest
