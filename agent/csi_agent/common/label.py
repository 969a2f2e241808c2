"""What an installer can say about a room."""

import argparse
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypedDict

from csi_agent.common.schema import Name, Within, check
from csi_agent.errors import UserError, quoted

Position = tuple[float, float]

WALKING, STILL = ACTIVITIES = ("walking", "still")
MAX_COUNT = 100
MAX_POSITIONS = 2
MAX_COORDINATE = 10_000

Coordinate = Annotated[float, Within(-MAX_COORDINATE, MAX_COORDINATE)]
Pair = Annotated[list[float], Within(2, 2)]


class LabelMap(TypedDict, total=False):
    """A label as reports carry it."""

    count: int | None
    zone: str | None
    positions: list[Pair]
    activity: str


class LabelFields(TypedDict, total=False):
    """A label as users give it."""

    count: Annotated[int, Within(0, MAX_COUNT)] | None
    zone: Name | None
    positions: Annotated[list[tuple[Coordinate, Coordinate]], Within(0, MAX_POSITIONS)] | None
    activity: Literal["walking", "still"] | None


@dataclass(frozen=True)
class Label:
    """Any mix of a count, a zone and where one or two people stand, and what they do."""

    count: int | None = None
    zone: str | None = None
    positions: tuple[Position, ...] = ()
    activity: str = WALKING  # the empty room keeps the default

    @classmethod
    def from_map(cls, fields: Mapping[str, Any]) -> "Label":
        """The label in a user's LabelFields, checked and in its one form."""
        given = check(dict(fields), LabelFields, "the label")
        # Sorted, since people have no order. Adding 0.0 turns -0.0 into 0.0.
        positions = sorted((x + 0.0, y + 0.0) for x, y in given.get("positions") or ())
        label = cls(given.get("count"), given.get("zone"), tuple(positions))
        if label == cls():
            raise UserError("the label is empty; give a count, a zone or a position")
        if label.count == 0 and label != EMPTY:
            raise UserError(
                "an empty room (count 0) has no zone or position; give one or the other"
            )
        if label.positions and label.count not in (None, len(label.positions)):
            raise UserError(
                f"the count is {label.count}, with {len(label.positions)} position(s); "
                "give one position for each person, or none"
            )
        still = given.get("activity") == STILL and label != EMPTY
        return replace(label, activity=STILL) if still else label

    @property
    def people(self) -> int:
        """How many it takes to act this out."""
        return (len(self.positions) or 1) if self.count is None else self.count

    def to_map(self) -> LabelMap:
        positions = [list(position) for position in self.positions]
        return {
            "count": self.count,
            "zone": self.zone,
            "positions": positions,
            "activity": self.activity,
        }

    def __str__(self) -> str:
        if self == EMPTY:
            return "the empty room"
        count = self.count or len(self.positions)
        words = [people(count)] if count else []
        if self.zone is not None:
            words.append(f'{"in " if words else ""}zone "{self.zone}"')
        if self.positions:
            words.append(f"at {self._places()}")
        if self.activity == STILL:
            words.append("keeping still")
        return " ".join(words)

    def instruction(self) -> str:
        """What the people should do while this label is taught."""
        if self == EMPTY:
            return "Everyone leaves the room, pets too. Shut the door and stay away from it."
        s = "s" if self.people == 1 else ""
        if self.activity == STILL:
            zone = f'in "{self.zone}"' if self.zone else "where people usually sit"
            place = f"at {self._places()}" if self.positions else zone
            task = f"sit{s} {place}, as if reading or working, and stay{s} there"
        elif self.positions:
            task = f"stand{s} at {self._places()}, shifting and turning a little"
        elif self.zone is not None:
            task = f'move{s} about in "{self.zone}" without leaving it'
        else:
            task = f"walk{s} about the whole room without stopping"
        return f"{people(self.people)} {task}. Nobody else is in the room."

    def _places(self) -> str:
        return " and ".join(f"({x:g}, {y:g})" for x, y in self.positions)


EMPTY = Label(count=0)


def people(count: int) -> str:
    return "1 person" if count == 1 else f"{count} people"


def parse_position(text: str) -> Position:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise UserError(f"the position is {quoted(text)}; expected X,Y such as 1.5,2") from None
    return x, y


def add_label_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("label (any mix)")
    group.add_argument("--count", type=int, metavar="N", help="N people are in the room")
    group.add_argument("--zone", metavar="NAME", help="somebody is in this zone")
    group.add_argument(
        "--at",
        action="append",
        metavar="X,Y",
        help="somebody stands here; twice for two people (write --at=-1,2 for a negative X)",
    )
    group.add_argument(
        "--activity",
        type=str.lower,
        choices=ACTIVITIES,
        help="what the people do (default walking)",
    )


def label_from_arguments(args: argparse.Namespace) -> Label | None:
    if args.count is None and args.zone is None and not args.at:
        return None
    positions = [parse_position(text) for text in args.at or ()]
    return Label.from_map(vars(args) | {"positions": positions})
