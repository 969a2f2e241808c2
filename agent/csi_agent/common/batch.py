"""Decoded packets: what every source and file format produces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

TONE_SPACING_HZ = 312_500.0


@dataclass(frozen=True, eq=False)
class Layout:
    """What the axes of a CSI matrix mean. Decoders reuse one instance per kind of frame."""

    radio: str  # such as esp32: a name from radios.KINDS
    tones: np.ndarray  # int16 [tone]: true index of each stored tone, 0 at the channel's centre
    valid: np.ndarray  # bool [tone]: false for guards, nulls, junk and repeated tones
    antennas: tuple[int, ...]  # the physical antenna of each rx row, ascending
    width_mhz: int = 20
    channel: int = 0  # 0 when the radio does not say
    spacing_hz: float = TONE_SPACING_HZ
    fault: str | None = None  # why no tone is valid: a name from `losses`
    board: str | None = None  # which receiver measured it, in a file that mixes several
    unplaced: bool = False  # `tones` only number the stored ones, so phase cannot be cleaned

    @cached_property
    def is_usable(self) -> bool:
        return bool(self.valid.any())

    @cached_property
    def key(self) -> tuple:
        """Equal for layouts whose packets can be joined."""
        band = self.radio, self.channel, self.width_mhz, self.spacing_hz
        return (
            *band,
            self.antennas,
            self.board,
            self.unplaced,
            self.tones.tobytes(),
            self.valid.tobytes(),
        )

    def valid_ascending(self) -> np.ndarray:
        """Where the valid tones are stored, from the lowest to the highest."""
        stored = np.flatnonzero(self.valid)
        return stored[np.argsort(self.tones[stored], kind="stable")]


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
        columns = self.csi[packets], self.t[packets], self.rssi[packets], self.sender[packets]
        return Batch(self.layout, *columns)

    def by_sender(self) -> list[tuple[int, "Batch"]]:
        """The packets of each sender, with its address; the busiest first."""
        if not np.count_nonzero(self.sender != self.sender[:1]):
            return [(int(self.sender[0]), self)] if len(self) else []
        order = np.argsort(self.sender, kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(self.sender[order])) + 1)
        parts.sort(key=lambda packets: (-len(packets), packets[0]))
        return [(int(self.sender[packets[0]]), self[packets]) for packets in parts]


def joined(parts: list[Batch]) -> Batch:
    """Batches of one shape, which may overlap in time, with the first one's layout."""
    if len(parts) == 1:
        return parts[0]
    columns = zip(*((part.csi, part.t, part.rssi, part.sender) for part in parts), strict=True)
    whole = Batch(parts[0].layout, *map(np.concatenate, columns))
    return whole if (np.diff(whole.t) >= 0).all() else whole[np.argsort(whole.t, kind="stable")]


# One receiver's packets over one stretch of time, a batch per layout. Radios switch layout from
# packet to packet, so a chunk's batches overlap in time; successive chunks do not.
Chunk = list[Batch]
