"""Per-packet preprocessing: equations 17 to 26 of the meta-learning paper."""

import math

import numpy as np

from csi_agent.native import floats, lib


def sanitise(csi: np.ndarray, tones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Amplitude (float32) and CSI (complex64) without the radio's offsets, shaped like `csi`.

    `csi` is [packet, tone, ...] and `tones` holds each tone's true index, ascending. On every link
    of every packet the mean amplitude becomes 1, the phase loses its least-squares slope, and the
    middle tone's phase becomes 0. A link of zeros stays zeros.
    """
    csi = np.ascontiguousarray(csi, np.complex64)
    tones = np.ascontiguousarray(tones, np.float32)
    if tones.shape != csi.shape[1:2]:
        raise ValueError(f"{tones.shape} tone indices do not fit CSI of shape {csi.shape}")
    amplitude, clean = np.empty(csi.shape, np.float32), np.empty_like(csi)
    sizes = len(csi), len(tones), math.prod(csi.shape[2:])
    if not lib.sanitise_packets(
        floats(csi), floats(tones), *sizes, floats(amplitude), floats(clean)
    ):
        raise MemoryError
    return amplitude, clean
