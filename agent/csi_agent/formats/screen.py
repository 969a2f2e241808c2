"""Checks one series of packets for faults that no single packet shows, on any radio."""

import numpy as np

from csi_agent.common import losses
from csi_agent.common.batch import Batch

FROZEN_AFTER = 6  # packets
FROZEN_PATTERNS = 2  # A stuck ESP32-C5 can swap between two buffers.
NULL_AFTER = 12  # packets
# A zero tone is a null only if a neighbour has this share of the mean amplitude. In a deep fade the
# neighbours are faint too.
LIVE_NEIGHBOUR = 0.5
JUNK = 4  # times the median amplitude: Broadcom's null bins hold such large constants


class Screen:
    """Takes the successive packets of one sender and layout, and names their fault, if any."""

    def __init__(self) -> None:
        self._patterns: list[bytes] = []
        self._repeats = 0
        self._nulls: np.ndarray | bool = True  # tones that were null in the latest packets
        self._null_packets = 0

    def check_batch(self, batch: Batch) -> str | None:
        layout = batch.layout
        if not layout.is_usable:
            return layout.fault or losses.NO_USABLE_TONES
        return self.check(batch.csi[:, layout.valid_ascending()])

    def check(self, csi: np.ndarray) -> str | None:
        """`csi` is [packet, tone, rx, tx], with the valid tones alone, ascending."""
        if self._is_frozen(csi):
            return losses.FROZEN
        return losses.MISPLACED_NULLS if self._has_nulls(csi) else None

    def _is_frozen(self, csi: np.ndarray) -> bool:
        """Noise changes every packet of a working radio, even in a still room."""
        patterns: list[bytes] = []
        for number in range(len(csi)):
            if (pattern := csi[number].tobytes()) not in patterns:
                if len(patterns) == FROZEN_PATTERNS:
                    self._patterns, self._repeats = [], 0
                    return False
                patterns.append(pattern)
        together = self._patterns + [p for p in patterns if p not in self._patterns]
        if len(together) > FROZEN_PATTERNS:
            together, self._repeats = patterns, 0
        self._patterns = together
        self._repeats += len(csi)
        return self._repeats >= FROZEN_AFTER

    def _has_nulls(self, csi: np.ndarray) -> bool:
        if np.count_nonzero(csi[0, :, 0, 0] == csi[-1, :, 0, 0]):  # A quick test for stuck tones.
            nulls = _null_tones(csi)
            if not np.any(self._nulls & nulls):
                self._nulls, self._null_packets = True, 0
            if nulls.any():
                self._nulls &= nulls
                self._null_packets += len(csi)
                return self._null_packets >= NULL_AFTER
        self._nulls, self._null_packets = True, 0
        return False


def _null_tones(csi: np.ndarray) -> np.ndarray:
    stuck = (csi == csi[0]).all(axis=(0, 2, 3))
    if not stuck.any():
        return stuck
    level = np.abs(csi[0]).mean(axis=(1, 2))
    beside = np.maximum(np.append(level[1:], 0), np.append(0, level[:-1]))
    empty = (level == 0) & (beside > LIVE_NEIGHBOUR * level.mean())
    return stuck & (empty | (level > JUNK * np.median(level[level > 0] if level.any() else 0)))
