"""PicoScenes' .csi files, from the Intel 5300, the QCA9300 and the AX200 and AX210."""

from csi_agent.common.batch import Layout
from csi_agent.formats import atheros, feitcsi, intel5300
from csi_agent.formats.decoder import StreamDecoder
from csi_agent.formats.tones import Kind
from csi_agent.native import lib

_CARDS = {lib.PICOSCENES_IWL5300: intel5300.Decoder, lib.PICOSCENES_QCA9300: atheros.Decoder}


class Decoder(StreamDecoder):
    """Gives the layouts of each card's own tool. Tones count from the middle of the frame."""

    scan = lib.picoscenes_scan

    @staticmethod
    def layout_of(kind: Kind) -> Layout:
        return _CARDS.get(kind.style, feitcsi.Decoder).layout_of(kind)
