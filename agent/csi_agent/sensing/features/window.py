"""The `window` front end: how the channel moved in the last second and minute, and its shape."""

import numpy as np

from csi_agent.native import ffi, floats, lib
from csi_agent.sensing.features.sample import Features, Sample


class Window:
    """Gives `motion` and `spectrum` [statistic], `shape` [link, profile, term] and `stir` [2].

    `native/api/pool.h` says what each value is. None depends on the radio's gain or offsets.
    """

    def __init__(self) -> None:
        self._form: tuple[int, ...] = ()
        self._pool = ffi.NULL
        self._elapsed = 0

    def push(self, sample: Sample | None) -> Features | None:
        self._elapsed += 1
        if sample is None:
            return None
        packets, tones, chains, streams = sample.csi.shape
        if self._form != (tones, chains, streams):
            self._form = tones, chains, streams
            self._pool = ffi.gc(lib.pool_new(*self._form, floats(sample.tones)), lib.pool_free)
        if not self._pool:  # No radio that we know has such a layout.
            return None
        features = {
            "motion": np.empty(lib.MOTION_WIDTH, np.float32),
            "spectrum": np.empty(lib.SPECTRUM_WIDTH, np.float32),
            "shape": np.empty((chains * streams, lib.PROFILES, lib.POOL_TERMS), np.float32),
            "stir": np.empty(2, np.float32),
        }
        elapsed, self._elapsed = self._elapsed, 0
        given = floats(sample.csi), floats(sample.t), packets, elapsed
        ready = lib.pool_second(self._pool, *given, *map(floats, features.values()))
        return features if ready else None
