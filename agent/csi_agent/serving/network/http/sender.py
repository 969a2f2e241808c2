"""`--send`: posts this agent's CSI to another, which joins it with its own."""

import asyncio
import logging
import secrets
import socket
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress

import aiohttp
import msgpack
import numpy as np

from csi_agent.common.batch import Chunk
from csi_agent.common.schema import check
from csi_agent.config import Config
from csi_agent.errors import UserError
from csi_agent.formats.packing import pack
from csi_agent.sensing.features.recent import HOLD_S
from csi_agent.serving.daemon.home import Home
from csi_agent.serving.daemon.hub import Hub
from csi_agent.serving.network.connecting import client_tls, parse_url
from csi_agent.serving.network.http import posts
from csi_agent.serving.network.http.guard import checked_token
from csi_agent.serving.network.messages import from_json

log = logging.getLogger(__name__)

MAX_WAITING_BYTES = 16 << 20
DROPPED = "unsent_packets"


@asynccontextmanager
async def serving(home: Home, config: Config) -> AsyncIterator[None]:
    hub, settings = home.hub(), config.send
    example = "http://HOST:PORT or https://HOST:PORT, with any token as [send] token"
    url, _ = parse_url(settings.url or "", {"http": 80, "https": 443}, example)
    if "@" in url.netloc or (settings.ca_file and url.scheme == "http"):
        raise UserError(f"expected {example}, and a ca_file only with https://")
    headers = {"Content-Type": "application/msgpack"}
    if token := checked_token("send.token", settings.token):
        headers["Authorization"] = f"Bearer {token}"
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=url.scheme == "http" or client_tls(settings.ca_file)),
        headers=headers,
        timeout=aiohttp.ClientTimeout(total=HOLD_S),
    ) as session:
        name = settings.name or socket.gethostname()[:48]
        sender = Sender(hub, session, f"{url.scheme}://{url.netloc}/csi", name)
        try:
            with hub.chunks.subscribed(sender.put):
                yield
        finally:
            await sender.stop()


class Sender:
    """Each receiver's posts go in order. Late CSI would pass for the present, so it is dropped."""

    def __init__(self, hub: Hub, session: aiohttp.ClientSession, url: str, name: str) -> None:
        self._hub = hub
        self._session = session
        self._url = url
        self._name = name
        self._instance = secrets.token_hex(8)
        self._waiting: dict[str, deque[tuple[bytes, int, float]]] = {}  # body, packets, deadline
        self._waiting_bytes = 0
        self._tasks: set[asyncio.Task] = set()
        self._problem: str | None = None
        hub.problems["send_problem"] = lambda: (
            self._problem and (f"CSI cannot be sent to {url}: {self._problem}.")
        )

    def put(self, delivery: tuple[str, Chunk]) -> None:
        receiver, chunk = delivery
        if receiver not in self._waiting:
            self._waiting[receiver] = deque()
            task = asyncio.create_task(self._send_all(receiver))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        about = {
            "receiver": self._name if receiver == "1" else f"{self._name}.{receiver}",
            "instance": self._instance,
            "simulated": self._hub.room.simulated,
        }
        for part in split(chunk):
            packets = sum(map(len, part))
            if self._waiting_bytes > MAX_WAITING_BYTES:
                self._hub.dropped[DROPPED] += packets
            else:
                body = msgpack.packb(about | {"chunk": pack(part)})
                self._waiting[receiver].append((body, packets, time.monotonic() + HOLD_S))
                self._waiting_bytes += len(body)

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _send_all(self, receiver: str) -> None:
        while waiting := self._waiting[receiver]:
            body, packets, deadline = waiting.popleft()
            self._waiting_bytes -= len(body)
            if time.monotonic() > deadline or not await self._post(body):
                self._hub.dropped[DROPPED] += packets
        del self._waiting[receiver]

    async def _post(self, body: bytes) -> bool:
        try:
            async with self._session.post(self._url, data=body, allow_redirects=False) as response:
                words = (await response.content.read(512)).decode(errors="replace").strip()
                problem = None if response.status == 200 else _refusal(response.status, words)
        except (aiohttp.ClientError, OSError, asyncio.TimeoutError) as error:
            problem = str(error) or "it does not answer"
        if problem != self._problem:
            self._problem = problem
            log.warning("posting to %s %s", self._url, f"fails: {problem}" if problem else "works")
        return not problem


def _refusal(status: int, body: str) -> str:
    if status == 401:
        return "401, the token is wrong or missing; set `token` under [send] to the other agent's"
    with suppress(UserError):
        body = check(from_json(body.encode()), dict[str, str], "the reply").get("error", body)
    return f"{status}, {body!r}"


def split(chunk: Chunk) -> Iterator[Chunk]:
    """The chunk, halved in time until each part fits a post."""
    if not (chunk := [batch for batch in chunk if len(batch)]):
        return
    first, last = min(batch.t[0] for batch in chunk), max(batch.t[-1] for batch in chunk)
    fits = sum(batch.csi.nbytes + 32 * len(batch) for batch in chunk) < posts.MAX_BYTES * 0.9
    if first == last or (fits and last - first <= posts.MAX_SPAN_S):
        yield chunk
    else:
        middle = min((first + last) / 2, np.nextafter(last, -np.inf))
        yield from split([batch[batch.t <= middle] for batch in chunk])
        yield from split([batch[batch.t > middle] for batch in chunk])
