"""`udp:[HOST:]PORT`: ESP32 boards that send their CSI over WiFi, each a named receiver."""

import socket
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import IPv4Address
from typing import Any

from csi_agent.common.batch import Chunk
from csi_agent.formats import esp32
from csi_agent.formats.decoder import DAMAGED, PacketQueue
from csi_agent.input.sources.base import LOST, MAX_ASSIGNED, Sighting
from csi_agent.input.sources.datagrams import Datagram, DatagramSource
from csi_agent.input.sources.spec import Spec
from csi_agent.native import ffi, lib

MAX_BOARDS = 64
MAX_STRANGERS = 8  # refused addresses that are remembered, to be shown
QUIET_S = 10  # after this an address no longer counts as sending
FORGET_S = 60  # a board that is silent for this long may give up its place
PACING_PORT = 9999  # ESPectre's C++ streamer measures each datagram that it gets here
EXAMPLE = "udp:0.0.0.0:5005,from=192.168.1.51+192.168.1.52"
# Every RuView board is node 1 until it is told otherwise, so a number alone would be no name.
NAMES = {
    lib.BOARD_RUVIEW: "{}-node{}",
    lib.BOARD_MICRO_ESPECTRE: "{}",
    lib.BOARD_ESPECTRE: "{}-{:x}",
}
UNSET_NUMBERS = {lib.BOARD_RUVIEW: (0, 1), lib.BOARD_MICRO_ESPECTRE: (0,), lib.BOARD_ESPECTRE: (0,)}

# Why a datagram was skipped.
REFUSED = "from an address that is not named"
REPEATED = "repeated"
TOO_MANY = "from too many boards"

Identity = tuple[str, int, int]  # a board's address, firmware and number


def _sighting(identity: Identity) -> Sighting:
    address, firmware, number = identity
    own = None if number in UNSET_NUMBERS[firmware] else NAMES[firmware].format("udp", number)
    return Sighting(NAMES[firmware].format(address, number), address, own)


class Board(PacketQueue):
    """Decodes one board's datagrams, and keeps its time and its count of losses."""

    layout_of = staticmethod(esp32.layout_of)

    def __init__(self, identity: Identity) -> None:
        super().__init__()
        self.name, self.address, _ = _sighting(identity)
        self.heard = time.monotonic()
        self.packets = self.lost = 0
        self._board = ffi.new("struct board *")

    def feed(self, datagrams: list[Datagram]) -> Chunk:
        payloads, arrivals, *_ = zip(*datagrams, strict=True)
        self.heard = arrivals[-1]
        self._begin(self.heard)
        data, sizes, board = b"".join(payloads), list(map(len, payloads)), self._board
        lib.board_decode(self._state, board, data, sizes, arrivals, len(sizes))
        if board.repeated:
            self.skipped[REPEATED] += board.repeated
            board.repeated = 0
        self.lost = max(self.lost, board.lost)  # A published total must never fall.
        chunk = self._take()
        self.packets += sum(map(len, chunk))
        return chunk


