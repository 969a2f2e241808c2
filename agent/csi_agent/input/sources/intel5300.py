"""`intel5300`: the CSI Tool's driver multicasts each record on the netlink connector."""

import os
import re
import socket
import time
from pathlib import Path

from csi_agent.errors import UserError
from csi_agent.formats.intel5300 import Decoder
from csi_agent.input.sources.radio import DROPPED, MALFORMED, OVERFLOWS, RadioSource, enlarge
from csi_agent.input.sources.spec import Spec
from csi_agent.native import ffi, lib

NETLINK_CONNECTOR, SOL_NETLINK, ADD_MEMBERSHIP = 11, 270, 1
CONNECTORS = Path("/proc/net/connector")
USUAL_INDEX = 26
PEAK_BYTES_PER_SECOND = 20_000 * 2304  # with the kernel's overhead
READ_BYTES = 1 << 18  # Larger reads save no CPU, and their decoded packets cost memory.
NO_DRIVER = "the CSI Tool's driver is not loaded; see docs/hardware.md"


def driver_index() -> int | None:
    """The driver's connector, or None if it is known not to be loaded."""
    if not CONNECTORS.exists():  # Containers cannot see the list.
        return USUAL_INDEX
    row = re.search(r"^iwlagn\s+(\d+):", CONNECTORS.read_text(), re.MULTILINE)
    return int(row[1]) if row else None


class Intel5300Source(RadioSource):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        spec.allow(argument=False)
        self._decoder = Decoder(self.skipped)
        self._tally = ffi.new("struct connector_tally *", {"counter": -1})
        self._buffer = ffi.new("uint8_t[]", READ_BYTES)

    def receive(self) -> None:
        index = driver_index()
        group = index or USUAL_INDEX
        with _listen(group) as sock:
            fills_in = enlarge(sock) / PEAK_BYTES_PER_SECOND
            self.problem = None if index else NO_DRIVER
            for pieces in self.gather(
                sock, lambda: self._read(sock, group), fills_in_seconds=fills_in, at_most=1
            ):
                if pieces:
                    self.opened()
                    self.deliver(self._decoder.feed(b"".join(pieces), time.monotonic()))
                elif (index := driver_index()) in (group, None):
                    self.problem = None if index else NO_DRIVER
                else:
                    return

    def _read(self, sock: socket.socket, index: int) -> bytes:
        tally = self._tally
        size = lib.drain_connector(sock.fileno(), index, self._buffer, READ_BYTES, tally)
        self.lose(OVERFLOWS, tally.overflows)
        self.lose(DROPPED, tally.missed)
        self.lose(MALFORMED, tally.malformed)
        tally.overflows = tally.missed = tally.malformed = 0
        if size < 0:
            raise OSError(-size, os.strerror(-size))
        return ffi.buffer(self._buffer, size)[:]


def _listen(group: int) -> socket.socket:
    try:
        sock = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, NETLINK_CONNECTOR)
    except OSError as error:
        raise UserError(f"{error.strerror}: the kernel needs CONFIG_CONNECTOR") from None
    try:
        sock.bind((0, 0))
        sock.setsockopt(SOL_NETLINK, ADD_MEMBERSHIP, group)
    except OSError as error:
        sock.close()
        raise UserError(
            f"{error.strerror}: listening needs CAP_NET_ADMIN; run as root, or as the service"
        ) from None
    return sock
