"""The agent's end of one router's connection. docs/openwrt.md describes the messages."""

import hmac
import re
import secrets
import socket
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

GREETING = b"CSIF\x01"  # with the protocol's version
HELLO = struct.Struct("<5s16s8s32s32s")  # greeting, nonce, run, name, proof
FRAME = struct.Struct("<IIII")  # number, size, count, total
TAG_BYTES = 32
MAX_RECORDS_BYTES = 1 << 20
NAME = re.compile(rb"[A-Za-z0-9_-]{1,31}")


class Verdict(IntEnum):
    WELCOME = 0
    WRONG_SECRET = 1
    NAME_TAKEN = 2
    TOO_MANY_ROUTERS = 3


class Rejected(ConnectionError):
    """The other end broke the protocol, or may not join."""


class Identity(NamedTuple):
    name: str
    run: bytes  # changes when the forwarder restarts


class Frame(NamedTuple):
    records: bytes  # as in an Atheros log
    sent: int  # records in this frame
    total: int  # records that the router has read in this run, modulo 2**32


def _tag(key: bytes, message: bytes) -> bytes:
    return hmac.digest(key, message, "sha256")


class Connection:
    def __init__(self, sock: socket.socket, host: str, secret: bytes) -> None:
        self.host = host
        self.fileno = sock.fileno
        self.close = sock.close
        self._sock = sock
        self._secret = secret
        self._challenge = GREETING + secrets.token_bytes(16)
        self._unread = bytearray()
        self._frames = 0

    def greet(self) -> None:
        self._sock.setblocking(False)
        self._sock.sendall(self._challenge)

    def identify(self) -> Identity | None:
        """Who has proved that they know the secret; None until the whole hello is here."""
        self._read(HELLO.size - len(self._unread))
        if not GREETING.startswith(self._unread[: len(GREETING)]):
            raise Rejected("it is no csi-forwarder of this version")
        if len(self._unread) < HELLO.size:
            return None
        hello, self._unread = bytes(self._unread), bytearray()
        _, _, run, padded_name, proof = HELLO.unpack(hello)
        self._key = _tag(self._secret, self._challenge + hello[:-TAG_BYTES])
        if not hmac.compare_digest(proof, _tag(self._key, b"router")):
            # No proof in return: with one, a stranger could test guesses of the secret offline.
            self._sock.sendall(bytes([Verdict.WRONG_SECRET]) + bytes(TAG_BYTES))
            raise Rejected("it has another secret; set the same one on both")
        name = padded_name.rstrip(b"\0")
        if not NAME.fullmatch(name):
            raise Rejected("its name is not 1 to 31 letters, digits, - or _")
        return Identity(name.decode(), run)

    def answer(self, verdict: Verdict) -> None:
        said = bytes([verdict])
        self._sock.sendall(said + _tag(self._key, said))

    def frames(self) -> Iterator[Frame]:
        """The frames that the bytes now waiting complete."""
        self._read(MAX_RECORDS_BYTES)
        while len(self._unread) >= FRAME.size:
            number, size, sent, total = FRAME.unpack_from(self._unread)
            if number != self._frames % 2**32 or size > MAX_RECORDS_BYTES:
                raise Rejected("a frame was out of order or too large")
            end = FRAME.size + size
            if len(self._unread) < end + TAG_BYTES:
                return
            body, tag = bytes(self._unread[:end]), self._unread[end : end + TAG_BYTES]
            if not hmac.compare_digest(tag, _tag(self._key, body)):
                raise Rejected("a frame was changed on its way")
            del self._unread[: end + TAG_BYTES]
            self._frames += 1
            yield Frame(body[FRAME.size :], sent, total)

    def _read(self, most: int) -> None:
        data = self._sock.recv(most)
        if not data:
            raise ConnectionError("it hung up")
        self._unread += data
