"""What the agent knows of one board, and the decoding of its reports."""

import math
from dataclasses import replace

from csi_agent.common.batch import Chunk, Layout
from csi_agent.formats import esp32
from csi_agent.formats.decoder import Kind, PacketQueue
from csi_agent.input.fleet import wire
from csi_agent.input.fleet.links import ROUTER, link_name, name_of
from csi_agent.input.sources.datagrams import Datagram
from csi_agent.native import lib

QUIET_S = 3.0  # A board reports at least once a second, with or without measurements.

# Why a datagram or a measurement was skipped.
WRONG_TAG = "wrong tag"
REPLAYED = "replayed or late"
NOT_A_PEER = "not from a peer"
_REFUSALS = {lib.REPORT_WRONG_TAG: WRONG_TAG, lib.REPORT_REPLAYED: REPLAYED}


def _layout_of(kind: Kind) -> Layout:
    return replace(esp32.layout_of(kind), radio="boards")


class Board(PacketQueue):
    layout_of = staticmethod(_layout_of)

    def __init__(self, mac: bytes, key: bytes | None = None) -> None:
        super().__init__()
        self.mac, self.name, self.key = mac, name_of(mac), key
        self.address: str | None = None
        self.session: wire.Session | None = None
        self.offered_to: str | None = None  # where its new key was sent, until it has used it
        self.peers: list[bytes] = []  # as last ordered
        self.packets = self.lost = 0
        # From its latest hello, which anybody could have sent.
        self.version, self.says_paired = wire.VERSION, False
        self.unanswered = 0  # hellos since its latest report
        # Monotonic times.
        self.greeted = self.reported = self.measured = self.identify_until = -math.inf

    def is_reporting(self, now: float) -> bool:
        return now - self.reported < QUIET_S

    def is_away(self, now: float) -> bool:
        return not self.is_reporting(now) and now - self.greeted > 2 * QUIET_S

    def is_reset(self, now: float) -> bool:
        """Whether it says that it has no key, and is not about to get one."""
        is_greeting = not (self.is_reporting(now) or self.is_away(now))
        return is_greeting and not (self.says_paired or self.offered_to)

    def decode(self, reports: list[Datagram]) -> int:
        """Queue the measurements of those that are authentic. Gives how many were lost."""
        if not self.session:
            self.skipped[WRONG_TAG] += len(reports)
            return 0
        state = self.session.state
        self._begin(reports[-1][1])
        for payload, arrival, address, _ in reports:
            verdict = lib.report_decode(self._state, state, payload, len(payload))
            if verdict == lib.REPORT_TAKEN:
                self.address, self.reported = address, arrival
                self.unanswered, self.offered_to = 0, None
            else:
                self.skipped[_REFUSALS[verdict]] += 1
        lost, state.lost = state.lost, 0
        self.lost += lost
        return lost

    def links(self) -> dict[str, Chunk]:
        """What is queued, under the name of each link that ends at this board."""
        chunks: dict[str, Chunk] = {}
        for batch in self._take():
            self.measured = self.reported
            for sender, its_own in batch.by_sender():
                mac = sender.to_bytes(6, "big")
                if mac in self.peers:
                    # The link's name says who sent it. An address would tie lessons to that board.
                    its_own.sender[:] = 0
                elif self.peers:  # It has yet to get its new orders.
                    self.skipped[NOT_A_PEER] += len(its_own)
                    continue
                self.packets += len(its_own)
                link = link_name(self.name, name_of(mac) if self.peers else ROUTER)
                chunks.setdefault(link, []).append(its_own)
        return chunks
