"""`pings.py HOST RATE [INTERFACE]`: makes HOST answer RATE times a second, until stopped.

The system's `ping` will not do: BusyBox takes no fractions, and old iputils lets only root go
below 200 ms. Answers are never read: it is enough that they cross the room.
"""

import errno
import itertools
import os
import socket
import struct
import sys
import time
from contextlib import suppress

ECHO = {socket.AF_INET: (socket.IPPROTO_ICMP, 8), socket.AF_INET6: (socket.IPPROTO_ICMPV6, 128)}
PAYLOAD = bytes(56)
DISCARD_PORT = 9


class Pinger:
    """Sends echo requests. Without the right to, it knocks at a TCP port, which also answers."""

    def __init__(self, host: str, interface: str) -> None:
        family, _, _, _, address = socket.getaddrinfo(host, DISCARD_PORT)[0]
        self._family, self._address, self._interface = family, address, interface
        self._protocol, self._request = ECHO[self._family]
        self._identifier = os.getpid() & 0xFFFF
        self._icmp = None
        for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):
            with suppress(PermissionError):
                self._icmp = self._icmp or self._open(kind, self._protocol)
        if not self._icmp:
            self._open(socket.SOCK_STREAM).close()  # Fail now if the interface cannot be used.

    def ping(self, number: int) -> None:
        if self._icmp:
            host, _, *scope = self._address  # A raw IPv6 socket takes a port for a protocol.
            self._icmp.sendto(self._echo(number & 0xFFFF), (host, 0, *scope))
        else:
            with self._open(socket.SOCK_STREAM) as knock:
                knock.connect(self._address)

    def _echo(self, sequence: int) -> bytes:
        # The payload adds nothing to the sum. For IPv6 the kernel fills it in.
        checksum = -((self._request << 8) + self._identifier + sequence) % 0xFFFF
        header = struct.pack("!BxHHH", self._request, checksum, self._identifier, sequence)
        return header + PAYLOAD

    def _open(self, kind: int, protocol: int = 0) -> socket.socket:
        link = socket.socket(self._family, kind, protocol)
        link.setblocking(False)
        if self._interface:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, self._interface.encode())
        return link


def keep_pinging(host: str, rate: str, interface: str = "") -> None:
    pinger, due = Pinger(host, interface), time.monotonic()
    for number in itertools.count():
        try:
            pinger.ping(number)
        except OSError as error:  # A link that is down comes back; a removed interface does not.
            if error.errno == errno.ENODEV:
                raise
        now = time.monotonic()
        due = max(due + 1 / int(rate), now)  # No burst makes up for a stall.
        time.sleep(due - now)


if __name__ == "__main__":
    try:
        keep_pinging(*sys.argv[1:])
    except (OSError, UnicodeError) as error:
        sys.exit(f"radio: cannot ping {sys.argv[1]}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
