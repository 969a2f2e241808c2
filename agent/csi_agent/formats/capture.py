"""A capture file of any format, recognised from its content and read in pieces."""

import codecs
import io
import os
import re
import stat
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Union

import numpy as np

from csi_agent.common.batch import Batch, Chunk
from csi_agent.errors import UserError
from csi_agent.formats import atheros, feitcsi, intel5300, nexmon, picoscenes, recording, text
from csi_agent.formats.decoder import AMPLITUDES, CUT_SHORT, DAMAGED, NO_CSI, Packed, StreamDecoder
from csi_agent.formats.encode import SIMULATED_MARK
from csi_agent.native import ffi, lib

if TYPE_CHECKING:
    from csi_agent.formats.tables.reader import Reader

Decoder = Union[StreamDecoder, recording.Reader, "Reader"]

PIECE_BYTES = 256 * 1024  # Small enough that its packets are still in cache when used.
PACKED_PIECE_BYTES = 4 * PIECE_BYTES  # Most packets that stay packed are never read at all.
# How far to search for a first record. Only a file whose start is damaged needs the longer ones.
_LOOKS = (400, 8192, PIECE_BYTES)
_MARK_WITHIN = 4096
_GZIP = b"\x1f\x8b\x08"
_PCAP_MAGICS = tuple(
    map(bytes.fromhex, ["d4c3b2a1", "a1b2c3d4", "4d3cb2a1", "a1b23c4d", "0a0d0d0a"])
)
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# The formats with no header, only records: what finds the first, and what decodes them.
_LOGS: dict[str, tuple[Callable[[bytes, int], int], type[StreamDecoder]]] = {
    "picoscenes": (lib.picoscenes_find, picoscenes.Decoder),
    "intel5300": (lib.intel5300_find, intel5300.Decoder),
    "atheros": (lib.atheros_find, atheros.Decoder),
    "feitcsi": (lib.feitcsi_find, feitcsi.Decoder),
}
ADVICE = {
    "nexmon": "Expected Nexmon's UDP packets: capture on the radio's own interface, not the "
    "monitor, with `tcpdump -i wlan0 -s 0 -w FILE dst port 5500`.",
    "esp32": "Expected whole CSI_DATA lines as the firmware prints them, or a first line that "
    "names the columns, such as `type,time,mac,rssi,data`. Check the baud rate too.",
    "picoscenes": "Expected frames from an Intel 5300, a QCA9300, an AX200 or an AX210.",
    NO_CSI: "Frames arrived without CSI, which the radio measures only on HT frames marked as "
    "sounding: run the patched driver on the sender too, and try 20 MHz or a lower rate.",
    AMPLITUDES: "The lines hold half the values that their length says, as when the firmware is "
    "built to print amplitudes: rebuild it with CSI_RAW. To read a file as it is, name that "
    "column `amplitudes` in its header.",
}


def _read_head(path: str) -> bytes:
    try:
        # Merely opening a device can hang, reset an ESP32 or stop ath9k's recording.
        status = os.stat(path)  # noqa: PTH116 (a Path is slow beside a small file)
        if not stat.S_ISREG(status.st_mode):
            raise UserError(f"{path} is not a regular file; expected a capture")
        file = os.open(path, os.O_RDONLY)
        try:
            return os.read(file, min(status.st_size, PIECE_BYTES))
        finally:
            os.close(file)
    except OSError as error:
        raise UserError(f"cannot read the capture {path}: {error.strerror}") from None


def recognise(head: bytes, chip: str | None = None) -> tuple[str, Decoder] | None:
    """The format of a file that starts with these bytes, and a new decoder for it."""
    if head.startswith(recording.MAGIC):
        return "recording", recording.Reader()
    if head.startswith(_PCAP_MAGICS):
        return "nexmon", nexmon.PcapDecoder(chip)
    if 0 in head.rstrip(b"\0"):
        if log := _as_log(head):
            return log
        # Text may still hold a few runs of zeros: from a serial console, or after a power cut.
        shortened, runs = re.subn(b"\0+", b"", head)
        if text.MARK not in head and 100 * runs >= len(shortened):
            return None
    decoder = text.decoder_for(head)
    return ("esp32", decoder) if decoder else None


def _as_log(head: bytes) -> tuple[str, Decoder] | None:
    for size in _LOOKS:
        size = min(size, len(head))
        for name, (find, decoder) in _LOGS.items():
            if find(head, size) < size:
                return name, decoder()
        if head.find(text.MARK, 0, size) >= 0:
            break
    return None


