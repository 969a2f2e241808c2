"""`nexmon[:IFACE]`: the firmware makes up UDP broadcasts on the radio's own interface."""

import socket
import struct
import time
from functools import partial
from typing import Any

from csi_agent.errors import UserError
from csi_agent.formats.nexmon import Decoder
from csi_agent.sources import interfaces
from csi_agent.sources.radio import DROPPED, RadioSource, enlarge
from csi_agent.sources.spec import Spec

PORT = 5500
DATAGRAM_BYTES, NOTES_BYTES = 2200, 128
PEAK_BYTES_PER_SECOND = 3000 * 2304  # with the kernel's overhead
# What the kernel notes with each datagram: its interface, its time, and the drops before it.
IP_PKTINFO, SO_TIMESTAMP, SO_RXQ_OVFL = 8, 29, 40
INDEX, TIMEVAL, COUNT = struct.Struct("i"), struct.Struct("ll"), struct.Struct("I")
STRAY = "from another interface"


class NexmonSource(RadioSource):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        spec.allow("chip")
        self._interface = spec.interface()
        self._decoder = Decoder(spec.options.get("chip"))
        self.skipped = self._decoder.skipped

    def receive(self) -> None:
        radio = name, index = interfaces.find("nexmon", self._interface)
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
            fills_in = enlarge(link) / PEAK_BYTES_PER_SECOND
            self._drops, self._latest = 0, time.monotonic()
            _listen(link)
            self.opened()
            read = partial(link.recvmsg, DATAGRAM_BYTES, NOTES_BYTES, socket.MSG_DONTWAIT)
            for messages in self.gather(link, read, fills_in_seconds=fills_in, at_most=1024):
                datagrams = self._timed(messages, index)
                self.deliver(self._decoder.feed(datagrams))
                if not datagrams and interfaces.find("nexmon", name) != radio:
                    return

    def _timed(self, messages: list[Any], radio: int) -> list[tuple[bytes, float]]:
        """The radio's payloads, each with its arrival on the monotonic clock."""
        now = time.monotonic()
        datagrams, wall_ahead = [], time.time() - now
        for payload, ancillary, _, _ in messages:
            notes = {kind: value for _, kind, value in ancillary}
            if SO_RXQ_OVFL in notes:
                before, (self._drops,) = self._drops, COUNT.unpack(notes[SO_RXQ_OVFL])
                self.lose(DROPPED, (self._drops - before) % 2**32)
            if INDEX.unpack_from(notes[IP_PKTINFO])[0] != radio:
                self.skipped[STRAY] += 1
                continue
            seconds, microseconds = TIMEVAL.unpack(notes[SO_TIMESTAMP])
            # The stamp is wall time, which may have been set since.
            self._latest = min(max(seconds + microseconds / 1e6 - wall_ahead, self._latest), now)
            datagrams.append((payload, self._latest))
        return datagrams


def _listen(link: socket.socket) -> None:
    link.setsockopt(socket.IPPROTO_IP, IP_PKTINFO, 1)
    # With SO_REUSEADDR, the sources of several radios each get every broadcast.
    for option in (SO_TIMESTAMP, SO_RXQ_OVFL, socket.SO_REUSEADDR):
        link.setsockopt(socket.SOL_SOCKET, option, 1)
    try:
        link.bind(("", PORT))
    except OSError as error:
        raise UserError(
            f"cannot listen on UDP port {PORT}: {error.strerror}; `ss -ulp` shows who has it"
        ) from None
