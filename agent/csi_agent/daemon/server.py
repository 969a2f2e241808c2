"""Serves the hub in msgpack over the Unix socket. docs/protocol.md describes the messages."""

import asyncio
import logging
import socket
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import Any, Protocol

import msgpack

from csi_agent.batch import Chunk
from csi_agent.daemon.hub import Hub
from csi_agent.errors import UserError
from csi_agent.formats.recording import pack
from csi_agent.report import Report

log = logging.getLogger(__name__)

MAX_CLIENTS = 256
MAX_TAPS = 4
MAX_REQUEST_BYTES = 16 << 10
MAX_ITEMS = 32  # A list is allocated on its header's word, so a few bytes could claim megabytes.
# How far behind a client may fall. It is then cut off, so that no stream has unseen holes.
MAX_BACKLOG_BYTES = 128 << 10
MAX_TAP_BACKLOG_BYTES = 16 << 20
READ_BYTES = 4 << 10


class Served(Protocol):
    """A hub, or a worker, which has no streams."""

    dropped: Counter[str]

    async def request(self, request: Any) -> Any: ...


@asynccontextmanager
async def serving(hub: Served, listener: socket.socket) -> AsyncIterator[None]:
    clients = Clients(hub)
    server = await asyncio.start_server(
        clients.serve, sock=listener, limit=READ_BYTES, backlog=MAX_CLIENTS
    )
    try:
        with ExitStack() as streams:
            if isinstance(hub, Hub):
                streams.enter_context(hub.reports.subscribed(clients.send_report))
                streams.enter_context(hub.chunks.subscribed(clients.send_csi))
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
        self.adaptation: int | None = None  # the last one that it started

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
    def __init__(self, hub: Served) -> None:
        self._hub = hub
        self._connections: set[Connection] = set()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Connection(reader, writer)
        self._connections.add(connection)
        try:
            if len(self._connections) > MAX_CLIENTS:
                self._hub.dropped["refused_clients"] += 1
                raise UserError(f"the daemon already has {MAX_CLIENTS} clients; close some")
            async for request in connection.requests():
                if connection.transport.is_closing():
                    break
                try:
                    self._send([connection], "reply", await self._answer(connection, request))
                except UserError as refusal:
                    self._send([connection], "error", str(refusal))
        except UserError as last_words:
            self._send([connection], "error", str(last_words))
        except OSError:
            pass
        finally:
            self._connections.remove(connection)
            connection.transport.abort()  # close() would wait for a client that never reads.
            if connection.adaptation is not None:
                with suppress(UserError):
                    await self._hub.request({"op": "cancel", "id": connection.adaptation})

    def send_report(self, report: Report) -> None:
        if subscribers := self._streaming("subscribe"):
            self._send(subscribers, "report", report)

    def send_csi(self, delivery: tuple[str, Chunk]) -> None:
        if taps := self._streaming("tap"):
            receiver, chunk = delivery
            self._send(taps, "csi", {"receiver": receiver, "chunk": pack(chunk)})

    async def hang_up(self) -> None:
        for connection in self._connections:
            connection.transport.abort()
        await asyncio.gather(*(each.task for each in self._connections if each.task))

    async def _answer(self, connection: Connection, request: Any) -> dict:
        op = request.get("op") if isinstance(request, dict) else None
        if op in ("subscribe", "tap") and isinstance(self._hub, Hub):
            if op == "tap" and len(self._streaming("tap")) >= MAX_TAPS:
                raise UserError(f"{MAX_TAPS} clients already tap the CSI; close one")
            connection.streams.add(op)
            return {}
        reply = await self._hub.request(request)
        if op in ("adapt", "check", "placement"):
            connection.adaptation = reply["id"]
        return reply

    def _streaming(self, op: str) -> list[Connection]:
        return [each for each in self._connections if op in each.streams]

    def _send(self, connections: list[Connection], kind: str, content: Any) -> None:
        message = msgpack.packb({kind: content}, unicode_errors="replace")
        for connection in connections:
            if connection.transport.is_closing():
                continue
            if connection.is_behind():
                log.warning("cut off a client that had stopped reading")
                self._hub.dropped["slow_clients"] += 1
                connection.transport.abort()
            else:
                connection.transport.write(message)
