"""Broadcom chips, the Raspberry Pi's among them, with Nexmon CSI."""

from collections import Counter
from collections.abc import Sequence

from csi_agent.common.batch import Chunk, Layout
from csi_agent.errors import UserError
from csi_agent.formats.decoder import PacketQueue, StreamDecoder
from csi_agent.formats.tones import Kind, fft_tones
from csi_agent.native import lib

CHIPS = {
    "43455c0": lib.NEXMON_INTEGERS,
    "4339": lib.NEXMON_INTEGERS,
    "4358": lib.NEXMON_4358,
    "4366c0": lib.NEXMON_4366C0,
}


def number_format(chip: str | None) -> int:
    """How a chip, named as people write it, stores its values."""
    if chip is None:
        return lib.NEXMON_DETECT
    name = chip.lower().removeprefix("bcm")
    for known, packing in CHIPS.items():
        if name in (known, known.removesuffix("c0")):
            return packing
    raise UserError(f"unknown Nexmon chip {chip!r}; expected one of {', '.join(CHIPS)}")


class _Nexmon(PacketQueue):
    def __init__(self, chip: str | None = None, skipped: Counter[str] | None = None) -> None:
        super().__init__(skipped)
        lib.nexmon_set_chip(self._state, number_format(chip))

    @staticmethod
    def layout_of(kind: Kind) -> Layout:
        tones, valid = fft_tones(kind)
        # The bcm4339 has junk in bin 1; above 20 MHz, newer firmware puts PHY status in 0 to 2.
        valid[: 3 if kind.bins > 64 else 2] = False
        return kind.layout("nexmon", tones, valid)


class Decoder(_Nexmon):
    """Takes UDP payloads, and joins the cores and streams of each frame into one packet."""

    def feed(self, datagrams: Sequence[tuple[bytes, float]]) -> Chunk:
        """Each payload comes with the host's monotonic time at its arrival.

        The newest frame waits for the rest of its datagrams; feeding none releases it.
        """
        self._begin(datagrams[-1][1] if datagrams else None)
        for payload, arrival in datagrams:
            lib.nexmon_datagram(self._state, bytes(payload), len(payload), round(arrival * 1e6))
        if not datagrams:
            lib.gather_flush(self._state)
        return self._take()


class PcapDecoder(_Nexmon, StreamDecoder):
    """Takes the bytes of a pcap or pcapng file."""

    scan = lib.pcap_scan
    own_clock = "capture time"
