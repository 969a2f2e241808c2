"""Intel AX200 and AX210, with FeitCSI."""

import numpy as np

from csi_agent.common.batch import TONE_SPACING_HZ, Layout
from csi_agent.formats.decoder import StreamDecoder
from csi_agent.formats.tones import LEGACY, PILOTS, USED, Kind, both_sides, span
from csi_agent.native import lib

_HE_160_PILOTS = [44, 112, 178, 246, 286, 354, 420, 488, 536, 604, 670, 738, 778, 846, 912, 980]
# (tones, pilots), by style. The pilots are stored, as zeros.
_PLANS = {
    lib.FEITCSI_BEFORE_HE: [(LEGACY, PILOTS[20]), *((USED[mhz], PILOTS[mhz]) for mhz in USED)],
    lib.FEITCSI_HE: [
        (both_sides(span(2, 122)), both_sides([22, 48, 90, 116])),
        (both_sides(span(3, 244)), both_sides([10, 36, 78, 104, 144, 170, 212, 238])),
        (both_sides(span(3, 500)), both_sides([24, 92, 158, 226, 266, 334, 400, 468])),
        (both_sides(span(12, 509), span(515, 1012)), both_sides(_HE_160_PILOTS)),
    ],
}
# Straight from the driver, a 160 MHz matrix has this much filler between its halves.
_FILLER = {498: 14, 2020: 28}


class Decoder(StreamDecoder):
    """Takes each measurement's 272-byte header followed by its matrix."""

    scan = lib.feitcsi_scan

    @staticmethod
    def layout_of(kind: Kind) -> Layout:
        spacing_hz = TONE_SPACING_HZ / (4 if kind.style == lib.FEITCSI_HE else 1)
        filler = _FILLER.get(kind.tones, 0)
        for tones, pilots in _PLANS[kind.style]:
            if len(tones) + filler == kind.tones:
                tones = np.insert(tones, [len(tones) // 2] * filler, 0) if filler else tones
                valid = (tones != 0) & ~np.isin(tones, pilots)
                return kind.layout("iwlwifi", tones, valid, spacing_hz)
        return kind.layout("iwlwifi", np.arange(kind.tones), valid=False)
