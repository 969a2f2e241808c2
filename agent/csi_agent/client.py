"""Talks to a running daemon. It imports little, so that `status` answers at once."""

import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgpack

from csi_agent.config import paths
from csi_agent.errors import UserError

if TYPE_CHECKING:
    from csi_agent.common.batch import Chunk
    from csi_agent.report import Report


class NoDaemon(UserError):
    """Nothing listens on the socket."""


class Client:
    """One connection. With no path it tries this user's daemon, then the system's.

    `room` is the one that requests are for, where the daemon has several.
    """

    def __init__(
        self,
        path: str | os.PathLike | None = None,
        timeout_s: float = 30.0,
        room: str | None = None,
    ) -> None:
        self.room = room
        self._socket = _connect(path, timeout_s)
        self._unpacker = msgpack.Unpacker()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Also cancels an adaptation that this connection started and that is still going."""
        self._socket.close()

    def request(self, op: str, **fields: Any) -> Any:
        """The daemon's reply; a refusal is a UserError. Reports made before it are dropped."""
        room = {} if self.room is None else {"room": self.room}
        with suppress(ConnectionError):  # The daemon says why before it hangs up, so read on.
            self._socket.sendall(
                msgpack.packb({"op": op, **room, **fields}, unicode_errors="replace")
            )
        return next(each["reply"] for each in self._messages() if "reply" in each)

    def status(self) -> Any:
        """The latest report."""
        return self.request("status")

    def settings(self, **changes: Any) -> Any:
        """Change `sensitivity` or `hold_s`, if given. Gives the settings now in force."""
        return self.request("settings", **changes)

    def correct(self, count: int) -> None:
        """Say how many people are in the room now."""
        self.request("correct", count=count)

    def backup(self) -> Iterator[bytes]:
        """The pieces of a zip file with all that the daemon keeps."""
        return iter(lambda: self.request("backup"), b"")

    def reports(self) -> Iterator["Report"]:
        """Every report from now on."""
        self.request("subscribe")
        return (each["report"] for each in self._messages() if "report" in each)

    def chunks(self) -> Iterator[tuple[str, "Chunk"]]:
        """The decoded CSI from now on, with its receiver's name.

        Each second also gives ("", []), so that a caller is not left waiting in silence.
        """
        from csi_agent.formats.packing import unpack

        self.request("subscribe")
        self.request("tap")
        tapped = (each.get("csi") for each in self._messages())
        return ((csi["receiver"], unpack(csi["chunk"])) if csi else ("", []) for csi in tapped)

    def _messages(self) -> Iterator[dict]:
        message: Any
        with suppress(ValueError, msgpack.UnpackException):
            while isinstance(message := next(self._unpacker, {}), dict):
                if "error" in message:
                    raise UserError(message["error"])
                if message:
                    yield message
                else:
                    self._unpacker.feed(self._read())
        raise UserError("what answers on this socket is not csi-agent; check --socket")

    def _read(self) -> bytes:
        try:
            data = self._socket.recv(1 << 16)
        except TimeoutError:
            self._socket.shutdown(socket.SHUT_RDWR)  # A late reply must not pass for the next one.
            waited = self._socket.gettimeout()
            raise UserError(f"the daemon said nothing for {waited:g} s; look at its log") from None
        except ConnectionError:
            data = b""
        if not data:
            raise UserError("the daemon closed the connection; its log says why")
        return data


def _connect(path: str | os.PathLike | None, timeout_s: float) -> socket.socket:
    usual = dict.fromkeys([paths.default_socket(), paths.SYSTEM_SOCKET])
    places = [os.fspath(place) for place in ([path] if path else usual)]
    failure: UserError = NoDaemon(
        f"no daemon is listening at {' or '.join(places)}; "
        "start one with `csi-agent run`, or name its socket with --socket"
    )
    for place in places:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(timeout_s)
        try:
            connection.connect(place)
        except (FileNotFoundError, ConnectionRefusedError):
            connection.close()
        except OSError as error:
            connection.close()
            advice = "; join its group, or use sudo" if isinstance(error, PermissionError) else ""
            failure = UserError(f"cannot use {place}: {error.strerror or error}{advice}")
        else:
            return connection
    raise failure
