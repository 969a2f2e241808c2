"""Keeps a session with every board, and has the boards of each group measure each other."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from csi_agent.common.batch import Chunk
from csi_agent.errors import UserError
from csi_agent.formats.decoder import DAMAGED
from csi_agent.input.fleet import wire
from csi_agent.input.fleet.board import Board, name_of
from csi_agent.input.fleet.keys import Keys
from csi_agent.input.fleet.status import BoardStatus, diagnose
from csi_agent.input.sources.datagrams import Datagram

log = logging.getLogger(__name__)

MAX_BOARDS = 256
MAX_GROUP = wire.MAX_PEERS + 1
DEFAULT_RATE_HZ = 50
IDENTIFY_S = 10
FORGET_S = 60  # a board that is not ours, once it has stopped answering

LOST = "measurements lost"
# Why a datagram was skipped.
UNASKED = "unasked"
TOO_MANY = "from too many boards"
NAME_TAKEN = "from a second board of one name"


class Group(NamedTuple):
    members: frozenset[str]
    rate_hz: int


class Fleet:
    """One thread calls `take` and `tend`. Any may call `boards`, `set_group` and `identify`.

    A new board is paired once it is put in a group or asked to identify itself.
    """

    def __init__(self, keys: Keys, send: Callable[[bytes, str], None]) -> None:
        self.losses: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self._keys, self._send = keys, send
        self._boards = {mac: Board(mac, key) for mac, key in keys.load().items()}
        self._groups: dict[str, Group] = {}
        self._probed: set[str] = set()

    def boards(self) -> list[BoardStatus]:
        """Every board that is paired, or has answered lately."""
        now = time.monotonic()
        return [self._status(board, now) for board in self._listed()]

    def paired(self) -> list[str]:
        return [board.name for board in self._listed() if board.key]

    def set_group(
        self, group: str, members: Collection[str], rate_hz: int = DEFAULT_RATE_HZ
    ) -> None:
        """Name boards, of no other group, to measure each other. A lone one measures its router."""
        if len(members) > MAX_GROUP:
            raise UserError(f"{len(members)} boards are too many for a room; at most {MAX_GROUP}")
        groups = self._groups | {group: Group(frozenset(members), rate_hz)}
        self._groups = {name: each for name, each in groups.items() if each.members}

    def identify(self, name: str) -> None:
        """Make a board blink, and say so in its log."""
        boards = {board.name: board for board in self._listed()}
        if name not in boards:
            raise UserError(f"no board is called {name!r}; found {', '.join(boards) or 'none'}")
        boards[name].identify_until = time.monotonic() + IDENTIFY_S

    def tend(self, addresses: Iterable[str]) -> None:
        """Call this each second, with the addresses at which boards may be."""
        now = time.monotonic()
        self._boards = {
            mac: board
            for mac, board in self._boards.items()
            if board.key or now - board.greeted < FORGET_S
        }
        self._probed = {*addresses, *(b.address for b in self._listed() if b.key and b.address)}
        for board in self._listed():
            if board.address and board.is_reporting(now):
                self._probed.discard(board.address)
                self._order(board, now)
        for address in self._probed:
            self._send(wire.PROBE, address)

    def take(self, datagrams: Iterable[Datagram]) -> Iterator[tuple[str, str, Chunk]]:
        """Handle what came, and give each link's group, name and packets."""
        reports, hellos = defaultdict(list), []
        for datagram in datagrams:
            payload, _, address, _ = datagram
            if len(payload) < wire.HELLO.size or not payload.startswith(wire.MAGIC):
                self.skipped[DAMAGED] += 1
                continue
            _, _, kind, mac, _ = wire.HEADER.unpack_from(payload)
            if kind == wire.Type.REPORT and mac in self._boards:
                reports[mac].append(datagram)
            elif kind == wire.Type.HELLO and address in self._probed:
                hellos.append((payload, address))
            else:
                self.skipped[UNASKED] += 1
        for mac, its_own in reports.items():
            yield from self._decode(self._boards[mac], its_own)
        for payload, address in hellos:
            self._greet(payload, address)

    def _listed(self) -> list[Board]:
        return sorted(self._boards.values(), key=attrgetter("name"))

    def _group_of(self, board: Board) -> tuple[str, Group] | tuple[None, None]:
        groups = self._groups.items()
        return next((each for each in groups if board.name in each[1].members), (None, None))

    def _members(self, group: Group) -> list[Board]:
        return [board for board in self._listed() if board.name in group.members]

    def _status(self, board: Board, now: float) -> BoardStatus:
        name, group = self._group_of(board)
        members = self._members(group) if group else None
        state, why = diagnose(board, members, self._keys.file(board.mac), now)
        return BoardStatus(
            name=board.name,
            mac=board.mac.hex(":"),
            address=board.address,
            group=name,
            state=state,
            why=why,
        )

    def _decode(self, board: Board, reports: list[Datagram]) -> Iterator[tuple[str, str, Chunk]]:
        if lost := board.decode(reports):
            self.losses[LOST] += lost
        group, _ = self._group_of(board)
        for link, chunk in board.links():
            if group is not None:
                yield group, link, chunk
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
            self._order(board, now)

    def _pair(self, board: Board, address: str, now: float) -> None:
        if not board.key and (self._group_of(board)[1] or now < board.identify_until):
            board.key, board.offered_to = self._keys.create(board.mac), address
            log.info("pairing with board %s at %s", board.name, address)
        # Anybody can claim to be a board that has lost its key, so a key in use is never sent.
        if board.key and board.offered_to == address:
            self._send(wire.pair(board.mac, board.key), address)

    def _order(self, board: Board, now: float) -> None:
        assert board.session and board.address
        _, group = self._group_of(board)
        members = self._members(group) if group else []
        board.peers = [peer.mac for peer in members if peer is not board]
        rate_hz, identify = group.rate_hz if group else 0, now < board.identify_until
        self._send(board.session.orders(rate_hz, board.peers, identify), board.address)
