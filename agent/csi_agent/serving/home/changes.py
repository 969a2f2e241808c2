"""Changes to a home. Each gives a new registry, or refuses and says why."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TypeVar

from csi_agent.errors import UserError, quoted
from csi_agent.input.fleet.links import MAX_GROUP
from csi_agent.input.sources.base import MAX_ASSIGNED, Sighting
from csi_agent.sensing.timeline import MAX_RECEIVERS
from csi_agent.serving.home.registry import BoardEntry, Registry, RoomEntry, is_own, new_id

MAX_ROOMS = MAX_LEFTOVERS = 256

Entry = TypeVar("Entry")


def add_room(home: Registry, name: str, capacity: int | None = None) -> Registry:
    key = new_id()
    return with_room(home, RoomEntry(key, name, key, capacity))


def with_room(home: Registry, room: RoomEntry, boards: Collection[BoardEntry] = ()) -> Registry:
    if len(home.rooms) >= MAX_ROOMS:
        raise UserError(f"a daemon takes {MAX_ROOMS} rooms at most; run another for the rest")
    _refuse_if_taken(room.name, home.rooms)
    taken = {name for board in home.boards for name in (board.name, board.heard_as)}
    # Every daemon numbers its own radios from 1. This one waits, with its lessons, to be replaced.
    boards = [_renamed(b, room) if _is_position(b) and b.name in taken else b for b in boards]
    for board in boards:
        if taken & {board.name, board.heard_as}:
            raise UserError(f"the board {board.name} is in another room already; remove it there")
    return replace(home, rooms=(*home.rooms, room), boards=(*home.boards, *boards))


def rename_room(home: Registry, room: str, name: str) -> Registry:
    old = home.room(room)
    _refuse_if_taken(name, (each for each in home.rooms if each != old))
    return _leaving(old, replace(home, rooms=_swapped(home.rooms, old, old._replace(name=name))))


def set_capacity(home: Registry, room: str, capacity: int | None = None) -> Registry:
    old = home.room(room)
    return replace(home, rooms=_swapped(home.rooms, old, old._replace(capacity=capacity)))


def remove_room(home: Registry, room: str) -> Registry:
    old = home.room(room)
    boards = tuple(board for board in home.boards if board.room != old.id)
    return _leaving(old, replace(home, rooms=_swapped(home.rooms, old), boards=boards))


def assign_board(home: Registry, board: BoardEntry | Sighting, room: str) -> Registry:
    room_id = home.room(room).id
    if isinstance(board, BoardEntry) and board.room == room_id:
        return home
    receiver = _unused(board.name, [each.receiver for each in home.boards_in(room_id)])
    home = _placed(home, board, room_id, receiver)
    if len(home.own_boards_in(room_id)) > MAX_GROUP:
        raise UserError(
            f"at most {MAX_GROUP} boards of a room measure each other; remove one first"
        )
    if len(home.members(room_id)) > MAX_RECEIVERS or len(home.boards) > MAX_ASSIGNED:
        raise UserError(
            f"a room takes {MAX_RECEIVERS} receivers, and a daemon {MAX_ASSIGNED} boards; "
            "remove some first"
        )
    return home


def replace_board(
    home: Registry, old: BoardEntry | Sighting, new: BoardEntry | Sighting
) -> Registry:
    if old == new:
        raise UserError(f"{old.name} cannot replace itself; name the new board second")
    old = _assigned(old)
    if is_own(old.identity) != is_own(new.identity):
        raise UserError(
            f"{new.name} has other firmware than {old.name} and measures other links, so the "
            "lessons would not fit; remove the old board, and assign the new one"
        )
    return _placed(remove_board(home, old), new, old.room, old.receiver)


def remove_board(home: Registry, board: BoardEntry | Sighting) -> Registry:
    return replace(home, boards=_swapped(home.boards, _assigned(board)))


def follow_board(home: Registry, board: BoardEntry, seen: Sighting) -> Registry:
    """It keeps its name and its place, and is now heard so."""
    moved = board._replace(heard_as=seen.name, address=seen.address, identity=seen.identity)
    return replace(home, boards=_swapped(home.boards, board, moved))


def _placed(home: Registry, board: BoardEntry | Sighting, room_id: str, receiver: str) -> Registry:
    if isinstance(board, BoardEntry):
        moved = board._replace(room=room_id, receiver=receiver)
        return replace(home, boards=_swapped(home.boards, board, moved))
    name = _unused(board.name, [each.name for each in home.boards])
    new = BoardEntry(name, room_id, receiver, board.name, board.address, board.identity)
    return replace(home, boards=(*home.boards, new))


def _is_position(board: BoardEntry) -> bool:
    return board.name.isdigit() and not board.identity


def _renamed(board: BoardEntry, room: RoomEntry) -> BoardEntry:
    name = f"{room.name}-{board.name}".replace("/", "-")
    return board._replace(name=name, heard_as=name)


def _assigned(board: BoardEntry | Sighting) -> BoardEntry:
    if not isinstance(board, BoardEntry):
        raise UserError(f"the board {board.name} is in no room; `csi-agent boards` lists them all")
    return board


def _refuse_if_taken(name: str, rooms: Iterable[RoomEntry]) -> None:
    for room in rooms:
        if room.name.casefold() == name.casefold():
            raise UserError(f"there is a room {quoted(room.name, 80)} already; choose another name")


def _leaving(old: RoomEntry, home: Registry) -> Registry:
    return replace(home, leftovers=(*home.leftovers, old)[-MAX_LEFTOVERS:])


def _swapped(entries: Iterable[Entry], old: Entry, *new: Entry) -> tuple[Entry, ...]:
    return tuple(kept for each in entries for kept in (new if each == old else [each]))


def _unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "+"
    return name
