"""What the radios' decoders share: C queues packets, and Python takes them as batches."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any

import numpy as np

from csi_agent.batch import Batch, Chunk, Layout
from csi_agent.formats.tones import Kind
from csi_agent.native import ffi, floats, lib

# Why a record was skipped.
DAMAGED = "damaged"
CUT_SHORT = "cut short"
NO_CSI = "frame without CSI"
BAD_SHAPE = "shape does not fit"
AMPLITUDES = "amplitudes only"
UNRELATED = "not a CSI record"
_REASONS = {
    lib.DAMAGED: DAMAGED,
    lib.CUT_SHORT: CUT_SHORT,
    lib.NO_CSI: NO_CSI,
    lib.BAD_SHAPE: BAD_SHAPE,
    lib.AMPLITUDES: AMPLITUDES,
    lib.UNRELATED: UNRELATED,
}


@lru_cache(maxsize=1024)
def _layout(layout_of: Callable[[Kind], Layout], kind: bytes) -> Layout:
    return layout_of(Kind(*memoryview(kind).cast("h")))


class PacketQueue:
    """One receiver's clock, losses and decoded packets."""

    layout_of: Callable[[Kind], Layout]
    own_clock = "radio clock"

    def __init__(self) -> None:
        self.skipped: Counter[str] = Counter()
        state = lib.decoder_new()
        if not state:
            raise MemoryError
        self._state = ffi.gc(state, lib.decoder_free)
        self._tally = lib.decoder_tally(state)
        self._kind = ffi.new("struct kind *")

    @property
    def skipped_bytes(self) -> int:
        return self._tally.skipped_bytes

    @property
    def clock(self) -> str:
        """Where a file's times came from."""
        if stuck := self._tally.unclocked:
            return f"{self.own_clock}, stuck for {stuck} packets (100 a second assumed)"
        return self.own_clock

    def _begin(self, arrival: float | None, patient: bool = False) -> None:
        lib.decoder_begin(self._state, math.nan if arrival is None else arrival, patient)

    def _take(self) -> Chunk:
        self._count_losses()
        lib.decoder_spread(self._state)
        kind, chunk = self._kind, []
        while count := lib.decoder_next(self._state, kind):
            batch = Batch(
                _layout(self.layout_of, ffi.buffer(kind)[:]),
                csi=np.empty((count, kind.tones, kind.rx, kind.tx), np.complex64),
                t=np.empty(count, np.float64),
                rssi=np.empty(count, np.float32),
                sender=np.empty(count, np.uint64),
            )
            lib.decoder_take(
                self._state,
                floats(batch.csi),
                ffi.from_buffer("double[]", batch.t),
                floats(batch.rssi),
                ffi.from_buffer("uint64_t[]", batch.sender),
            )
            chunk.append(batch)
        return chunk

    def _count_losses(self) -> None:
        if self._tally.out_of_memory:
            self._tally.out_of_memory = False
            raise MemoryError
        counts = self._tally.skipped
        if any(counts):
            for index, reason in _REASONS.items():
                if counts[index]:
                    self.skipped[reason] += counts[index]
                    counts[index] = 0


class StreamDecoder(PacketQueue):
    """Decodes a stream of bytes that may be cut anywhere."""

    scan: Callable[[Any, bytes, int], int]

    def __init__(self) -> None:
        super().__init__()
        self._rest = b""

    def feed(self, data: bytes | bytearray | memoryview, arrival: float | None = None) -> Chunk:
        """The packets that these bytes complete. `arrival` is the host's monotonic time."""
        self._scan(data, arrival)
        return self._take()

    def read(self, pieces: Iterable[bytes]) -> Iterator[Chunk]:
        """The packets of a whole file."""
        for piece, following in pairwise(chain(pieces, [None])):
            self._scan(piece, None, patient=following is not None)
            if following is None:
                self._finish()
            if chunk := self._take():
                yield chunk

    def _scan(self, data: Any, arrival: float | None, patient: bool = False) -> None:
        data = self._rest + data
        self._begin(arrival, patient)
        self._rest = data[self.scan(self._state, data, len(data)) :]

    def _finish(self) -> None:
        lib.decoder_end(self._state, len(self._rest))
        self._rest = b""
