"""Keeps a session with every board, and has the boards of each group measure each other."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from operator import attrgetter

from csi_agent.common.batch import Chunk
from csi_agent.formats.decoder import DAMAGED
from csi_agent.input.fleet import wire
from csi_agent.input.fleet.board import Board
from csi_agent.input.fleet.keys import Keys
from csi_agent.input.fleet.links import name_of
from csi_agent.input.fleet.status import BoardStatus, diagnose
from csi_agent.input.sources.datagrams import Datagram

log = logging.getLogger(__name__)

MAX_BOARDS = 256
DEFAULT_RATE_HZ = 50
IDENTIFY_S = 10
FORGET_S = 60  # a board that is not ours, once it has stopped answering

LOST = "measurements lost"
# Why a datagram was skipped.
UNASKED = "unasked"
TOO_MANY = "from too many boards"
NAME_TAKEN = "from a second board of one name"


class Fleet:
    """Only `identify` is for other threads.

    A new board is paired once it is put in a group or asked to identify itself.
    """

    def __init__(
        self, keys: Keys, send: Callable[[bytes, str], None], rate_hz: int = DEFAULT_RATE_HZ
    ) -> None:
        self.losses: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self._keys, self._send, self._rate_hz = keys, send, rate_hz
        self._boards = {mac: Board(mac, key) for mac, key in keys.load().items()}
        self._group_of: dict[str, str] = {}  # by the board's name
        self._probed: set[str] = set()

    def boards(self) -> list[BoardStatus]:
        """Every board that is paired, or has answered lately."""
        now, groups = time.monotonic(), self._groups()
        return [self._status(board, groups, now) for board in self._listed()]

    def paired(self) -> list[str]:
        return [board.name for board in self._listed() if board.key]

    def arrange(self, groups: Mapping[str, Collection[str]]) -> None:
        """Name the boards that measure each other. One that is alone measures its router."""
        before, now = self._group_of, time.monotonic()
        self._group_of = {name: group for group, names in groups.items() for name in names}
        for board in self._boards.values():
            if board.name in self._group_of and board.name not in before and board.is_reset(now):
                board.key = board.session = None  # The user vouches for it, so it is paired anew.

    def identify(self, name: str) -> None:
        """Make a board blink, and say so in its log."""
        for board in self._listed():
            if board.name == name and board.address:
                board.identify_until = time.monotonic() + IDENTIFY_S
                self._send(wire.PROBE, board.address)  # Its answer wakes the fleet's thread.

    def tend(self, addresses: Iterable[str]) -> None:
        """Call this each second, with the addresses at which boards may be."""
        now = time.monotonic()
        self._boards = {
            mac: board
            for mac, board in self._boards.items()
            if board.key or now - board.greeted < FORGET_S
        }
        self._probed = {*addresses, *(b.address for b in self._listed() if b.key and b.address)}
        groups = self._groups()
        for board in self._listed():
            if board.address and board.is_reporting(now):
                self._probed.discard(board.address)
                self._order(board, groups, now)
        for address in self._probed:
            self._send(wire.PROBE, address)

    def take(self, datagrams: Iterable[Datagram]) -> Iterator[tuple[str, Chunk]]:
        """Handle what came, and give each link's name and packets."""
        reports, hellos = defaultdict(list), []
        for datagram in datagrams:
            payload, _, address, _ = datagram
            if len(payload) < wire.HELLO.size or not payload.startswith(wire.MAGIC):
                self.skipped[DAMAGED] += 1
                continue
            _, _, kind, mac, _ = wire.HEADER.unpack_from(payload)
            if kind == wire.Type.REPORT and mac in self._boards:
                reports[mac].append(datagram)
            elif kind == wire.Type.HELLO and self._was_asked(mac, address):
                hellos.append((payload, address))
            else:
                self.skipped[UNASKED] += 1
        for mac, its_own in reports.items():
            yield from self._decode(self._boards[mac], its_own)
        for payload, address in hellos:
            self._greet(payload, address)

    def _listed(self) -> list[Board]:
        return sorted(self._boards.values(), key=attrgetter("name"))

    def _was_asked(self, mac: bytes, address: str) -> bool:
        return address in self._probed or (
            mac in self._boards and self._boards[mac].address == address
        )

    def _groups(self) -> dict[str, list[Board]]:
        """For the name of each board that is in a group: all the boards of that group."""
        members = defaultdict(list)
        for board in self._listed():
            members[self._group_of.get(board.name)].append(board)
        return {name: members[group] for name, group in self._group_of.items()}

    def _status(self, board: Board, groups: Mapping[str, list[Board]], now: float) -> BoardStatus:
        state, why = diagnose(board, groups.get(board.name, ()), self._keys, now)
        return BoardStatus(
            name=board.name,
            mac=board.mac.hex(":"),
            address=board.address,
            group=self._group_of.get(board.name),
            state=state,
            why=why,
            packets=board.packets,
            lost=board.lost,
        )

    def _decode(self, board: Board, reports: list[Datagram]) -> Iterator[tuple[str, Chunk]]:
        if lost := board.decode(reports):
            self.losses[LOST] += lost
        links = board.links()
        if board.name in self._group_of:
            yield from links.items()
        self.skipped.update(board.skipped)
        board.skipped.clear()

    def _admit(self, mac: bytes) -> Board | None:
        if mac not in self._boards:
            if len(self._boards) >= MAX_BOARDS:
                self.skipped[TOO_MANY] += 1
            elif any(board.name == name_of(mac) for board in self._listed()):
                self.skipped[NAME_TAKEN] += 1  # It would get into the other's group.
            else:
                self._boards[mac] = Board(mac)
        return self._boards.get(mac)

    def _greet(self, hello: bytes, address: str) -> None:
        _, version, _, mac, _ = wire.HEADER.unpack_from(hello)
        challenge, paired = wire.HELLO.unpack_from(hello)
        board, now = self._admit(mac), time.monotonic()
        if not board or board.is_reporting(now):  # A hello has no tag, so it ends no session.
            return
        board.address, board.greeted = address, now
        board.version, board.says_paired = version, paired
        if version != wire.VERSION:
            return
        if not paired:
            self._pair(board, address, now)
        elif board.key:
            if not (board.session and board.session.challenge == challenge):
                board.session = wire.Session(mac, board.key, challenge)
            board.unanswered += 1
            self._order(board, self._groups(), now)

    def _pair(self, board: Board, address: str, now: float) -> None:
        if not board.key and (board.name in self._group_of or now < board.identify_until):
            board.key, board.offered_to = self._keys.create(board.mac), address
            log.info("pairing with board %s at %s", board.name, address)
        # Anybody can claim to be a board that has lost its key, so a key in use is never sent.
        if board.key and board.offered_to == address:
            self._send(wire.pair(board.mac, board.key), address)

    def _order(self, board: Board, groups: Mapping[str, list[Board]], now: float) -> None:
        assert board.session and board.address
        group = groups.get(board.name, [])
        board.peers = [peer.mac for peer in group if peer is not board]
        rate_hz, identify = self._rate_hz if group else 0, now < board.identify_until
        self._send(board.session.orders(rate_hz, board.peers, identify), board.address)
