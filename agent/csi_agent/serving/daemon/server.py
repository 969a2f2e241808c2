"""Serves a home in msgpack over the Unix socket. docs/protocol.md describes the messages."""

import asyncio
import logging
import socket
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from typing import IO, Any, Protocol

import msgpack

from csi_agent.common.batch import Chunk
from csi_agent.errors import UserError
from csi_agent.formats.packing import pack
from csi_agent.serving.daemon.home import Home
from csi_agent.serving.daemon.hub import Hub, only_user_errors, operation

log = logging.getLogger(__name__)

MAX_CLIENTS = 256
MAX_TAPS = 4
MAX_REQUEST_BYTES = 16 << 10
MAX_ITEMS = 32  # msgpack allocates the length that a list claims, before it reads the list.
# How far behind a client may fall. It is then cut off, so that no stream has unseen holes.
MAX_BACKLOG_BYTES = 128 << 10
MAX_TAP_BACKLOG_BYTES = 16 << 20
READ_BYTES = 4 << 10
BACKUP_PIECE_BYTES = 1 << 20


class Served(Protocol):
    """A home, or a worker, which has no streams."""

    dropped: Counter[str]

    async def request(self, request: Any) -> Any: ...


@asynccontextmanager
async def serving(served: Served, listener: socket.socket) -> AsyncIterator[None]:
    clients = Clients(served)
    server = await asyncio.start_server(
        clients.serve, sock=listener, limit=READ_BYTES, backlog=MAX_CLIENTS
    )
    try:
        yield
    finally:
        server.close()
        await clients.hang_up()


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self.transport = writer.transport
        self.task = asyncio.current_task()
        self.streams: set[str] = set()  # the operations "subscribe" and "tap", once asked for
        self.adaptations: dict[Hub, int] = {}  # the last one that it started in each room
        self.backup: IO[bytes] | None = None  # that it is reading
        self.leaving = ExitStack()

    async def requests(self) -> AsyncIterator[Any]:
        unpacker = msgpack.Unpacker(
            max_buffer_size=MAX_REQUEST_BYTES + READ_BYTES,
            max_array_len=MAX_ITEMS,
            max_map_len=MAX_ITEMS,
        )
        unanswered = 0  # The unpacker's own limit does not count what it has half built.
        try:
            while data := await self.reader.read(READ_BYTES):
                unpacker.feed(data)
                unanswered += len(data)
                for request in unpacker:
                    unanswered = 0
                    yield request
                    await asyncio.sleep(0)  # A flood must take turns with sensing.
                if unanswered > MAX_REQUEST_BYTES:
                    raise msgpack.BufferFull
        except (ValueError, TypeError, msgpack.UnpackException):
            raise UserError(
                f"expected requests in msgpack, each within {MAX_REQUEST_BYTES} bytes "
                f"and {MAX_ITEMS} items to a list or map"
            ) from None

    def is_behind(self) -> bool:
        limit = MAX_TAP_BACKLOG_BYTES if "tap" in self.streams else MAX_BACKLOG_BYTES
        return self.transport.get_write_buffer_size() > limit


class Clients:
    def __init__(self, served: Served) -> None:
        self._served = served
        self._connections: set[Connection] = set()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Connection(reader, writer)
        self._connections.add(connection)
        try:
            if len(self._connections) > MAX_CLIENTS:
                self._served.dropped["refused_clients"] += 1
                raise UserError(f"the daemon already has {MAX_CLIENTS} clients; close some")
            async for request in connection.requests():
                if connection.transport.is_closing():
                    break
                try:
                    self._send(connection, "reply", await self._answer(connection, request))
                except UserError as refusal:
                    self._send(connection, "error", str(refusal))
        except UserError as fault:
            self._send(connection, "error", str(fault))
        except OSError:
            pass
        finally:
            self._connections.remove(connection)
            connection.transport.abort()  # close() would wait for a client that never reads.
            connection.leaving.close()
            for hub, adaptation in connection.adaptations.items():
                with suppress(UserError):
                    await hub.request({"op": "cancel", "id": adaptation})

    async def hang_up(self) -> None:
        for connection in self._connections:
            connection.transport.abort()
        await asyncio.gather(*(each.task for each in self._connections if each.task))

    async def _answer(self, connection: Connection, request: Any) -> Any:
        op, home = operation(request), self._served
        if not isinstance(home, Home):
            return await home.request(request)
        if op == "backup":
            return await _backup_piece(home, connection)
        if op in ("subscribe", "tap"):
            self._stream(op, home.hub(request.get("room")), connection)
            return {}
        if op in ("adapt", "check", "placement"):
            hub, reply = home.hub(request.get("room")), await home.request(request)
            connection.adaptations[hub] = reply["id"]
            return reply
        return await home.request(request)

    def _stream(self, op: str, hub: Hub, connection: Connection) -> None:
        def send_csi(delivery: tuple[str, Chunk]) -> None:
            self._send(connection, "csi", {"receiver": delivery[0], "chunk": pack(delivery[1])})

        def end(_: None) -> None:
            self._send(connection, "error", f"the room {hub.name} was removed")

        if op == "tap" and sum("tap" in each.streams for each in self._connections) >= MAX_TAPS:
            raise UserError(f"{MAX_TAPS} clients already tap the CSI; close one")
        if op not in connection.streams:
            connection.streams.add(op)
            keep = connection.leaving.enter_context
            keep(hub.removal.subscribed(end))
            if op == "tap":
                keep(hub.chunks.subscribed(send_csi))
            else:
                keep(hub.reports.subscribed(partial(self._send, connection, "report")))

    def _send(self, connection: Connection, kind: str, content: Any) -> None:
        if connection.transport.is_closing():
            return
        if connection.is_behind():
            log.warning("cut off a client that had stopped reading")
            self._served.dropped["slow_clients"] += 1
            connection.transport.abort()
        else:
            connection.transport.write(msgpack.packb({kind: content}, unicode_errors="replace"))


async def _backup_piece(home: Home, connection: Connection) -> bytes:
    """The first request makes a backup. Each gives its next piece, and the last an empty one."""
    from csi_agent.serving.home import backup

    with only_user_errors():
        if not connection.backup:
            connection.backup = connection.leaving.enter_context(await backup.make(home))
            connection.backup.seek(0)
        if not (piece := connection.backup.read(BACKUP_PIECE_BYTES)):
            connection.backup.close()
            connection.backup = None
        return piece
