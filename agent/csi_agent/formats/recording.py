"""Our own capture file, for any radio. It holds no frame payloads and can be appended to.

One line of text gives the version. Each chunk follows as a marker, a u32 length, a u32 CRC-32
(both little-endian) and its packed bytes, so that a reader can step over a damaged one.
"""

import os
import re
import struct
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from csi_agent.common.batch import Chunk
from csi_agent.errors import UserError
from csi_agent.formats.decoder import CUT_SHORT, DAMAGED
from csi_agent.formats.encode import SIMULATED_MARK
from csi_agent.formats.packing import pack, unpack

VERSION = 1
SUFFIX = ".csi"
MAGIC = b"csi-agent recording "
MAX_CHUNK_BYTES = 64 * 1024 * 1024
# Reading stops once bad chunks outweigh sound ones by the first. Each counts as the second or more.
_MOST_WASTED_BYTES = 4 * MAX_CHUNK_BYTES
_LEAST_WASTED_BYTES = 16 * 1024
_MARKER = b"\xf0CSI"
_FRAME = struct.Struct("<4sII")


def _title(simulated: bool) -> bytes:
    return b"%s%d%s\n" % (MAGIC, VERSION, b", " + SIMULATED_MARK if simulated else b"")


class Writer(AbstractContextManager["Writer"]):
    """Starts a recording that only its owner can read, or adds to one."""

    def __init__(self, path: str | os.PathLike[str], simulated: bool = False) -> None:
        self.path = Path(path)
        title = _title(simulated)
        self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "r+b")
        found = self._file.read(len(title))
        if not found:
            self._file.write(title)
        elif found != title:
            self._file.close()
            kind = "simulated" if simulated else "real"
            raise UserError(
                f"{path} exists and is not a version {VERSION} recording of {kind} CSI; "
                "choose another file"
            )

    def write(self, chunk: Chunk) -> None:
        if not any(map(len, chunk)):
            return
        packed = pack(chunk)
        if len(packed) > MAX_CHUNK_BYTES:
            raise UserError(f"a recording takes at most {MAX_CHUNK_BYTES >> 20} MB in one chunk")
        self._file.write(_FRAME.pack(_MARKER, len(packed), zlib.crc32(packed)) + packed)
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def __exit__(self, *_: object) -> None:
        self.close()


class Reader:
    clock = "as recorded"

    def __init__(self) -> None:
        self.skipped: Counter[str] = Counter()
        self.skipped_bytes = 0
        self.remarks: list[str] = []
        self._wasted_bytes = 0

    def read(self, pieces: Iterable[bytes], packed: bool = False) -> Iterator[Chunk]:
        """Times start at 0. Where the clock of an appended part starts again, they carry on."""
        offset, latest = None, 0.0
        for payload in self._payloads(iter(pieces)):
            try:
                chunk = unpack(payload)
            except UserError:
                self._skip(DAMAGED, _FRAME.size + len(payload))
                chunk = []
            if not chunk:
                self._waste(len(payload))
                continue
            self._wasted_bytes -= len(payload)
            first = min(batch.t[0] for batch in chunk)
            if offset is None or first + offset < latest:
                offset = latest - first
            chunk = [replace(batch, t=(batch.t + offset).clip(min=latest)) for batch in chunk]
            latest = max(batch.t[-1] for batch in chunk)
            yield chunk

    def _skip(self, reason: str, size: int) -> None:
        if size:
            self.skipped[reason] += 1
            self.skipped_bytes += size

    def _waste(self, size: int) -> None:
        """A small gzip can unpack to millions of bad chunks, each of which claims to be long."""
        self._wasted_bytes += max(size, _LEAST_WASTED_BYTES)
        if self._wasted_bytes > _MOST_WASTED_BYTES:
            raise UserError(
                "this recording has far more bad chunks than sound ones, so it is read no "
                "further; expected at most a few. Copy it again from where it was recorded."
            )

    def _payloads(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        buffer = bytearray()

        def holds(size: int) -> bool:
            while len(buffer) < size and (piece := next(pieces, None)):
                buffer.extend(piece)
            return len(buffer) >= size

        holds(len(_title(simulated=True)))
        del buffer[: _check_title(bytes(buffer[:128]))]
        lost = 0
        while holds(_FRAME.size):
            marker, size, checksum = _FRAME.unpack_from(buffer)
            end = _FRAME.size + size
            packed = b""
            if marker == _MARKER and size <= MAX_CHUNK_BYTES and holds(end):
                packed = bytes(buffer[_FRAME.size : end])
                if zlib.crc32(packed) == checksum:
                    self._skip(DAMAGED, lost)
                    lost = 0
                    del buffer[:end]
                    yield packed
                    continue
            if marker == _MARKER:
                self._waste(len(packed))
            resume = buffer.find(_MARKER, 1)
            resume = resume if resume > 0 else len(buffer) - len(_MARKER) + 1
            lost += resume
            del buffer[:resume]
        self._skip(CUT_SHORT, lost + len(buffer))


def _check_title(head: bytes) -> int:
    """The length of the first line; 0 if it is damaged."""
    title = re.match(re.escape(MAGIC) + rb"(\d+).*\n", head)
    if title and int(title[1]) > VERSION:
        raise UserError(
            f"this recording has format version {int(title[1])}, but this csi-agent reads up to "
            f"{VERSION}; upgrade csi-agent"
        )
    return title.end() if title else 0
