"""Reads what other machines send: JSON or msgpack, held to a shape."""

import json
from collections.abc import Callable
from typing import Any

import msgpack
import orjson

from csi_agent.errors import UserError, quoted

MAX_ITEMS = 1 << 14  # A list is allocated on its header's word: a few bytes could claim megabytes.
MAX_REQUEST_BYTES = 16 << 10
KINDS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    bytes: "bytes",
    list: "a list",
    dict: "a map",
}

to_json: Callable[[Any], str] = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def from_json(content: bytes) -> Any:
    try:
        return orjson.loads(content)  # three times as fast on posted CSI
    except ValueError as error:
        raise UserError(f"expected JSON: {error}") from None


def from_msgpack(content: bytes) -> Any:
    try:
        return msgpack.unpackb(content, max_array_len=MAX_ITEMS, max_map_len=MAX_ITEMS)
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise UserError(f"expected msgpack: {str(error) or type(error).__name__}") from None


def shaped(value: Any, shape: Any, what: str) -> Any:
    """The parts of `value` that `shape` names, if each is of its kind.

    A shape is one of KINDS, `(shape, None)` for one that may be null, `[shape]` for a list,
    `[shape, shape]` for a pair, `{str: shape}` for any keys, or a map of known keys to shapes,
    where a key that ends in `?` may be missing.
    """
    if type(shape) is type:
        if not _is_a(shape, value):
            found = "missing" if value is None else quoted(value)
            raise UserError(f"{what} is {found}; expected {KINDS[shape]}")
        return value
    if type(shape) is tuple:
        return None if value is None else shaped(value, shape[0], what)
    shaped(value, type(shape), what)
    if type(shape) is list:
        if len(shape) not in (1, len(value)):
            raise UserError(f"{what} has {len(value)} items; expected {len(shape)}")
        return [shaped(item, shape[0], f"an item of {what}") for item in value]
    if str in shape:
        return {
            shaped(key, str, f"a key of {what}"): shaped(item, shape[str], f"an item of {what}")
            for key, item in value.items()
        }
    return {
        name: shaped(value.get(name), inner, f"`{name}`")
        for key, inner in shape.items()
        if (name := key.rstrip("?")) == key or name in value
    }


def _is_a(kind: type, value: Any) -> bool:
    """Only values that JSON and msgpack can both carry on."""
    if type(value) in (int, float):
        return kind in (type(value), float) and abs(value) < 2**63
    if type(value) is str and not value.isascii():
        return kind is str and value.encode(errors="ignore").decode() == value
    return type(value) is kind
