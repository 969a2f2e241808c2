"""Reads what other machines send: JSON or msgpack."""

import json
from collections.abc import Callable
from typing import Any

import msgpack
import orjson

from csi_agent.errors import UserError

MAX_ITEMS = 1 << 14  # msgpack allocates the length that a list claims, before it reads it.
MAX_REQUEST_BYTES = 16 << 10

to_json: Callable[[Any], str] = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def within(content: bytes, limit: int, what: str) -> bytes:
    if len(content) > limit:
        raise UserError(f"{what} is too large; expected {limit:,} bytes at most")
    return content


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
