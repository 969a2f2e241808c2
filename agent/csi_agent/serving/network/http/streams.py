"""Reports, and one receiver's waterfall, as server-sent events."""

import asyncio
import socket
import time
from collections import deque
from contextlib import ExitStack, suppress

import numpy as np
from aiohttp import web

from csi_agent.common.batch import Chunk
from csi_agent.report import Report
from csi_agent.sensing.features.grid import evenly
from csi_agent.sensing.thinning import usable_tones
from csi_agent.serving.daemon.home import Home
from csi_agent.serving.daemon.hub import Hub
from csi_agent.serving.network.http.guard import Refusal
from csi_agent.serving.network.messages import to_json

MAX_STREAMS = 64
MAX_BACKLOG_BYTES = 128 << 10  # A client that is further behind is cut off, as on the socket.
COLUMNS_PER_S = 20


class Streams:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.transports: set[asyncio.Transport | None] = set()

    async def serve(self, request: web.Request) -> web.StreamResponse:
        if len(self.transports) >= MAX_STREAMS:
            raise Refusal(503, f"{MAX_STREAMS} streams are open already; close one")
        hub, transport = self._home.hub(request.query.get("room")), request.transport
        if transport:  # The kernel would otherwise hold megabytes of old reports for a client.
            connection = transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MAX_BACKLOG_BYTES // 4)
        stream = Stream(hub, transport, request.query.get("waterfall"))
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with ExitStack() as leaving, suppress(ConnectionError):
            self.transports.add(transport)
            leaving.callback(self.transports.remove, transport)
            leaving.enter_context(hub.reports.subscribed(stream.add_report))
            leaving.enter_context(hub.chunks.subscribed(stream.add_csi))
            stream.add_report(hub.report)
            await response.prepare(request)
            while True:
                await response.write(await stream.take())
        return response


class Stream:
    def __init__(self, hub: Hub, transport: asyncio.Transport | None, receiver: str | None) -> None:
        self._hub = hub
        self._transport = transport
        self._receiver = receiver
        self._events: deque[bytes] = deque()
        self._bytes = 0
        self._ready = asyncio.Event()
        self._drawn = time.monotonic()  # how far the waterfall has got

    def add_report(self, report: Report) -> None:
        self._add(f"data: {to_json(report)}\n\n")

    def add_csi(self, delivery: tuple[str, Chunk]) -> None:
        receiver, chunk = delivery
        if receiver == self._receiver:
            now = time.monotonic()
            self._drawn = max(self._drawn, now - 1)
            if columns := waterfall(chunk, int((now - self._drawn) * COLUMNS_PER_S)):
                self._drawn += len(columns) / COLUMNS_PER_S
                self._add(f"event: waterfall\ndata: {to_json(columns)}\n\n")

    async def take(self) -> bytes:
        await self._ready.wait()
        self._ready.clear()
        events, self._events, self._bytes = self._events, deque(), 0
        return b"".join(events)

    def _add(self, event: str) -> None:
        if self._bytes <= MAX_BACKLOG_BYTES:
            self._events.append(event.encode())
            self._bytes += len(event)
            self._ready.set()
        elif self._transport and not self._transport.is_closing():
            self._hub.dropped["slow_clients"] += 1
            self._transport.abort()


def waterfall(chunk: Chunk, columns: int) -> list[list[int]]:
    """The first antenna's amplitude at each tone, in tenths of a dB about each packet's mean."""
    usable = [batch for batch in chunk if len(batch) and batch.layout.valid.any()]
    if not (usable and columns):
        return []
    batch = max(usable, key=len)
    batch = batch[batch.sender == np.sort(batch.sender)[len(batch) // 2]]  # the main sender
    csi = batch.csi[evenly(len(batch), columns), :, 0, 0]
    stored = usable_tones(batch.layout).stored
    power = np.square(np.abs(csi if stored is None else csi[:, stored]), dtype=float) + 1e-30
    relative = np.maximum(power / power.mean(1, keepdims=True), 1e-4)
    return np.rint(100 * np.log10(relative)).astype(int).tolist()
