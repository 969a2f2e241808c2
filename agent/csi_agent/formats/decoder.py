"""What the radios' decoders share: C queues packets, and Python takes them as batches."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any

import numpy as np

from csi_agent.common.batch import Batch, Chunk, Layout
from csi_agent.formats.tones import Kind
from csi_agent.native import ffi, floats, lib

# Why a record was skipped.
DAMAGED = "damaged"
CUT_SHORT = "cut short"
NO_CSI = "frame without CSI"
BAD_SHAPE = "shape does not fit"
AMPLITUDES = "amplitudes only"
UNRELATED = "not a CSI record"
_REASONS = (DAMAGED, CUT_SHORT, NO_CSI, BAD_SHAPE, AMPLITUDES, UNRELATED)  # as C's `enum reason`
_PACKED = np.dtype(f"V{ffi.sizeof('struct packed')}")
_SEAM_BYTES = 16384
FAST_HZ = 200  # From this rate thinning drops most packets, so they are unpacked only after it.


@lru_cache(maxsize=1024)
def _layout(layout_of: Callable[[Kind], Layout], kind: bytes) -> Layout:
    return layout_of(Kind(*memoryview(kind).cast("h")))


class Packed:
    """Stands in for a batch's `csi` while the packets are still as the radio packed them.

    Indexing picks packets, and `np.asarray` unpacks them.
    """

    __slots__ = ("_data", "_kind", "_packets", "shape")

    def __init__(self, data: object, kind: Any, packets: np.ndarray, each: tuple[int, ...]) -> None:
        self._data, self._kind, self._packets = data, kind, packets  # They point into `data`.
        self.shape = (len(packets), *each)

    @property
    def nbytes(self) -> int:
        return 8 * math.prod(self.shape)

    def __getitem__(self, packets: slice | np.ndarray) -> "Packed":
        return Packed(self._data, self._kind, self._packets[packets], self.shape[1:])

    def __array__(self, *_: object, **__: object) -> np.ndarray:
        csi = np.empty(self.shape, np.complex64)
        packets = ffi.from_buffer("struct packed[]", np.ascontiguousarray(self._packets))
        lib.decoder_unpack(self._kind, packets, len(csi), floats(csi))
        return csi


class PacketQueue:
    """One receiver's clock, losses and decoded packets."""

    layout_of: Callable[[Kind], Layout]
    own_clock = "radio clock"

    def __init__(self, skipped: Counter[str] | None = None) -> None:
        """Skipped records are counted by reason, in `skipped` if several decoders share one."""
        self.skipped = Counter() if skipped is None else skipped
        self.remarks: list[str] = []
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

    def _begin(self, arrival: float | None, more_follows: bool = False) -> None:
        lib.decoder_begin(self._state, math.nan if arrival is None else arrival, more_follows)

    def _take(self, packed_in: object = None) -> Chunk:
        """The queued packets. A fast radio's stay packed, if `packed_in` holds their bytes."""
        self._count_losses()
        state, kind, chunk = self._state, self._kind, []
        lib.decoder_spread(state)
        is_packed = packed_in and lib.decoder_packed_hz(state) >= FAST_HZ
        while count := lib.decoder_next(state, kind):
            csi: Any
            each = kind.tones, kind.rx, kind.tx
            if is_packed:
                packets = np.empty(count, _PACKED)
                lib.decoder_peek(state, ffi.from_buffer("struct packed[]", packets))
                csi = Packed(packed_in, ffi.new("struct kind *", kind[0]), packets, each)
                values = ffi.NULL
            else:
                csi = np.empty((count, *each), np.complex64)
                values = floats(csi)
            t, rssi = np.empty(count, np.float64), np.empty(count, np.float32)
            sender = np.empty(count, np.uint64)
            times, senders = ffi.from_buffer("double[]", t), ffi.from_buffer("uint64_t[]", sender)
            lib.decoder_take(state, values, times, floats(rssi), senders)
            chunk.append(Batch(_layout(self.layout_of, ffi.buffer(kind)[:]), csi, t, rssi, sender))
        return chunk

    def _count_losses(self) -> None:
        if self._tally.out_of_memory:
            self._tally.out_of_memory = False
            raise MemoryError
        counts = self._tally.skipped
        if any(counts):
            for index, reason in enumerate(_REASONS):
                if counts[index]:
                    self.skipped[reason] += counts[index]
                    counts[index] = 0


class StreamDecoder(PacketQueue):
    """Decodes a stream of bytes that may be cut anywhere."""

    scan: Callable[[Any, bytes, int], int]

    def __init__(self, skipped: Counter[str] | None = None) -> None:
        super().__init__(skipped)
        self._rest = b""
        self._scanned: list[bytes] = []  # Queued packets point into these.

    def feed(self, data: bytes | bytearray | memoryview, arrival: float | None = None) -> Chunk:
        """The packets that these bytes complete. `arrival` is the host's monotonic time."""
        self._scan(data, arrival)
        return self._take()

    def read(self, pieces: Iterable[bytes], packed: bool = False) -> Iterator[Chunk]:
        """The packets of a whole file."""
        for piece, following in pairwise(chain(pieces, [None])):
            self._scan(piece, None, more_follows=following is not None)
            if following is None:
                self._finish()
            if chunk := self._take(self._scanned if packed else None):
                yield chunk

    def _scan(self, data: Any, arrival: float | None, more_follows: bool = False) -> None:
        self._begin(arrival, more_follows)
        self._scanned, start = [], 0
        # To avoid copying a whole piece, only its start is joined to the rest of the last one.
        if more_follows and self._rest and len(data) > _SEAM_BYTES:
            self._scan_from(0, self._rest + data[:_SEAM_BYTES])
            if len(self._rest) <= _SEAM_BYTES:
                start, self._rest = _SEAM_BYTES - len(self._rest), b""
            else:
                data = data[_SEAM_BYTES:]
        self._scan_from(start, self._rest + data)

    def _scan_from(self, start: int, data: bytes) -> None:
        self._scanned.append(data)
        first = ffi.from_buffer("uint8_t[]", data) + start if start else data
        self._rest = data[start + self.scan(self._state, first, len(data) - start) :]

    def _is_whole_line(self, rest: bytes) -> bool:
        """Whether what is left at the end of a file is text that lacks only a line's end."""
        return False

    def _finish(self) -> None:
        if self._rest and self._is_whole_line(self._rest):
            self._scan_from(0, self._rest + b"\n")
        lib.gather_flush(self._state)
        lib.decoder_end(self._state, len(self._rest))
        self._rest = b""
