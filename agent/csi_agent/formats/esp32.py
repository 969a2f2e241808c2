"""ESP32 boards, with ESP32-CSI-Tool or Espressif's esp-csi.

Tones count from the centre of the primary channel. Of a frame's training fields only the first is
valid, so that legacy and HT frames from one sender measure the same tones.
"""

import numpy as np

from csi_agent.batch import TONE_SPACING_HZ, Layout
from csi_agent.formats.decoder import StreamDecoder
from csi_agent.formats.tones import LEGACY, USED, Kind, both_sides, fft_order, span
from csi_agent.native import lib

_FIELD = 64  # pairs in the legacy training field
_JUNK = 2  # pairs at the start of a buffer that the hardware may overwrite
_HE_20 = 245
# The C5 stores one training field without guards, twice with STBC: (width in MHz, used tones).
_UNGUARDED = {
    53: (20, LEGACY),
    57: (20, LEGACY),
    117: (40, USED[40]),
    _HE_20: (20, both_sides(span(2, 122))),
}


def _guarded(kind: Kind) -> Layout:
    if kind.style == lib.ESP32_CENTRED:
        first = later = fft_order(_FIELD)
    else:
        first = later = span(-32, 31)
        if kind.tones in (3 * _FIELD, 306):  # 40 MHz
            later = fft_order(128) + (32 if kind.style == lib.ESP32_SECONDARY_ABOVE else -32)
    tones = np.concatenate([first, np.resize(later, kind.tones - _FIELD)])
    position = np.arange(kind.tones)
    valid = np.isin(tones, LEGACY) & (position >= _JUNK) & (position < _FIELD)
    return kind.layout("esp32", tones, valid)


def _unguarded(kind: Kind, field: int) -> Layout:
    width_mhz, used = _UNGUARDED[field]
    tones, position = np.resize(fft_order(field), kind.tones), np.arange(kind.tones)
    valid = np.isin(tones, used) & (position >= _JUNK) & (position < field)
    spacing_hz = TONE_SPACING_HZ / (4 if field == _HE_20 else 1)
    return kind._replace(width_mhz=width_mhz).layout("esp32", tones, valid, spacing_hz)


class Decoder(StreamDecoder):
    """Takes a serial port's bytes, cut anywhere."""

    scan = lib.esp32_scan

    @staticmethod
    def layout_of(kind: Kind) -> Layout:
        if kind.tones == len(LEGACY):  # esp-radar prints only the tones in use
            return kind.layout("esp32", LEGACY)
        for field in _UNGUARDED:
            if kind.tones in (field, 2 * field):
                return _unguarded(kind, field)
        if kind.tones >= _FIELD and kind.style != lib.ESP32_UNGUARDED:
            return _guarded(kind)
        return kind.layout("esp32", np.arange(kind.tones), valid=False)

    def _finish(self) -> None:
        if b"]" in self._rest or b"CSI_DATA" not in self._rest:  # Only the line's end is missing.
            self._rest += b"\n"
            self._rest = self._rest[self.scan(self._state, self._rest, len(self._rest)) :]
        super()._finish()
