"""The connection to the broker. It reconnects by itself, and renews its subscriptions."""

import asyncio
import logging
import random
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any

from paho.mqtt.client import MQTTMessage

from csi_agent.config import Mqtt
from csi_agent.errors import UserError
from csi_agent.serving.network.mqtt import twins
from csi_agent.serving.network.mqtt.address import Address
from csi_agent.serving.network.mqtt.outbox import Outbox
from csi_agent.serving.network.mqtt.session import Session
from csi_agent.serving.network.mqtt.topics import OFFLINE, ONLINE

log = logging.getLogger(__name__)

FIRST_RETRY_S, LAST_RETRY_S = 0.25, 8.0

Handler = Callable[[str, bytes], None]


class Broker:
    """Use it on the event loop. `status_topic` says, retained, whether this process is there.

    While an elder twin speaks under our name, it is as if the broker were away.
    """

    def __init__(
        self, settings: Mqtt, status_topic: str, dropped: Counter[str], gather_s: float = 0
    ) -> None:
        """For `gather_s` after each run of messages, the next ones are left to gather."""
        self.on_connect: list[Callable[[], None]] = []
        self.twins = twins.Twins(self._claim, self._announce)
        self.on_repeat = [self.twins.repeat]  # called each time that claims are due again
        self._claim_topic = f"{status_topic.rpartition('/')[0]}/claim"
        self._address = Address(settings)
        self.status_topic = status_topic
        self._dropped = dropped
        self._gather_s = gather_s
        self._handlers: dict[str, list[tuple[Handler, bool]]] = {}
        self._buffer_s = settings.buffer_s
        self._outbox = Outbox(settings.buffer_s, dropped)
        self._held = False
        self._session: Session | None = None
        self._problem: str | None = None
        self.subscribe(self._claim_topic, self.twins.hear_claim)
        self.subscribe(status_topic, self.twins.hear_status)

    @property
    def connected(self) -> bool:
        return bool(self._session and self._session.ready and not self.twins.must_yield)

    @property
    def local_address(self) -> str:
        """Ours, on the way to the broker. For use while connected."""
        connection: Any = self._session and self._session.client.socket()
        return connection.getsockname()[0]

    @property
    def problem(self) -> str:
        why = "a twin uses our name" if self.twins.must_yield else self._problem or "connecting"
        return f"no connection to {self._address}: {why}"

    def subscribe(self, topic: str, handler: Handler, retained: bool = False) -> None:
        """What the broker kept is old news, and left out unless `retained`."""
        self._handlers.setdefault(topic, []).append((handler, retained))
        self._listen([topic])

    @contextmanager
    def subscribed(self, topic: str, handler: Handler, retained: bool = False) -> Iterator[None]:
        self.subscribe(topic, handler, retained)
        try:
            yield
        finally:
            self._handlers[topic].remove((handler, retained))
            if not self._handlers[topic]:
                del self._handlers[topic]
                if self._session and self._session.ready:
                    self._session.client.message_callback_remove(topic)
                    self._session.client.unsubscribe(topic)

    def buffer_for(self, rooms: int) -> None:
        self._outbox.limit = self._buffer_s * max(rooms, 1)

    def send(self, topic: str, payload: bytes | str, retain: bool = False) -> bool:
        """Now or never, for what would be wrong later. False if it did not go."""
        session = None if self.twins.must_yield else self._session
        return bool(session and session.send(topic, payload, retain))

    def deliver(self, topic: str, payload: bytes) -> None:
        """Now or later, from a bounded buffer."""
        self._outbox.put((topic, payload))
        self._drain()

    def hold(self, held: bool) -> None:
        """Keep deliveries in the buffer while nobody would receive them."""
        self._held = held
        self._drain()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(each) for each in (self._keep_connected(), self._keep_name())]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            self.send(self.status_topic, OFFLINE, retain=True)  # A clean end sends no will.
            self.twins.leave()
            if self._session:
                await self._session.close()

    async def _keep_connected(self) -> None:
        delay_s = FIRST_RETRY_S
        while True:
            client_id = f"csi{self.twins.id}"
            session = self._session = Session(
                self._address, client_id, self.status_topic, self._greet, self._gather_s
            )
            began = time.monotonic()
            problem = await session.run()
            self._outbox.rewind()
            if time.monotonic() - began > 2 * LAST_RETRY_S:
                delay_s = FIRST_RETRY_S
            if problem != self._problem:
                self._problem = problem
                log.warning("%s", self.problem)
            await asyncio.sleep(delay_s * random.uniform(0.5, 1))  # so that rooms return one by one
            delay_s = min(2 * delay_s, LAST_RETRY_S)

    def _greet(self) -> None:
        self._announce()
        log.info("connected to %s as %s", self._address, self.status_topic.rpartition("/")[0])
        self._problem = None

    def _announce(self) -> None:
        """Subscribe and announce: on connecting, and when a twin comes or goes."""
        if not (self._session and self._session.ready):
            return
        self._listen([*self._handlers])
        self.twins.claim()
        if self.connected:
            for callback in tuple(self.on_connect):
                callback()
            self.send(self.status_topic, ONLINE, retain=True)
            self._drain()

    def _listen(self, topics: list[str]) -> None:
        if self._session and self._session.ready:
            for topic in topics:
                self._session.client.message_callback_add(topic, partial(self._receive, topic))
            self._session.client.subscribe([(topic, 0) for topic in topics])

    async def _keep_name(self) -> None:
        while True:
            await asyncio.sleep(twins.REPEAT_S)
            for callback in tuple(self.on_repeat):
                callback()

    def _claim(self, payload: str) -> None:
        if self._session:
            self._session.send(self._claim_topic, payload)

    def _receive(self, topic: str, _: Any, __: Any, message: MQTTMessage) -> None:
        if topic in (self._claim_topic, self.status_topic) or not self.twins.must_yield:
            for handler, retained in self._handlers.get(topic, ()):
                if retained or not message.retain:
                    self._handle(handler, message)

    def _handle(self, handler: Handler, message: MQTTMessage) -> None:
        try:
            handler(message.topic, bytes(message.payload))
        except UserError as error:
            self._dropped["refused_messages"] += 1
            log.warning("refused a message on %r: %s", message.topic[:200], error)
        except Exception:  # One bad message must not end the connection that all rooms share.
            log.exception("a message could not be handled")

    def _drain(self) -> None:
        if self.connected and not self._held:
            self._outbox.drain(self._send_confirmed)

    def _send_confirmed(self, topic: str, payload: bytes) -> int:
        assert self._session
        client = self._session.client
        client.on_publish = self._confirm  # Only now: it would slow each of a worker's reports.
        return client.publish(topic, payload, qos=1).mid

    def _confirm(self, _client: Any, _data: Any, number: int, *_: Any) -> None:
        self._outbox.confirm(number)
        asyncio.get_running_loop().call_soon(self._drain)  # Paho holds its locks just now.