class Capture:
    """`skipped`, `skipped_bytes`, `clock` and `notes` describe what `chunks` has read so far."""

    def __init__(self, path: str | os.PathLike[str], chip: str | None = None) -> None:
        self.path = os.fspath(path)
        self._chip = chip
        _keep_freed_memory()
        self._start = head = _read_head(self.path)
        self._head, self._piece_bytes = b"", PIECE_BYTES
        self._first: Batch | None = None
        self._started, self._unpacking_loss = False, ""
        if head.startswith((_GZIP, *_UTF_16)):
            head = next(_joined(self._pieces()), b"")
        self._head = head
        self.simulated = head.find(SIMULATED_MARK, 0, _MARK_WITHIN) >= 0
        self.format, self._decoder = self._recognise()
        self.skipped = self._decoder.skipped

    @property
    def clock(self) -> str:
        return self._decoder.clock

    @property
    def skipped_bytes(self) -> int:
        return self._decoder.skipped_bytes

    @property
    def amplitudes_only(self) -> bool:
        """Whether the values are real, with zero phase."""
        csi = np.asarray(self._first.csi[:8] if self._first else [])
        return bool(csi.any() and not csi.imag.any())

    @property
    def remarks(self) -> list[str]:
        """What a table holds that could not be used, or not fully."""
        return self._decoder.remarks

    @property
    def notes(self) -> list[str]:
        """The remarks and what the file lacks, as sentences."""
        lacks = {
            "holds amplitudes only, so every phase is zero": self.amplitudes_only,
            "has no running clock, so 100 packets a second are assumed": "assumed" in self.clock,
        }
        found = [what for what, holds in lacks.items() if holds] + self.remarks
        return [f"{self.path} {what}" for what in found]

    def chunks(self, packed: bool = False) -> Iterator[Chunk]:
        """Reads the file from its start. One without CSI is a `UserError` that says why.

        With `packed`, the `csi` of a fast radio may be a `Packed`, for a reader that will thin it.
        """
        if self._started:
            self.skipped.clear()
            _, self._decoder = self._recognise()
            self._decoder.skipped = self.skipped
        self._started, self._first, self._piece_bytes = True, None, PIECE_BYTES
        for chunk in self._decoder.read(self._pieces(), packed):
            if self._first is None:
                self._first = chunk[0]
                if isinstance(self._first.csi, Packed):
                    self._piece_bytes = PACKED_PIECE_BYTES
            yield chunk
        if self._unpacking_loss and not self.skipped[self._unpacking_loss]:
            self.skipped[self._unpacking_loss] = 1
        if self._first is None:
            raise UserError(self._why_empty())

    def _pieces(self) -> Iterator[bytes]:
        if len(self._head) < PIECE_BYTES and self._head:  # The head is the whole file.
            return iter([self._head])
        pieces = _joined(self._unzipped()) if self._start.startswith(_GZIP) else self._stored()
        start = next(pieces, b"")
        pieces = chain([start], pieces)
        if start.startswith(_UTF_16) and b"\0" in start[:8]:  # PowerShell's redirection
            return map(str.encode, codecs.iterdecode(pieces, "utf-16", "replace"))
        return pieces

    def _stored(self) -> Iterator[bytes]:
        yield self._start
        if len(self._start) == PIECE_BYTES:
            with io.FileIO(self.path) as file:
                file.seek(PIECE_BYTES)
                yield from iter(lambda: file.read(self._piece_bytes), b"")

    def _unzipped(self) -> Iterator[bytes]:
        """As much as can be unpacked."""
        import gzip
        import zlib

        with gzip.open(self.path) as file:
            try:
                yield from iter(partial(file.read1, PIECE_BYTES), b"")
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                self._unpacking_loss = CUT_SHORT if isinstance(error, EOFError) else DAMAGED

    def _recognise(self) -> tuple[str, Decoder]:
        try:
            found = recognise(self._head, self._chip)
        except UserError as error:
            raise UserError(f"cannot read the capture {self.path}: {error}") from None
        if found:
            return found
        if not self._head:
            why = "its gzip stream is broken" if self._unpacking_loss else "the file is empty"
            raise UserError(f"{self.path} holds no CSI: {why}")
        raise UserError(
            f"{self.path} holds no CSI that csi-agent knows (it starts with {self._head[:16]!r}). "
            "Expected an Intel 5300, Atheros, FeitCSI or PicoScenes log, ESP32 lines or a table of "
            "them, a Nexmon pcap, or a recording; gzipped or not. `csi_agent.write` makes a "
            "recording from any other format."
        )

    def _why_empty(self) -> str:
        found = ", ".join(f"{reason}: {count}" for reason, count in self.skipped.most_common())
        topics = [*self.skipped, self.format]
        advice = next((ADVICE[topic] for topic in topics if topic in ADVICE), "Record it again.")
        return f"{self.path} ({self.format}) holds no CSI ({found or 'no records'}). {advice}"


@cache
def _keep_freed_memory() -> None:
    """Make glibc keep freed memory, since fresh pages from the kernel cost more than decoding.

    It raises its threshold for handing memory back to the size of the largest block yet freed.
    """
    ffi.release(ffi.new("char[]", 8 * PACKED_PIECE_BYTES))


def _joined(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The same bytes, in pieces of at least the usual size."""
    parts, size = [], 0
    for piece in pieces:
        parts.append(piece)
        if (size := size + len(piece)) >= PIECE_BYTES:
            yield b"".join(parts)
            parts, size = [], 0
    if size:
        yield b"".join(parts)


def read(path: str | os.PathLike[str], chip: str | None = None) -> Iterator[Batch]:
    """A capture's packets, in batches of one layout. `chip` overrides Nexmon's detection."""
    return chain.from_iterable(Capture(path, chip).chunks())
