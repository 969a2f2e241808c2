"""`iwlwifi[:IFACE]`: FeitCSI's driver sends each measurement to the one socket that registered."""

import errno
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from csi_agent.formats.feitcsi import Decoder
from csi_agent.input.sources import interfaces, nl80211
from csi_agent.input.sources.radio import MALFORMED, OVERFLOWS, RadioSource, enlarge
from csi_agent.input.sources.spec import Spec

INTEL, REGISTER_FOR_CSI = 0x001735, 0x24
HEADER, MATRIX = 0x4D, 0x4E
HEADER_BYTES = 272
PEAK_BYTES_PER_SECOND = 2000 * 36_000  # 160 MHz, 2 x 2


class IwlwifiSource(RadioSource):
    def __init__(self, spec: Spec, driver_port: int = nl80211.KERNEL) -> None:
        super().__init__(spec)
        spec.allow()
        self._interface = spec.interface()
        self._port = driver_port
        self._decoder = Decoder(self.skipped)

    def receive(self) -> None:
        name, index = interfaces.find("iwlwifi", self._interface)
        switch = interfaces.csi_switch(name)
        with self.alone_with(name), _measuring(switch), nl80211.open_socket() as sock:
            fills_in = enlarge(sock) / PEAK_BYTES_PER_SECOND
            driver = nl80211.Vendor(sock, self._port, index, INTEL, REGISTER_FOR_CSI)
            driver.command()
            self.opened()
            read = partial(self._read, sock)
            for datagrams in self.gather(sock, read, fills_in_seconds=fills_in, at_most=256):
                parts = [part for datagram in datagrams for part in self._parts(driver, datagram)]
                self.deliver(self._decoder.feed(b"".join(parts), time.monotonic()))
                if not datagrams:  # Another listener may have displaced us unannounced.
                    driver.send()

    def _read(self, sock: socket.socket) -> bytes:
        while True:
            try:
                return sock.recv(nl80211.DATAGRAM_BYTES)
            except OSError as error:
                if error.errno != errno.ENOBUFS:
                    raise
                self.lose(OVERFLOWS)

    def _parts(self, driver: nl80211.Vendor, datagram: bytes) -> Iterator[memoryview | bytes]:
        """Header and matrix in turn, as a FeitCSI file has them."""
        for event in driver.events(datagram):
            header, matrix = event.get(HEADER, b""), event.get(MATRIX, b"")
            if len(header) == HEADER_BYTES and int.from_bytes(header[:4], "little") == len(matrix):
                yield from (header, matrix)
            else:
                self.lose(MALFORMED)


@contextmanager
def _measuring(switch: Path) -> Iterator[None]:
    """Only root may use the switch. For the service, `csi-agent radio up` has done so."""
    with suppress(OSError):
        switch.write_text("1\n")
    try:
        yield
    finally:
        with suppress(OSError):
            switch.write_text("0\n")
