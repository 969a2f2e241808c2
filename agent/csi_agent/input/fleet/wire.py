"""The datagrams between the agent and a board. docs/boards.md describes them; C reads reports."""

import os
import struct
from collections.abc import Sequence
from enum import IntEnum

from csi_agent.input.fleet.links import MAX_GROUP
from csi_agent.native import ffi, lib

PORT = 5560
MAGIC, VERSION = b"CSIB", 1
MAX_PEERS = MAX_GROUP - 1
KEY_BYTES, NONCE_BYTES, TAG_BYTES = 32, 16, 16
HEADER = struct.Struct("<4sBB6sI")  # magic, version, type, the board's MAC address, counter
HELLO = struct.Struct(f"{HEADER.size}x{NONCE_BYTES}s?")  # challenge, whether it is paired
_ORDERS = struct.Struct(f"{NONCE_BYTES}s?BB{6 * MAX_PEERS}s")  # nonce, identify, rate, peers


class Type(IntEnum):
    PROBE = 1
    HELLO = 2
    PAIR = 3
    ORDERS = 4
    REPORT = 5


def _header(kind: Type, board: bytes = b"", counter: int = 0) -> bytes:
    return HEADER.pack(MAGIC, VERSION, kind, board, counter)


def _hmac(key: bytes, message: bytes) -> bytes:
    digest = ffi.new("uint8_t[]", KEY_BYTES)
    lib.hmac(key, len(key), message, len(message), digest)
    return bytes(digest)


PROBE = _header(Type.PROBE).ljust(HELLO.size, b"\0")


def pair(board: bytes, key: bytes) -> bytes:
    return _header(Type.PAIR, board) + key


class Session:
    """Both sides give a nonce to its key, so nothing recorded earlier passes in it."""

    def __init__(self, board: bytes, key: bytes, challenge: bytes) -> None:
        self.challenge = challenge
        self._board, self._nonce, self._orders = board, os.urandom(NONCE_BYTES), 0
        self._key = _hmac(key, challenge + self._nonce)
        self.state = ffi.new("struct session *", {"key": list(self._key)})

    def orders(self, rate_hz: int, peers: Sequence[bytes], identify: bool) -> bytes:
        self._orders += 1
        message = _header(Type.ORDERS, self._board, self._orders)
        message += _ORDERS.pack(self._nonce, identify, rate_hz, len(peers), b"".join(peers))
        return message + _hmac(self._key, message)[:TAG_BYTES]
