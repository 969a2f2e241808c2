"""Intel 5300, with the Linux 802.11n CSI Tool."""

import numpy as np

from csi_agent.common.batch import Layout
from csi_agent.formats.decoder import StreamDecoder
from csi_agent.formats.tones import Kind, both_sides
from csi_agent.native import lib

# The card reports 30 groups of tones, by width in MHz.
TONES = {
    20: np.array([*range(-28, 0, 2), -1, *range(1, 28, 2), 28]),
    40: both_sides(np.arange(2, 59, 4)),
}


class Decoder(StreamDecoder):
    """Takes records as the log file frames them: u16 big-endian length, code, body."""

    scan = lib.intel5300_scan

    @staticmethod
    def layout_of(kind: Kind) -> Layout:
        return kind.layout("intel5300", TONES[kind.width_mhz])
