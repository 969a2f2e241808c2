"""`nexmon[:IFACE]`: the firmware makes up UDP broadcasts on the radio's own interface."""

import socket
import struct

from csi_agent.formats.nexmon import Decoder
from csi_agent.input.sources import interfaces
from csi_agent.input.sources.datagrams import Datagram, DatagramSource
from csi_agent.input.sources.radio import DROPPED
from csi_agent.input.sources.spec import Spec

PORT = 5500
# What the kernel notes with each datagram: its interface, and the drops before it.
IP_PKTINFO, SO_RXQ_OVFL = 8, 40
INDEX, COUNT = struct.Struct("i"), struct.Struct("I")
STRAY = "from another interface"


class NexmonSource(DatagramSource):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        spec.allow("chip")
        self._interface = spec.interface()
        self._decoder = Decoder(spec.options.get("chip"), self.skipped)

    def receive(self) -> None:
        radio = name, index = interfaces.find("nexmon", self._interface)
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
            sock.setsockopt(socket.IPPROTO_IP, IP_PKTINFO, 1)
            # With SO_REUSEADDR, the sources of several radios each get every broadcast.
            for option in (SO_RXQ_OVFL, socket.SO_REUSEADDR):
                sock.setsockopt(socket.SOL_SOCKET, option, 1)
            self._drops = 0
            for datagrams in self.datagrams(sock, "0.0.0.0", PORT):
                payloads = self._from_radio(datagrams, index)
                self.deliver(self._decoder.feed(payloads))
                if not payloads and interfaces.find("nexmon", name) != radio:
                    return

    def _from_radio(self, datagrams: list[Datagram], radio: int) -> list[tuple[bytes, float]]:
        payloads = []
        for payload, arrival, _, ancillary in datagrams:
            notes = {kind: value for _, kind, value in ancillary}
            if SO_RXQ_OVFL in notes:
                before, (self._drops,) = self._drops, COUNT.unpack(notes[SO_RXQ_OVFL])
                self.lose(DROPPED, (self._drops - before) % 2**32)
            if INDEX.unpack_from(notes[IP_PKTINFO])[0] == radio:
                payloads.append((payload, arrival))
            else:
                self.skipped[STRAY] += 1
        return payloads
