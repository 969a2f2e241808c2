"""Decoded packets: what every source and file format produces."""

from dataclasses import dataclass, replace

import numpy as np

TONE_SPACING_HZ = 312_500.0


@dataclass(frozen=True, eq=False)
class Layout:
    """What the axes of a CSI matrix mean. Decoders reuse one instance per kind of frame."""

    radio: str  # intel5300, ath9k, iwlwifi, mt76, nexmon or esp32
    tones: np.ndarray  # int16 [tone]: true index of each stored tone, 0 at the channel's centre
    valid: np.ndarray  # bool [tone]: false for guards, nulls, junk and repeated tones
    antennas: tuple[int, ...]  # the physical antenna of each rx row, ascending
    width_mhz: int = 20
    channel: int = 0  # 0 when the radio does not say
    spacing_hz: float = TONE_SPACING_HZ
    fault: str | None = None  # why no tone is valid: a name from `losses`
    board: str | None = None  # which receiver measured it, in a file that mixes several


@dataclass(frozen=True, eq=False)
class Batch:
    """Packets of one layout, in order of arrival."""

    layout: Layout
    csi: np.ndarray  # complex64 [packet, tone, rx, tx]: unscaled, with every stored tone
    t: np.ndarray  # float64 [packet]: seconds on the receiver's own clock; never goes back
    rssi: np.ndarray  # float32 [packet]: dBm, NaN when unknown
    sender: np.ndarray  # uint64 [packet]: the transmitter's address, 0 when unknown

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, packets: slice | np.ndarray) -> "Batch":
        return replace(
            self,
            csi=self.csi[packets],
            t=self.t[packets],
            rssi=self.rssi[packets],
            sender=self.sender[packets],
        )


# One receiver's packets over one stretch of time, a batch per layout. Radios switch layout from
# packet to packet, so a chunk's batches overlap in time; successive chunks do not.
Chunk = list[Batch]
