"""`boards[:HOST]`: boards that run our firmware. Each link is a named receiver."""

import re
import socket
import time
from collections import deque
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from csi_agent.errors import UserError
from csi_agent.input.fleet import wire
from csi_agent.input.fleet.fleet import DEFAULT_RATE_HZ, TOO_MANY, Fleet
from csi_agent.input.fleet.keys import Keys
from csi_agent.input.fleet.links import MAX_GROUP, identity_of
from csi_agent.input.fleet.status import BoardStatus
from csi_agent.input.sources.base import Sighting
from csi_agent.input.sources.datagrams import DatagramSource
from csi_agent.input.sources.spec import Spec

GROUP = "room"
PAIRING_S = 600  # after the start. Later, a stranger's board on the network is not let in.
TEND_S = 1.0
MAX_SOUGHT = 16  # addresses that users have named while it runs
EXAMPLE = "boards,at=192.168.1.51+192.168.1.52"
NOT_PAIRING = (
    f"it is new, and a room takes new boards, up to {MAX_GROUP}, only in the first "
    f"{PAIRING_S // 60} minutes of `csi-agent run`; restart csi-agent"
)


class BoardsSource(DatagramSource):
    def __init__(self, spec: Spec, keys: Path, pairing: bool = True) -> None:
        super().__init__(spec)
        spec.allow("at", "only", "rate")
        self._host = str(spec.ipv4(spec.argument or "0.0.0.0", EXAMPLE))
        self._given = spec.boards_addresses("at", EXAMPLE)
        self._only = _names(spec)
        self._rate_hz = spec.integer("rate", DEFAULT_RATE_HZ, 10, 100)
        self._keys, self._pairing = Keys(keys), pairing
        self._pairing_until = time.monotonic() + PAIRING_S
        # A home sets these. Without one, every paired board is in the one room.
        self.rooms: Mapping[str, Collection[str]] | None = None
        self.last_addresses: Collection[str] = ()
        self._sought: deque[str] = deque(maxlen=MAX_SOUGHT)
        self._fleet: Fleet | None = None  # once it has started
        self._boards: list[BoardStatus] = []

    def health(self) -> dict[str, Any]:
        return super().health() | {"fleet": self._boards}

    def blink(self, name: str) -> None:
        if self._fleet:
            self._fleet.identify(name)

    def seek(self, address: str) -> None:
        """Look there too, for a board that mDNS does not find."""
        spec = Spec(self.spec, "boards", "", {"at": address})
        self._sought.extend(spec.boards_addresses("at", "one such as 192.168.1.51"))

    def receive(self) -> None:
        with ExitStack() as parts:
            sock = parts.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))

            def send(datagram: bytes, address: str) -> None:
                with suppress(OSError):  # A board that cannot be reached shows as away.
                    sock.sendto(datagram, socket.MSG_DONTWAIT, (address, wire.PORT))

            fleet = self._fleet = Fleet(self._keys, send, self._rate_hz)
            fleet.losses, fleet.skipped = self.losses, self.skipped
            addresses = self._given.copy if self._given else self._discover(parts)
            tend_at = 0.0
            for datagrams in self.datagrams(sock, self._host, 0):
                links = list(fleet.take(datagrams))
                if time.monotonic() >= tend_at:
                    tend_at = time.monotonic() + TEND_S
                    rooms = {GROUP: self._members(fleet)} if self.rooms is None else self.rooms
                    fleet.arrange(rooms)
                    fleet.tend([*addresses(), *self.last_addresses, *self._sought.copy()])
                self._list(fleet)  # A home must know a board before its CSI comes.
                for name, chunk in links:
                    self.deliver(chunk, name)

    def _discover(self, parts: ExitStack) -> Callable[[], list[str]]:
        try:
            from csi_agent.input.fleet.discovery import Discovery  # It takes 4 MB of memory.
        except ModuleNotFoundError as error:
            raise UserError(
                f"finding boards needs {error.name}; in csi-agent's folder run: "
                f"pip install '.[network]', or give their addresses, as in {EXAMPLE}"
            ) from None
        discovery = parts.enter_context(closing(Discovery(self._host)))

        def addresses() -> list[str]:
            if discovery.dropped:
                self.skipped[TOO_MANY] += discovery.dropped
                discovery.dropped = 0
            return discovery.addresses()

        addresses()
        return addresses

    def _members(self, fleet: Fleet) -> list[str]:
        """Boards that are away stay members, so that the others' links keep their names."""
        names = fleet.paired()
        if self._pairing and time.monotonic() < self._pairing_until:
            names += [board["name"] for board in fleet.boards() if board["state"] == "unpaired"]
        return [name for name in names if self._wants(name)][:MAX_GROUP]

    def _wants(self, name: str) -> bool:
        return not self._only or name in self._only

    def _list(self, fleet: Fleet) -> None:
        boards = [board for board in fleet.boards() if self._wants(board["name"])]
        for board in boards:
            if board["state"] != "away":
                self.admit(Sighting(board["name"], board["address"], identity_of(board["mac"])), 0)
            if self.rooms is None and board["state"] == "unpaired" and not board["group"]:
                board["why"] = NOT_PAIRING
        self._boards = boards
        self.problem = _obstacle(boards) if self.rooms is None else None


def _obstacle(boards: list[BoardStatus]) -> str | None:
    """Why no board measures."""
    if not boards:
        return (
            "no board has answered; check that they are on this network. Where multicast does "
            f"not pass, give their addresses, as in {EXAMPLE}"
        )
    if any(board["state"] == "measuring" for board in boards):
        return None
    return ". ".join(f"board {board['name']}: {board['why']}" for board in boards[:MAX_GROUP])


def _names(spec: Spec) -> list[str]:
    names = [word.lower().removeprefix("csi-") for word in spec.words("only")]
    if len(names) > MAX_GROUP or not all(re.fullmatch("[0-9a-f]{6}", name) for name in names):
        raise spec.error(
            f"only is {spec.options['only']!r}; expected up to {MAX_GROUP} boards' names, "
            "as in only=a1b2c3+d4e5f6"
        )
    return names