class RecentAddresses:
    """The latest few addresses that something came from."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._arrivals: dict[str, float] = {}

    def add(self, address: str, arrival: float) -> None:
        self._arrivals.pop(address, None)
        self._arrivals[address] = arrival
        if len(self._arrivals) > self._most:
            del self._arrivals[next(iter(self._arrivals))]

    def listed(self) -> list[str]:
        recent = time.monotonic() - QUIET_S
        return sorted(address for address, at in list(self._arrivals.items()) if at > recent)


class UdpSource(DatagramSource):
    def __init__(self, spec: Spec, assigned: bool = False) -> None:
        """`assigned`: the user names boards by putting them into rooms, and `admit` knows them."""
        super().__init__(spec)
        self._most_boards = MAX_ASSIGNED if assigned else MAX_BOARDS
        spec.allow("from", "pace")
        host, self._port = spec.address(EXAMPLE)
        self._host = spec.ipv4(host, EXAMPLE)
        self._named = spec.boards_addresses("from", EXAMPLE)
        self._pace_hz = spec.integer("pace", 0, 0, 500)
        if not (self._named or assigned or self._host.is_loopback):
            raise spec.error(
                "these firmwares carry no password, so anybody on the network could send made-up "
                f"CSI; name the boards' addresses, as in {EXAMPLE}, or use --rooms"
            )
        if self._pace_hz and not self._named:
            raise spec.error("pace= needs from=, to know which boards to send to")
        self._boards: dict[Identity, Board] = {}
        self._strangers = RecentAddresses(MAX_STRANGERS)
        self._heartbeats = RecentAddresses(MAX_BOARDS)  # of a known firmware's other datagrams

    def health(self) -> dict[str, Any]:
        return super().health() | {
            "boards": {
                board.name: {"address": board.address, "packets": board.packets, "lost": board.lost}
                for board in list(self._boards.values())
            },
            "named": sorted(self._named),
            "refused": self._strangers.listed(),
            "heartbeats": self._heartbeats.listed(),
        }

    def receive(self) -> None:
        with (
            socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock,
            _pacing(str(self._host), self._named, self._pace_hz),
        ):
            for datagrams in self.datagrams(sock, str(self._host), self._port):
                for identity, its_own in self._by_board(datagrams).items():
                    if self.admit(_sighting(identity), len(its_own)):
                        self._take(identity, its_own)
                self.problem = self._obstacle()

    def _obstacle(self) -> str | None:
        """Why no board is heard, where that is known."""
        recent = time.monotonic() - QUIET_S
        if any(board.heard > recent for board in self._boards.values()):
            return None
        if refused := self._strangers.listed():
            return (
                f"datagrams come only from {', '.join(refused)}, which the source does not name; "
                "if that is your board, reserve its address in the router and name it in from="
            )
        if self._host.is_loopback and not all(IPv4Address(a).is_loopback for a in self._named):
            return f"it listens to this host alone; for boards on the network, write {EXAMPLE}"
        return None

    def _by_board(self, datagrams: list[Datagram]) -> dict[Identity, list[Datagram]]:
        boards, number = defaultdict(list), ffi.new("uint64_t *")
        for datagram in datagrams:
            payload, arrival, address, _ = datagram
            if self._named and address not in self._named:
                self.skipped[REFUSED] += 1
                self._strangers.add(address, arrival)
            elif (firmware := lib.board_recognise(payload, len(payload), number)) in NAMES:
                boards[address, firmware, number[0]].append(datagram)
            elif firmware == lib.BOARD_CHATTER:
                self._heartbeats.add(address, arrival)
            else:
                self.skipped[DAMAGED] += 1
        return boards

    def _take(self, identity: Identity, datagrams: list[Datagram]) -> None:
        board = self._boards.get(identity) or Board(identity)
        lost_before = board.lost
        chunk = board.feed(datagrams)
        if board.skipped:
            self.skipped.update(board.skipped)
            board.skipped.clear()
        if board.packets and self._has_room_for(identity):  # Damage alone makes no board.
            self._boards[identity] = board
            self.lose(LOST, board.lost - lost_before)
            self.deliver(chunk, board.name)
        elif chunk:
            self.skipped[TOO_MANY] += len(datagrams)

    def _has_room_for(self, identity: Identity) -> bool:
        if identity not in self._boards and len(self._boards) >= self._most_boards:
            recent = time.monotonic() - FORGET_S
            self._boards = {key: b for key, b in self._boards.items() if b.heard > recent}
        return identity in self._boards or len(self._boards) < self._most_boards


@contextmanager
def _pacing(host: str, addresses: Collection[str], rate_hz: int) -> Iterator[None]:
    """Meanwhile send each board a steady stream of datagrams, for it to measure."""
    enough = threading.Event()

    def pace() -> None:
        due = time.monotonic()
        while not enough.wait(due - time.monotonic()):
            due = max(due + 1 / rate_hz, time.monotonic())
            for address, sock in socks.items():
                with suppress(OSError):  # A board that is away shows as a silent receiver.
                    sock.sendto(b"\0", socket.MSG_DONTWAIT, (address, PACING_PORT))

    with ExitStack() as parts:
        if rate_hz:
            # A socket each: what waits for an absent board fills its socket's buffer.
            socks = {
                a: parts.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for a in addresses
            }
            for sock in socks.values():
                sock.bind((host, 0))  # A board answers to the address that paces it.
            thread = threading.Thread(target=pace, name="pacing", daemon=True)
            thread.start()
            parts.callback(thread.join)
            parts.callback(enough.set)
        yield
