"""A capture file of any format, recognised from its content and read in pieces."""

import codecs
import io
import os
import stat
from collections.abc import Iterator
from functools import partial

from csi_agent.batch import Batch, Chunk
from csi_agent.errors import UserError
from csi_agent.formats import atheros, esp32, feitcsi, intel5300, nexmon, recording
from csi_agent.formats.decoder import AMPLITUDES, NO_CSI, StreamDecoder
from csi_agent.formats.encode import SIMULATED_MARK
from csi_agent.native import lib

PIECE_BYTES = 256 * 1024  # Small enough that its packets are still in cache when used.
# Nearly every file shows what it is at once; a console log or a damaged file may take longer.
_LOOKS = (400, 8192, PIECE_BYTES)
_MARK_WITHIN = 4096
_PCAP_MAGICS = tuple(
    map(bytes.fromhex, ["d4c3b2a1", "a1b2c3d4", "4d3cb2a1", "a1b23c4d", "0a0d0d0a"])
)
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_FINDERS = {
    "intel5300": lib.intel5300_find,
    "atheros": lib.atheros_find,
    "feitcsi": lib.feitcsi_find,
}
_DECODERS: dict[str, type[StreamDecoder | recording.Reader]] = {
    "intel5300": intel5300.Decoder,
    "atheros": atheros.Decoder,
    "feitcsi": feitcsi.Decoder,
    "esp32": esp32.Decoder,
    "recording": recording.Reader,
}
ADVICE = {
    "nexmon": "Expected Nexmon's UDP packets: capture on the radio's own interface, not the "
    "monitor, with `tcpdump -i wlan0 -s 0 -w FILE dst port 5500`.",
    "esp32": "Expected whole CSI_DATA lines as the firmware prints them: check the baud rate, and "
    "that no column was added, moved or removed.",
    NO_CSI: "Frames arrived without CSI, which the radio measures only on HT frames marked as "
    "sounding: run the patched driver on the sender too, and try 20 MHz or a lower rate.",
    AMPLITUDES: "The firmware was built to print amplitudes, not raw CSI: rebuild it with CSI_RAW.",
}


def _read_head(path: str) -> bytes:
    try:
        # Merely opening a device can hang, reset an ESP32 or stop ath9k's recording.
        status = os.stat(path)  # noqa: PTH116 (making a Path shows on small files)
        if not stat.S_ISREG(status.st_mode):
            raise UserError(f"{path} is not a regular file; expected a capture")
        file = os.open(path, os.O_RDONLY)
        try:
            return os.read(file, min(status.st_size, PIECE_BYTES))
        finally:
            os.close(file)
    except OSError as error:
        raise UserError(f"cannot read the capture {path}: {error.strerror}") from None


def recognise(head: bytes) -> str | None:
    """The format of a file that starts with these bytes."""
    if head.startswith(recording.MAGIC):
        return "recording"
    if head.startswith(_PCAP_MAGICS):
        return "nexmon"
    for name, find in _FINDERS.items():
        if find(head, len(head)) < len(head):
            return name
    return "esp32" if b"CSI_DATA" in head.replace(b"\0", b"") else None


class Capture:
    """`skipped`, `skipped_bytes` and `clock` describe what `chunks` has read so far."""

    def __init__(self, path: str | os.PathLike[str], chip: str | None = None) -> None:
        self.path = os.fspath(path)
        self._chip = chip
        self._head = _read_head(self.path)
        self.format = self._recognise()
        self.simulated = self._head.find(SIMULATED_MARK, 0, _MARK_WITHIN) >= 0
        self._decoder, self._started = self._new_decoder(), False
        self.skipped = self._decoder.skipped

    @property
    def clock(self) -> str:
        return self._decoder.clock

    @property
    def skipped_bytes(self) -> int:
        return self._decoder.skipped_bytes

    def chunks(self) -> Iterator[Chunk]:
        """Reads the file from its start. One without CSI is a `UserError` that says why."""
        if self._started:
            self.skipped.clear()
            self._decoder = self._new_decoder()
            self._decoder.skipped = self.skipped
        self._started, found = True, False
        pieces = self._pieces()
        if self.format == "esp32" and self._head.startswith(_UTF_16):  # PowerShell's redirection
            pieces = map(str.encode, codecs.iterdecode(pieces, "utf-16", "replace"))
        for chunk in self._decoder.read(pieces):
            found = True
            yield chunk
        if not found:
            raise UserError(self._why_empty())

    def _pieces(self) -> Iterator[bytes]:
        yield self._head
        if len(self._head) == PIECE_BYTES:
            with io.FileIO(self.path) as file:
                file.seek(PIECE_BYTES)
                yield from iter(partial(file.read, PIECE_BYTES), b"")

    def _recognise(self) -> str:
        for size in _LOOKS:
            if name := recognise(self._head[:size]):
                return name
        if not self._head:
            raise UserError(f"{self.path} holds no CSI: the file is empty")
        raise UserError(
            f"{self.path} holds no CSI that csi-agent knows (it starts with {self._head[:16]!r}). "
            "Expected an Intel 5300, Atheros, FeitCSI or ESP32 log, a Nexmon pcap, or a "
            "recording from `csi-agent record`; unpack it first if it is compressed."
        )

    def _new_decoder(self) -> StreamDecoder | recording.Reader:
        is_pcap = self.format == "nexmon"
        return nexmon.PcapDecoder(self._chip) if is_pcap else _DECODERS[self.format]()

    def _why_empty(self) -> str:
        found = ", ".join(f"{reason}: {count}" for reason, count in self.skipped.most_common())
        topics = [*self.skipped, self.format]
        advice = next((ADVICE[topic] for topic in topics if topic in ADVICE), "Record it again.")
        return f"{self.path} ({self.format}) holds no CSI ({found or 'no records'}). {advice}"


def read(path: str | os.PathLike[str], chip: str | None = None) -> Iterator[Batch]:
    """A capture's packets, in batches of one layout. `chip` overrides Nexmon's detection."""
    return (batch for chunk in Capture(path, chip).chunks() for batch in chunk)
