"""A UDP port that is emptied a few times a second, so the kernel must note each arrival."""

import socket
import struct
import time
from collections.abc import Iterator
from functools import partial

from csi_agent.errors import UserError
from csi_agent.input.sources.radio import RadioSource, enlarge

DATAGRAM_BYTES, NOTES_BYTES = 4700, 128
PEAK_BYTES_PER_SECOND = 3000 * 2304  # with the kernel's overhead
SO_TIMESTAMP = 29
TIMEVAL = struct.Struct("ll")

Notes = list[tuple[int, int, bytes]]  # the kernel's, after the time: level, kind and value
Datagram = tuple[bytes, float, str, Notes]  # with its monotonic arrival and its sender's address


class DatagramSource(RadioSource):
    def datagrams(self, sock: socket.socket, host: str, port: int) -> Iterator[list[Datagram]]:
        """Listen there, and give what comes, a stretch of time at once."""
        fills_in = enlarge(sock) / PEAK_BYTES_PER_SECOND
        sock.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
        try:
            sock.bind((host, port))
        except OSError as error:
            raise UserError(
                f"cannot listen on UDP {host}:{port}: {error.strerror}; "
                "`ip address` lists this host's addresses, and `ss -ulp` shows who has the port"
            ) from None
        latest = time.monotonic()
        self.opened()
        yield []  # The caller may have to ask before anything comes.
        read = partial(sock.recvmsg, DATAGRAM_BYTES, NOTES_BYTES, socket.MSG_DONTWAIT)
        for messages in self.gather(sock, read, fills_in_seconds=fills_in, at_most=1024):
            now = time.monotonic()
            datagrams, wall_ahead = [], time.time() - now
            for payload, notes, _, (address, _) in messages:
                seconds, microseconds = TIMEVAL.unpack(notes.pop(0)[2])
                arrival = seconds + microseconds / 1e6 - wall_ahead
                if arrival > latest:  # The stamp is wall time, which may have been set since.
                    latest = arrival if arrival < now else now
                datagrams.append((payload, latest, address, notes))
            yield datagrams
