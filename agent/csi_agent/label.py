"""What an installer can say about a room."""

import argparse
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from csi_agent.errors import UserError, quoted

Position = tuple[float, float]

WALKING, STILL = ACTIVITIES = ("walking", "still")
MAX_COUNT = 100
LABEL_KEYS = ("count", "zone", "positions", "activity")
MAX_POSITIONS = 2
MAX_COORDINATE = 10_000
MAX_NAME_LENGTH = 64


@dataclass(frozen=True)
class Label:
    """Any mix of a count, a zone and where one or two people stand, and what they do."""

    count: int | None = None
    zone: str | None = None
    positions: tuple[Position, ...] = ()
    activity: str = WALKING  # the empty room keeps the default

    @classmethod
    def from_map(cls, fields: Mapping[str, Any]) -> "Label":
        """The label in a user's LABEL_KEYS, checked and in its one form."""
        count, zone, positions, activity = map(fields.get, LABEL_KEYS)
        if activity not in (None, *ACTIVITIES):
            raise UserError(f"the activity is {quoted(activity)}; expected walking or still")
        label = cls(
            None if count is None else whole_number("the count", count, 0, MAX_COUNT),
            None if zone is None else plain_name("a zone", zone),
            () if positions is None else _positions(positions),
        )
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
        return replace(label, activity=STILL) if activity == STILL and label != EMPTY else label

    def to_map(self) -> dict[str, Any]:
        positions = [list(position) for position in self.positions]
        return dict(zip(LABEL_KEYS, (self.count, self.zone, positions, self.activity), strict=True))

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
        """What the volunteers should do while this label is taught."""
        if self == EMPTY:
            return "Everyone leaves the room, pets too. Shut the door and stay away from it."
        count = self.count or len(self.positions) or 1
        s = "s" if count == 1 else ""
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
        return f"{people(count)} {task}. Nobody else is in the room."

    def _places(self) -> str:
        return " and ".join(f"({x:g}, {y:g})" for x, y in self.positions)


EMPTY = Label(count=0)


def people(count: int) -> str:
    return "1 person" if count == 1 else f"{count} people"


def whole_number(what: str, value: Any, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise UserError(f"{what} is {quoted(value)}; expected a whole number from {low} to {high}")
    return value


def plain_name(what: str, value: Any) -> str:
    """One line of text, the same however it was typed."""
    name = unicodedata.normalize("NFC", value).strip() if isinstance(value, str) else ""
    unprintable = any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in name)
    if unprintable or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise UserError(
            f"{what} is named {quoted(value, 80)}; "
            f"expected 1 to {MAX_NAME_LENGTH} printable characters"
        )
    return name


def parse_position(text: str) -> Position:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise UserError(f"the position is {quoted(text)}; expected X,Y such as 1.5,2") from None
    return x, y


def _positions(value: Any) -> tuple[Position, ...]:
    def is_position(pair: Any) -> bool:
        return (
            isinstance(pair, list | tuple)
            and len(pair) == 2
            and all(isinstance(v, int | float) and abs(v) <= MAX_COORDINATE for v in pair)
        )

    listed = isinstance(value, list | tuple) and len(value) <= MAX_POSITIONS
    if not listed or not all(map(is_position, value)):
        raise UserError(
            f"the positions are {quoted(value, 80)}; expected one or two pairs of x and y, "
            f"each within {MAX_COORDINATE} of 0"
        )
    return tuple(sorted((float(x), float(y)) for x, y in value))  # People have no order.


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
