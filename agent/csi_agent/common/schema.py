"""The one way to check outside data: requests, messages, settings and stored files.

What is expected is written as a Python type, so the type that the code is checked against is also
the rule that the data is held to.
"""

import unicodedata
from collections.abc import Callable
from functools import cache, partial
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

from csi_agent.errors import UserError, quoted

MAX_NAME_LENGTH = 64
MAX_DEPTH = 16  # of a value whose type is left open
WORDS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    bytes: "bytes",
    list: "a list",
    dict: "a map",
}

Checker = Callable[[Any], Any]
Unknown = Literal["drop", "keep", "refuse"]


class Within(NamedTuple):
    """In `Annotated`: bounds on a number, or on the length of text or a list."""

    low: float
    high: float

    def __call__(self, value: Any) -> Any:
        unit = " characters" * isinstance(value, str) or " items" * isinstance(value, list | tuple)
        if not self.low <= (len(value) if unit else value) <= self.high:
            raise Mismatch(value, f"{self.low} to {self.high}{unit}")
        return value


class Mismatch(UserError):
    """A value that is not what was expected. Each enclosing checker adds to its `place`."""

    def __init__(self, found: Any, expected: str, place: str = "{}") -> None:
        self.found, self.expected, self.place = found, expected, place

    def within(self, outer: str) -> "Mismatch":
        self.place = self.place.replace("{}", outer).replace("an item of an item", "a part")
        return self

    def __str__(self) -> str:
        found = "missing" if self.found is None else quoted(self.found, 80)
        return f"{self.place} is {found}; expected {self.expected}"


def check(value: Any, kind: Any, what: str, unknown: Unknown = "drop") -> Any:
    """`value` as a `kind`, or a Mismatch that calls it `what`.

    A kind is one of WORDS, a Literal, a union, `list[X]`, `tuple[X, Y]`, `tuple[X, ...]`,
    `dict[str, X]`, a TypedDict, `Any` for plain JSON, or `Annotated[X, rule, ...]`, whose rules
    each take the value and give it back. `unknown` is for keys that a TypedDict does not name.
    """
    try:
        return _checker(kind, unknown)(value)
    except Mismatch as mismatch:
        raise mismatch.within(what) from None


def _one_line(text: str) -> str:
    name = unicodedata.normalize("NFC", text).strip()
    unprintable = any(unicodedata.category(c) in ("Cc", "Zl", "Zp") for c in name)
    if unprintable or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise Mismatch(text, f"1 to {MAX_NAME_LENGTH} printable characters")
    return name


Name = Annotated[str, _one_line]  # stripped, and in one Unicode form


def plain_name(what: str, value: Any) -> str:
    return check(value, Name, what)


def whole_number(what: str, value: Any, low: int, high: int) -> int:
    return check(value, Annotated[int, Within(low, high)], what)


@cache
def _checker(kind: Any, unknown: Unknown) -> Checker:
    """Takes a kind apart once, and binds its parts to one of the functions below."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind is Any:
        return _plain
    if is_typeddict(kind):
        hints = get_type_hints(kind, include_extras=True)
        fields = {name: _checker(hint, unknown) for name, hint in hints.items()}
        return partial(_record, fields, kind.__required_keys__, unknown)
    if origin is None:
        return _text if kind is str else partial(_number if kind in (int, float) else _exact, kind)
    if origin is Literal:
        return partial(_choice, parts)
    if origin is Annotated:
        return partial(_in_turn, (_checker(parts[0], unknown), *parts[1:]))
    inner = [_checker(part, unknown) for part in parts if part not in (NoneType, ...)]
    if origin in (Union, UnionType):
        return partial(_either, inner, NoneType in parts)
    return partial(_mapping, *inner) if origin is dict else partial(_sequence, origin, inner)


def _exact(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise Mismatch(value, WORDS[kind])
    return value


def _number(kind: type, value: Any) -> Any:
    """Only those that both JSON and msgpack can hold: finite, and within 64 bits."""
    if type(value) in (int, kind) and abs(value) < 2**63:
        return value
    raise Mismatch(value, WORDS[kind])


def _text(value: Any) -> str:
    if not _exact(str, value).isascii() and value.encode(errors="ignore").decode() != value:
        raise Mismatch(value, "printable text")
    return value


def _plain(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise Mismatch(value, "less nesting")
    if type(value) is list:
        return [_plain(item, depth + 1) for item in value]
    if type(value) is dict:
        return {_text(key): _plain(item, depth + 1) for key, item in value.items()}
    if type(value) in (int, float):
        return _number(type(value), value)
    return value if value is None or type(value) is bool else _text(value)


def _choice(choices: tuple, value: Any) -> Any:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        raise Mismatch(value, "one of " + ", ".join(map(repr, choices)))
    return value


def _in_turn(rules: tuple[Checker, ...], value: Any) -> Any:
    for rule in rules:
        value = rule(value)
    return value


def _either(options: list[Checker], nullable: bool, value: Any) -> Any:
    if value is None and nullable:
        return None
    if len(options) == 1:
        return options[0](value)
    expected = []
    for option in options:
        try:
            return option(value)
        except Mismatch as mismatch:
            expected.append(mismatch.expected)
    raise Mismatch(value, " or ".join(expected))


def _sequence(origin: Any, items: list[Checker], value: Any) -> Any:
    """With one checker, any number of items. With several, one item for each."""
    if type(value) not in (list, tuple) or len(items) not in (1, len(value)):
        raise Mismatch(value, "a list" if len(items) == 1 else f"a list of {len(items)}")
    try:
        if len(items) == 1:
            return origin(map(items[0], value))
        return origin([each(item) for each, item in zip(items, value, strict=True)])
    except Mismatch as mismatch:
        raise mismatch.within("an item of {}") from None


def _mapping(key: Checker, item: Checker, value: Any) -> dict:
    _exact(dict, value)
    try:
        return {key(name): item(each) for name, each in value.items()}
    except Mismatch as mismatch:
        raise mismatch.within("an item of {}") from None


def _record(fields: dict[str, Checker], required: frozenset, unknown: Unknown, value: Any) -> dict:
    _exact(dict, value)
    found = {}
    try:
        for name, field in fields.items():
            if name in required or name in value:
                found[name] = field(value.get(name))
    except Mismatch as mismatch:
        raise mismatch.within(f"`{name}`") from None
    if unknown != "drop" and (rest := {k: v for k, v in value.items() if k not in fields}):
        if unknown == "refuse":
            raise Mismatch(next(iter(rest)), ", ".join(fields) or "none", "a key of {}")
        found |= _plain(rest)
    return found
