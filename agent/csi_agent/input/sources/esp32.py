"""`esp32[:PORT]`: the board prints a line for each frame on its serial console."""

import errno
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import serial

from csi_agent.errors import UserError
from csi_agent.formats.esp32 import Decoder
from csi_agent.input.sources.radio import RadioSource
from csi_agent.input.sources.spec import Spec

USUAL_BAUD = 921_600
TTY_BYTES = 4096  # the kernel's buffer
BITS_PER_BYTE = 10
DEVICES = Path("/dev")
ADVICE = {
    errno.ENOENT: "plug the board in; `ls /dev/serial/by-id` lists the ports",
    errno.EACCES: "join the group dialout, and log in again",
    errno.EAGAIN: "another program has it open",
    errno.EBUSY: "another program has it open",
}


class Esp32Source(RadioSource):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        spec.allow("baud")
        self._path = spec.argument
        self._baud = spec.integer("baud", USUAL_BAUD, 9600, 5_000_000)
        self._bytes = 0
        self._decoder = Decoder(self.skipped)

    def health(self) -> dict[str, Any]:
        return super().health() | {"baud": self._baud, "bytes": self._bytes}

    def receive(self) -> None:
        with self._open(self._path or _only_port()) as port:
            self.opened()
            fills_in = TTY_BYTES * BITS_PER_BYTE / self._baud
            read = partial(port.read, TTY_BYTES)
            try:
                for pieces in self.gather(port, read, fills_in_seconds=fills_in, at_most=256):
                    self._bytes += sum(map(len, pieces))
                    self.deliver(self._decoder.feed(b"".join(pieces), time.monotonic()))
            except serial.SerialException:
                raise UserError(f"{port.name} was unplugged, or another program reads it") from None

    def _open(self, path: str) -> serial.Serial:
        try:
            port = serial.Serial(path, self._baud, timeout=0, exclusive=True)
        except (serial.SerialException, ValueError) as error:
            advice = ADVICE.get(getattr(error, "errno", 0), f"expected a serial port ({error})")
            raise UserError(f"cannot open {path}: {advice}") from None
        # Linux asserts both lines on opening. RTS is wired to the board's reset and DTR to its boot
        # pin, and RTS alone resets it, so RTS goes first. A port without these lines refuses.
        with suppress(OSError):
            port.rts = False
            port.dtr = False
        return port


def _only_port() -> str:
    """Never one of several: reading another device's port takes bytes from its own program."""
    ports = sorted(str(port) for kind in ("USB", "ACM") for port in DEVICES.glob(f"tty{kind}*"))
    if not ports:
        raise UserError("there is no USB serial port; plug the board in, with a cable for data")
    if len(ports) > 1:
        raise UserError(f"there are several ports ({', '.join(ports)}); name one as esp32:PORT")
    return ports[0]
