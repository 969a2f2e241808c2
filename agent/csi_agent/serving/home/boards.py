"""Lists the boards that are heard, and hands the CSI of assigned ones to their rooms."""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from csi_agent.common.batch import Chunk
from csi_agent.errors import UserError, quoted
from csi_agent.input.fleet.links import ends_of
from csi_agent.input.sources.base import Sighting
from csi_agent.sensing.pairing import board_of
from csi_agent.serving.daemon.inbox import Inbox
from csi_agent.serving.home.registry import BoardEntry, Registry, is_own

MAX_FOUND = 128
RATE_S = 2  # over which a rate is measured
MOVED_S = 3  # of silence at the old address, before a board is taken to have moved
FORGET_S = 30  # after which a silent board that is in no room leaves the list


@dataclass
class Heard:
    sighting: Sighting
    first: float  # monotonic seconds
    last: float
    counted_from: float
    packets: int = 0
    rate_hz: float = 0

    def add(self, packets: int, now: float) -> None:
        self.packets, self.last = self.packets + packets, now
        if now - self.counted_from >= RATE_S:
            self.rate_hz = self.packets / (now - self.counted_from)
            self.packets, self.counted_from = 0, now

    def rate(self, now: float) -> float:
        if now - self.last > RATE_S:
            return 0
        return round(self.rate_hz or self.packets / max(self.last - self.first, 0.2), 1)


class Boards:
    """`admit` and `put` are for the sources' threads. Boards go by their source's name for them."""

    def __init__(self, dropped: Counter[str]) -> None:
        self._dropped = dropped
        self._routes: dict[str, tuple[str, Inbox]] = {}  # the board's own name, and its room's
        self._heard: dict[str, Heard] = {}
        self._lock = threading.Lock()

    def route(self, boards: Sequence[BoardEntry], inboxes: Mapping[str, Inbox]) -> None:
        self._routes = {board.heard_as: (board.name, inboxes[board.room]) for board in boards}

    def admit(self, sighting: Sighting, datagrams: int) -> bool:
        """Whether to take CSI from a board. Those of one that is in no room are only counted."""
        is_assigned = sighting.name in self._routes
        self._count(sighting, 0 if is_assigned else datagrams)
        return is_assigned

    def put(self, receiver: str, chunk: Chunk, patient: bool = False) -> bool:
        heard_as = ends_of(board_of(receiver))[0]
        known = self._heard.get(heard_as)
        self._count(known.sighting if known else Sighting(heard_as), sum(map(len, chunk)))
        if not (route := self._routes.get(heard_as)):
            return False
        name, inbox = route
        return inbox.put(name + receiver.removeprefix(heard_as), chunk, patient)

    def close(self) -> None:
        for _, inbox in self._routes.values():
            inbox.close()

    def forget_silent(self) -> None:
        recent = time.monotonic() - FORGET_S
        with self._lock:
            heard = self._heard.items()
            self._heard = {name: h for name, h in heard if h.last > recent or name in self._routes}

    def listing(self, home: Registry) -> list[dict[str, Any]]:
        now, names, heard = time.monotonic(), home.names, self._heard.copy()

        def row(board: BoardEntry | Sighting, room: str | None, own: Heard | None) -> dict:
            about = {"name": board.name, "address": board.address, "room": room}
            return about | {"rate_hz": own.rate(now) if own else 0}

        rows = [row(board, names[board.room], heard.get(board.heard_as)) for board in home.boards]
        return rows + [row(each.sighting, None, each) for each in self._found()]

    def named(self, home: Registry, text: str) -> BoardEntry | Sighting:
        """By its name, or by its address."""
        every: list[BoardEntry | Sighting] = [*home.boards, *(h.sighting for h in self._found())]
        meant = [b for b in every if b.name == text] or [b for b in every if b.address == text]
        if len(meant) != 1:
            found = "more than one board is" if meant else "no board is known as"
            raise UserError(f"{found} {quoted(text, 80)}; `csi-agent boards` lists their names")
        return meant[0]

    def moves(self, home: Registry) -> Iterator[tuple[BoardEntry, Sighting]]:
        """Assigned boards that are heard otherwise than the registry has it."""
        now, found = time.monotonic(), self._found()
        identities = Counter(board.identity for board in home.boards)
        for board in home.boards:
            own = self._heard.get(board.heard_as)
            if own and own.sighting != (board.heard_as, board.address, board.identity):
                yield board, own.sighting
            elif board.identity and identities[board.identity] == 1:
                # One that was heard beside it is another board with the same number.
                since = own.last - 1 if own else 0
                new = [
                    each
                    for each in found
                    if each.sighting.identity == board.identity
                    and since < each.first
                    and now - each.last < RATE_S
                ]
                if len(new) == 1 and now - max(since + 1, new[0].first) > MOVED_S:
                    yield board, new[0].sighting

    def forget(self, heard_as: str) -> None:
        with self._lock:
            self._heard.pop(heard_as, None)

    def _found(self) -> list[Heard]:
        return [h for name, h in sorted(self._heard.copy().items()) if name not in self._routes]

    def _count(self, sighting: Sighting, packets: int) -> None:
        now, name = time.monotonic(), sighting.name
        with self._lock:
            if heard := self._heard.get(name):
                heard.sighting = sighting
                heard.add(packets, now)
            elif name in self._routes or len(self._heard.keys() - self._routes) < MAX_FOUND:
                self._heard[name] = Heard(sighting, now, now, now)
            else:
                self._dropped["unlisted_boards_packets"] += packets


def narrowed(sources: list[dict[str, Any]], boards: Sequence[BoardEntry]) -> list[dict[str, Any]]:
    """The sources' health as one room sees it: with the packets and losses of its own boards."""
    own = [board for board in boards if is_own(board.identity)]
    others = [board for board in boards if board not in own]
    return [
        _of_fleet(health, own) if "fleet" in health else _of_port(health, others)
        for health in sources
        if not boards or (own if "fleet" in health else others)
    ]


def _of_fleet(health: dict[str, Any], boards: Sequence[BoardEntry]) -> dict[str, Any]:
    names = {board.heard_as for board in boards}
    own = [status for status in health["fleet"] if status["name"] in names]
    return health | {"fleet": own} | _totals(own, health["losses"])


def _of_port(health: dict[str, Any], boards: Sequence[BoardEntry]) -> dict[str, Any]:
    if "boards" not in health:
        return health
    heard = health["boards"]
    own = {board.name: heard[board.heard_as] for board in boards if board.heard_as in heard}
    addresses = {board.address for board in boards if board.address}
    addresses &= set(health["named"] or addresses)  # The others come through another source.
    return health | {
        "boards": own,
        "named": sorted(addresses),
        "heartbeats": [each for each in health["heartbeats"] if each in addresses],
        **_totals(own.values(), health["losses"]),
    }


def _totals(boards: Collection[Mapping[str, int]], reasons: Iterable[str]) -> dict[str, Any]:
    """Either source has one reason for losses."""
    packets, lost = (sum(each[key] for each in boards) for key in ("packets", "lost"))
    return {"packets": packets, "losses": dict.fromkeys(reasons, lost) if lost else {}}
