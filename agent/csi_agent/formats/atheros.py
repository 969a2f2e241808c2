"""ath9k, with the Atheros CSI Tool."""

from csi_agent.common.batch import Layout
from csi_agent.formats.decoder import StreamDecoder
from csi_agent.formats.tones import USED, Kind
from csi_agent.native import lib


class Decoder(StreamDecoder):
    """Takes records as the log file frames them: u16 length, then the record, in either order."""

    scan = lib.atheros_scan

    @staticmethod
    def layout_of(kind: Kind) -> Layout:
        return kind.layout("ath9k", USED[kind.width_mhz])
