"""A home whose rooms follow its registry, and whose registry follows the user's requests."""

import logging
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from csi_agent.common import controls
from csi_agent.common.schema import Name, check
from csi_agent.config import Config
from csi_agent.errors import UserError
from csi_agent.estimating.contract import Method
from csi_agent.input.sources import Source
from csi_agent.report import RefusedPoster
from csi_agent.sensing.pairing import board_of
from csi_agent.serving.daemon.home import Home
from csi_agent.serving.daemon.hub import Hub, operation
from csi_agent.serving.daemon.rooms import Placeholder, Rooms
from csi_agent.serving.home import changes, registry
from csi_agent.serving.home.boards import Boards, narrowed
from csi_agent.serving.home.registry import Capacity, Registry, RoomEntry, is_own
from csi_agent.serving.room import Room

log = logging.getLogger(__name__)

OPENING_S = 10  # that a start or a change waits for sites; one that needs a refit opens later


class _InRoom(TypedDict):
    room: Name


class _Add(TypedDict):
    name: Name
    capacity: Capacity | None


class _Rename(_InRoom):
    name: Name


class _Capacity(_InRoom):
    capacity: Capacity | None


class _Board(TypedDict):
    board: str


class _Assign(_Board, _InRoom):
    pass


class _Replace(TypedDict):
    old: str
    new: str


CHANGES: dict[str, tuple[Callable[..., Registry], Any]] = {
    "add_room": (changes.add_room, _Add),
    "rename_room": (changes.rename_room, _Rename),
    "set_capacity": (changes.set_capacity, _Capacity),
    "remove_room": (changes.remove_room, _InRoom),
    "assign_board": (changes.assign_board, _Assign),
    "replace_board": (changes.replace_board, _Replace),
    "remove_board": (changes.remove_board, _Board),
}
BOARD_KEYS = ("board", "old", "new")


class ManagedHome(Home):
    """The caller owns the folder, and has read `found` from it."""

    is_managed = True

    def __init__(
        self, config: Config, sources: Sequence[Source], method: Method, found: Registry
    ) -> None:
        super().__init__(config, sources)
        assert config.rooms
        self._boards = Boards(self.dropped)
        self.off_broker: tuple[RoomEntry, ...] = ()  # leftovers that MQTT has cleared away
        self._erasing: dict[str, list[Future]] = {}  # by the id of a removed room
        self._folder = config.rooms
        self._registry = found
        self._method = method
        self._simulated = any(source.simulated for source in sources)
        self._rooms = Rooms(method, self._hold_place)
        for source in sources:
            source.admit = self._boards.admit

    @property
    def registry(self) -> Registry:
        return self._registry

    @property
    def sink(self) -> Boards:
        return self._boards

    def hub_of(self, receiver: str) -> Hub | None:
        rooms = {board.heard_as: board.room for board in self._registry.boards}
        return self.hubs.get(rooms.get(board_of(receiver), ""))

    def site_of(self, room_id: str) -> Path:
        return registry.site_of(self._folder, room_id)

    async def start(self) -> None:
        self._apply()
        await self._rooms.opened(OPENING_S)

    def close(self) -> None:
        self._rooms.shut_down()

    async def request(self, request: Any) -> Any:
        if (op := operation(request)) == "find_board":
            return self._seek(check(request.get("address"), Name, "the address"))
        if op not in CHANGES:
            return await super().request(request)
        change, kind = CHANGES[op]
        fields = check({k: v for k, v in request.items() if k != "op"}, kind, op, "refuse")
        for key in fields.keys() & BOARD_KEYS:
            fields[key] = self._boards.named(self._registry, fields[key])
        self._commit(change(self._registry, **fields))
        await self._rooms.opened(OPENING_S)
        return {}

    def _list_boards(self) -> list[dict[str, Any]]:
        return self._boards.listing(self._registry)

    def _seek(self, address: str) -> dict:
        if not self._fleets:
            raise UserError("only our own boards can be looked for; add `boards` to the sources")
        self._fleets[0].seek(address)
        return {}

    def _commit(self, changed: Registry) -> None:
        registry.write(self._folder, changed)
        self._registry = changed
        self._apply()

    def _apply(self) -> None:
        """Make the running rooms those of the registry."""
        home = self._registry
        self.history.names = home.names
        for key in self.hubs.keys() - home.names.keys():
            self._rooms.close(key)
            self.hubs.pop(key).close()
        for room in home.rooms:
            if room.id not in self.hubs:
                self.add(room.id, Placeholder(self._method, self._simulated))
            hub = self.hubs[room.id]
            hub.name, hub.device, hub.capacity = room.name, room.device, room.capacity
            if isinstance(hub.room, Room):
                hub.room.admit(home.members(room.id))
        self._boards.route(home.boards, {key: hub.inbox for key, hub in self.hubs.items()})
        for fleet in self._fleets:
            fleet.rooms = {key: [b.heard_as for b in home.own_boards_in(key)] for key in home.names}
            fleet.last_addresses = [
                b.address for b in home.boards if b.address and is_own(b.identity)
            ]
        self._open_rooms()
        for key in {room.id for room in home.leftovers} - home.names.keys() - self._erasing.keys():
            erase_site = partial(shutil.rmtree, self.site_of(key), ignore_errors=True)
            self._erasing[key] = [self.history.erase(key), self._rooms.later(erase_site)]
        self.changes.publish(None)

    def _drop_leftovers(self) -> None:
        """Only once nothing is left of them, so that after a kill the next start goes on."""
        leftovers = self._registry.leftovers
        on_broker = self.config.mqtt.url and self.off_broker != leftovers
        jobs = [job for own in self._erasing.values() for job in own]
        if leftovers and not on_broker and all(j.done() and not j.exception() for j in jobs):
            with suppress(UserError):  # The next second tries again.
                self._commit(replace(self._registry, leftovers=()))
                self._erasing.clear()

    def _source_health(self, key: str) -> list[dict[str, Any]]:
        return narrowed(super()._source_health(key), self._registry.boards_in(key))

    def _refused_in(self, key: str) -> list[RefusedPoster]:
        hub = self.hubs[key]
        return [each for each in self.refused() if self.hub_of(each["receiver"] or "") is hub]

    def _open_rooms(self) -> None:
        for key, hub in self.hubs.items():
            if key not in self._rooms:
                self._rooms.open(key, self.site_of(key), hub.name, partial(self._occupy, key))

    def _occupy(self, key: str, room: Room) -> None:
        room.simulated = self._simulated
        room.configure(controls.given(self.config))
        room.admit(self._registry.members(key))
        self.hubs[key].take(room)

    def _hold_place(self, key: str, problem: str | None) -> None:
        self.hubs[key].take(Placeholder(self._method, self._simulated, problem))

    def _sense(self, key: str) -> None:
        self._rooms.isolated(key, self.hubs[key].sense)

    def _tick(self) -> None:
        self._rooms.forget_failures()
        self._open_rooms()
        self._drop_leftovers()
        self._boards.forget_silent()
        for board, seen in list(self._boards.moves(self._registry)):
            try:
                self._commit(changes.follow_board(self._registry, board, seen))
            except UserError as error:
                log.warning("the board %s cannot be followed: %s", board.name, error)
            else:
                log.info("the board %s is now at %s", board.name, seen.address)
                if seen.name != board.heard_as:
                    self._boards.forget(board.heard_as)
