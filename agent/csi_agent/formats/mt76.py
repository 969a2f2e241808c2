"""MediaTek mt76, with the vendor's CSI patch."""

from collections.abc import Sequence

from csi_agent.common.batch import Chunk, Layout
from csi_agent.formats.decoder import PacketQueue
from csi_agent.formats.tones import Kind, fft_tones
from csi_agent.native import lib


class Decoder(PacketQueue):
    """Takes each record's nested attributes, and joins the antenna pairs of a frame."""

    @staticmethod
    def layout_of(kind: Kind) -> Layout:
        return kind.layout("mt76", *fft_tones(kind))

    def feed(self, records: Sequence[bytes], arrival: float | None = None) -> Chunk:
        """The newest frame waits for the rest of its records; feeding none releases it."""
        self._begin(arrival)
        for record in records:
            lib.mt76_record(self._state, bytes(record), len(record))
        if not records:
            lib.gather_flush(self._state)
        return self._take()
