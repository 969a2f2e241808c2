"""`ath9k[:DEVICE]`: the Atheros CSI Tool's character device.

Its ring holds 15 records and only a blocking read can wait on it. So a second thread, which stays
in C, moves each record at once into a pipe, and we empty that at leisure.
"""

import fcntl
import os
import threading
import time
from contextlib import suppress
from functools import partial
from typing import BinaryIO

import numpy as np

from csi_agent.common.batch import Chunk
from csi_agent.errors import UserError
from csi_agent.formats.atheros import Decoder
from csi_agent.input.sources.radio import DROPPED, MALFORMED, RadioSource
from csi_agent.input.sources.spec import Spec
from csi_agent.native import ffi, lib

DEVICE = "/dev/CSI_dev"
RING_RECORDS = 15
STALE, STALE_SECONDS = "left by an earlier reader", 5.0
# Any program's close stops the recording for all, so after a silence we open the device again.
REOPEN_SECONDS = 4.0
PIPE_BYTES = 1 << 20
READ_BYTES = 1 << 16
PEAK_BYTES_PER_SECOND = 2500 * 2048
ADVICE = {
    FileNotFoundError: "load the Atheros CSI Tool's driver (ar9003_csi)",
    PermissionError: "run as root, or as the service",
}


class Ath9kSource(RadioSource):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        spec.allow()
        self._device = spec.argument or DEVICE
        self._decoder = Decoder(self.skipped)

    def receive(self) -> None:
        with self.alone_with(self._device):
            pump = _Pump(self._device)
            self.opened()
            with pump.outlet as pipe:
                self._empty(pump, pipe)

    def _empty(self, pump: "_Pump", pipe: BinaryIO) -> None:
        fills_in = fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ) / PEAK_BYTES_PER_SECOND
        read = partial(pipe.read, READ_BYTES)
        counted, failure = (0, 0), None
        for pieces in self.gather(pipe, read, fills_in_seconds=fills_in, at_most=16):
            chunk = self._decoder.feed(b"".join(pieces), time.monotonic())
            self.deliver(chunk if self.packets else self._without_stale(chunk))
            before, counted = counted, (pump.tally.dropped, pump.tally.malformed)
            self.lose(DROPPED, (counted[0] - before[0]) % 2**32)
            self.lose(MALFORMED, (counted[1] - before[1]) % 2**32)
            if failure and not pieces:  # All that came before it has been read.
                raise failure
            failure = pump.failure

    def _without_stale(self, chunk: Chunk) -> Chunk:
        """Drop what the ring still held from its last reader: all before an early, long gap."""
        first = slice(RING_RECORDS + 1)
        early = np.sort([t for batch in chunk for t in batch.t[first]])[first]
        fresh_from = max(early[1:][np.diff(early) > STALE_SECONDS], default=-np.inf)
        self.skipped.update(STALE for t in early if t < fresh_from)
        return [fresh for batch in chunk if (fresh := batch[batch.t >= fresh_from])]


class _Pump:
    """The second thread. It ends once `outlet` is closed; a read can delay that by 5 s."""

    def __init__(self, path: str) -> None:
        self.tally = ffi.new("struct ath9k_tally *")
        self.failure: UserError | None = None
        self._path = path
        device = self._open()
        outlet, self._inlet = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self.outlet = os.fdopen(outlet, "rb", buffering=0)
        with suppress(PermissionError):  # A smaller pipe is merely emptied more often.
            fcntl.fcntl(outlet, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        threading.Thread(target=self._run, args=[device], name=path, daemon=True).start()

    def _run(self, device: int) -> None:
        try:
            while True:
                code = lib.drain_ath9k(device, self._inlet, REOPEN_SECONDS, self.tally)
                with suppress(OSError):  # The driver may be gone.
                    os.close(device)
                if code:
                    raise UserError(f"cannot read {self._path}: {os.strerror(code)}; see `dmesg`")
                device = self._open()
        except UserError as error:
            self.failure = error
        finally:
            os.close(self._inlet)

    def _open(self) -> int:
        try:
            device = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)  # or opening may hang
        except OSError as error:
            advice = ADVICE.get(type(error), "see `dmesg`")
            raise UserError(f"cannot open {self._path}: {error.strerror}; {advice}") from None
        os.set_blocking(device, True)
        return device
