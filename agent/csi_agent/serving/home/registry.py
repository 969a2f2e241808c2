"""Which rooms and boards a home has, as values and as the file in its folder.

Sites and history go by a room's id, so each change is one swap of this file and no more.
"""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypedDict

from csi_agent.common.schema import Mismatch, Name, Within, check
from csi_agent.config import MAX_CAPACITY
from csi_agent.errors import NoSuchRoom, UserError, quoted
from csi_agent.input.fleet.links import IDENTITY, ROUTER, link_name
from csi_agent.teaching.site.folder import create, opened

FORMAT = 1
FILE, SITES = "rooms.json", "sites"
MAX_NAMED = 12  # in one message


def new_id() -> str:
    return os.urandom(6).hex()


def _hexadecimal(text: str) -> str:
    if text.strip("0123456789abcdef"):  # It names a folder.
        raise Mismatch(text, "hexadecimal digits")
    return text


Id = Annotated[str, Within(12, 12), _hexadecimal]
Capacity = Annotated[int, Within(1, MAX_CAPACITY)]


class RoomEntry(NamedTuple):
    id: Id
    name: Name
    device: Name  # Home Assistant's ids derive from it. A room that ran alone keeps its old name.
    capacity: Capacity | None = None


class BoardEntry(NamedTuple):
    name: str
    room: Id
    receiver: str  # its name in the room's site
    heard_as: str  # its source's name for it, which may hold its address
    address: str | None = None
    identity: str | None = None  # what its firmware calls it, wherever it is


def is_own(identity: str | None) -> bool:
    """Whether such a board runs our firmware, and so measures the others that do."""
    return (identity or "").startswith(IDENTITY)


class _Fields(TypedDict):
    id: Id
    rooms: list[dict]
    boards: list[dict]
    leftovers: list[dict]


@dataclass(frozen=True)
class Registry:
    id: str = field(default_factory=new_id)
    rooms: tuple[RoomEntry, ...] = ()
    boards: tuple[BoardEntry, ...] = ()
    leftovers: tuple[RoomEntry, ...] = ()  # renamed or removed, and not yet cleared away

    @property
    def names(self) -> dict[str, str]:
        return {room.id: room.name for room in self.rooms}

    def room(self, name: str) -> RoomEntry:
        wanted = choose(name, self.names)
        return next(room for room in self.rooms if room.id == wanted)

    def boards_in(self, room_id: str) -> list[BoardEntry]:
        return [board for board in self.boards if board.room == room_id]

    def own_boards_in(self, room_id: str) -> list[BoardEntry]:
        return [board for board in self.boards_in(room_id) if is_own(board.identity)]

    def members(self, room_id: str) -> dict[str, str]:
        """A room's receivers, each with its name in the site. Our own boards give their links."""
        own = self.own_boards_in(room_id)
        members = {b.name: b.receiver for b in self.boards_in(room_id) if b not in own}
        for board, peer in permutations(own, 2):
            members[link_name(board.name, peer.heard_as)] = link_name(board.receiver, peer.receiver)
        if len(own) == 1:
            members[link_name(own[0].name, ROUTER)] = link_name(own[0].receiver, ROUTER)
        return members

    def to_json(self) -> bytes:
        lists = {key: [each._asdict() for each in getattr(self, key)] for key in _KINDS}
        return json.dumps({"format": FORMAT, "id": self.id, **lists}, indent=1).encode()

    @classmethod
    def from_json(cls, content: bytes) -> "Registry":
        try:
            given = check(json.loads(content), dict, "it")
        except (ValueError, RecursionError):
            raise UserError("it is not JSON") from None
        if (version := check(given.get("format"), int, "`format`")) != FORMAT:
            raise UserError(f"it has format {version}, and this csi-agent reads {FORMAT}")
        fields = check(given, _Fields, "it")
        lists: Any = {
            key: tuple(_entry(kind, each) for each in fields[key]) for key, kind in _KINDS.items()
        }
        registry = cls(fields["id"], **lists)
        if len(set(registry.names.values())) < len(registry.rooms):
            raise UserError("two of its rooms share an id or a name")
        if not all(board.room in registry.names for board in registry.boards):
            raise UserError("one of its boards is in a room that it does not list")
        return registry


_KINDS = {"rooms": RoomEntry, "boards": BoardEntry, "leftovers": RoomEntry}


def _entry(kind: Any, given: dict[str, Any]) -> Any:
    hints = kind.__annotations__.items()
    return kind(*(check(given.get(key), hint, f"`{key}`") for key, hint in hints))


def choose(wanted: Any, names: dict[str, str]) -> str:
    """The id of the room with that name or id. None stands for the only room."""
    if wanted is None and len(names) == 1:
        return next(iter(names))
    if not names:
        raise NoSuchRoom("there are no rooms yet; add one with `csi-agent rooms add NAME`")
    if wanted is not None:
        wanted = check(wanted, Name, "the room")
        ids = {key: key for key in names} | {name: key for key, name in names.items()}
        if wanted in ids:
            return ids[wanted]
    known = ", ".join(sorted(names.values())[:MAX_NAMED]) + " and more" * (len(names) > MAX_NAMED)
    if wanted is None:
        raise UserError(f"there are several rooms; name one with --room: {known}")
    raise NoSuchRoom(f"there is no room {quoted(wanted, 80)}; expected one of: {known}")


def site_of(folder: Path, room_id: str) -> Path:
    return folder / SITES / room_id


def read(folder: Path) -> Registry:
    try:
        return Registry.from_json((folder / FILE).read_bytes())
    except (UserError, OSError) as error:
        raise UserError(
            f"cannot use {folder / FILE}: {getattr(error, 'strerror', error)}. It was left as it "
            "is. Upgrade csi-agent if it is newer, or restore a backup into another folder"
        ) from None


def write(folder: Path, registry: Registry) -> None:
    try:
        with opened(folder) as files:
            files.replace(FILE, registry.to_json())
    except OSError as error:
        raise UserError(f"cannot write {folder / FILE}: {error.strerror}") from None


@contextmanager
def owning(folder: Path) -> Iterator[Registry]:
    """No other process can change the folder meanwhile. A new one becomes a home with no rooms."""
    create(folder)
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"a running csi-agent uses {folder}; stop it first") from None
        if not ((folder / FILE).exists() or (folder / SITES).exists()):
            write(folder, Registry())
        registry = read(folder)
        create(folder / SITES)
        yield registry
    finally:
        os.close(descriptor)
