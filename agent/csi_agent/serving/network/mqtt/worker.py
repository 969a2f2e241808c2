"""A worker: one model, and a room for each edge of its group."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from typing import Any

from csi_agent import __version__
from csi_agent.common import controls
from csi_agent.config import Config
from csi_agent.errors import UserError
from csi_agent.estimating import methods
from csi_agent.report import Report
from csi_agent.sensing.features.recent import HOLD_S
from csi_agent.serving.daemon.hub import operation
from csi_agent.serving.daemon.rooms import Rooms
from csi_agent.serving.daemon.systemd import Watchdog
from csi_agent.serving.history.live import History
from csi_agent.serving.network.messages import to_json
from csi_agent.serving.network.mqtt import answers
from csi_agent.serving.network.mqtt.broker import Broker
from csi_agent.serving.network.mqtt.features import Message, Reader
from csi_agent.serving.network.mqtt.overview import Overview, Roll
from csi_agent.serving.network.mqtt.tenant import Tenant
from csi_agent.serving.network.mqtt.topics import Topics, features_leaf, identifier, room_at
from csi_agent.serving.room import Room
from csi_agent.teaching.site import notes

log = logging.getLogger(__name__)

FORGET_S = 600  # A room that is silent for this long gives up its place.
HEALTH_S = 10
ROLL_S = 600  # between writes of the list of rooms, while none comes or goes
GATHER_S = 0.1  # Messages cost a third less in a run, while their code is in the CPU's cache.
MAX_EARLY_MESSAGES = 32  # kept while a room's site is being opened


@asynccontextmanager
async def serving(config: Config) -> AsyncIterator["Worker"]:
    """Its broker is yet to be started."""
    worker = Worker(config)
    log.info("working for the group %r; sites in %s", config.mqtt.group, config.site)
    async with worker.history.running():
        with closing(worker):
            yield worker


class Worker:
    """Rooms go by their topic level."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._topics = topics = Topics(config.mqtt.prefix)
        self._method = methods.load(config.model)
        self._reader = Reader(self._method, config.mqtt.max_rooms)
        self._rooms = Rooms(self._method, self._evict)
        self._early: dict[str, deque[Message]] = {}
        self._tenants: dict[str, Tenant] = {}
        self._unanswered: list[tuple[str, Message]] = []  # Both are emptied by `_work`.
        self._unsent: list[tuple[str, bytes | str]] = []
        self._seconds_taken = 0
        self.dropped: Counter[str] = Counter()
        self.broker = Broker(
            config.mqtt, topics.worker(config.mqtt.group, "status"), self.dropped, GATHER_S
        )
        self.broker.subscribe(topics.every_room(features_leaf(config.mqtt.group)), self._take)
        self.broker.subscribe(topics.every_room("command"), self._obey)
        self.history = History(config.history, config.history_file, self.dropped)
        self.overview = Overview(self.history, config.mqtt.max_rooms)
        self._roll_note = f"rooms-{identifier(config.mqtt.group)}"
        self._roll: Roll = {}
        if config.http.listen:
            self._roll = notes.read(config.site, self._roll_note, Roll) or {}
            self.overview.recall(self._roll)
            self.broker.subscribe(topics.every_room("report"), self._hear_report)
            self.broker.subscribe(topics.every_room("status"), self._hear_status, retained=True)

    @property
    def obstacle(self) -> str | None:
        return None if self.broker.connected else f"The worker has {self.broker.problem}."

    def reports(self) -> list[Report]:
        return self.overview.reports(self.obstacle)

    def health(self) -> dict[str, Any]:
        problems = self.obstacle, self.broker.twins.problem, self.history.problem
        return {
            "version": __version__,
            "rooms": len(self._tenants),
            "failed_rooms": len(self._rooms.failed),
            "seconds_taken": self._seconds_taken,
            "cpu_s": round(time.process_time(), 2),
            "dropped": self.dropped,
            "problems": [each for each in problems if each],
        }

    async def request(self, request: Any) -> dict[str, Any]:
        if operation(request) != "history":
            raise UserError("this is a worker, which answers only `history`; ask the room's edge")
        return await self.history.ask(request)

    async def run(self) -> None:
        watchdog, health_due = Watchdog(), 0.0
        while True:
            await asyncio.sleep(1 - time.monotonic() % 1)
            watchdog.feed()
            now = time.monotonic()
            self._rooms.forget_failures()
            for level, tenant in list(self._tenants.items()):
                if now - tenant.heard > FORGET_S:
                    self._rooms.close(level)
                elif self.broker.connected:
                    self._rooms.isolated(level, tenant.tick, now)
            if now >= health_due and self._send_health():
                health_due = now + HEALTH_S
                self._rooms.later(partial(self._keep_roll, self.overview.roll(ROLL_S)))

    def close(self) -> None:
        self._rooms.shut_down()
        self._keep_roll(self.overview.roll())

    def _keep_roll(self, roll: Roll) -> None:
        """A broker that restarts forgets the rooms that are offline, and they must stay listed."""
        if self._config.http.listen and roll != self._roll:
            self._roll = roll
            try:
                notes.write(self._config.site, self._roll_note, roll)
            except OSError as error:
                log.warning("a restart will forget the rooms that are offline: %s", error)

    def _take(self, topic: str, payload: bytes) -> None:
        level = self._topics.level_in(topic)
        try:
            message = self._reader.unpack(payload)
            if level in self._tenants:
                self._work_soon()
                self._unanswered.append((level, message))
            else:
                self._early_messages(level).append(message)
            self._seconds_taken += 1
        except UserError as refusal:
            self._send(level, "steering", answers.steering({}, False, str(refusal)))
            raise

    def _work_soon(self) -> None:
        if not (self._unanswered or self._unsent):
            asyncio.get_running_loop().call_soon(self._work)

    def _work(self) -> None:
        """Answer all that came, and then send it all: that is quicker than one by one."""
        unanswered, self._unanswered = self._unanswered, []
        for level, message in unanswered:
            if tenant := self._tenants.get(level):
                self._rooms.isolated(level, self._answer, level, tenant, message)
        unsent, self._unsent = self._unsent, []
        for topic, payload in unsent:
            if not self.broker.send(topic, payload):
                self.dropped["mqtt_messages"] += 1

    def _obey(self, topic: str, payload: bytes) -> None:
        level = self._topics.level_in(topic)
        if tenant := self._tenants.get(level):  # Any other room is somebody else's.
            self._rooms.isolated(level, tenant.obey, payload)

    def _hear_report(self, topic: str, payload: bytes) -> None:
        tenant = self._tenants.get(level := self._topics.level_in(topic))
        if not tenant or time.monotonic() - tenant.heard > HOLD_S:  # Otherwise it is our own.
            self.overview.hear_report(level, payload)

    def _hear_status(self, topic: str, payload: bytes) -> None:
        self.overview.hear_status(self._topics.level_in(topic), payload)

    def _early_messages(self, level: str) -> deque[Message]:
        """Where a room's messages wait until it is open. The first one opens it."""
        if level in self._rooms.failed:
            raise UserError(self._rooms.failed[level][0])
        if level not in self._rooms:
            name, limit = room_at(level), self._config.mqtt.max_rooms
            if len(self._rooms) >= limit:
                raise UserError(f"it has {limit} rooms already; raise max_rooms, or add a worker")
            site = self._config.site / identifier(name)
            self._rooms.open(level, site, name, partial(self._admit, level))
            self._early[level] = deque(maxlen=MAX_EARLY_MESSAGES)
        return self._early[level]

    def _admit(self, level: str, room: Room) -> None:
        send, defaults = partial(self._send, level), controls.given(self._config)
        tenant = self._tenants[level] = Tenant(room, send, defaults)
        for message in self._early.pop(level):
            self._answer(level, tenant, message)

    def _answer(self, level: str, tenant: Tenant, message: Message) -> None:
        if report := tenant.take(message):
            self.overview.add(level, report)

    def _evict(self, level: str, _fault: str | None) -> None:
        self._tenants.pop(level, None)
        self._early.pop(level, None)

    def _send(self, level: str, leaf: str, payload: bytes | str) -> None:
        self._work_soon()
        self._unsent.append((self._topics.at(level, leaf), payload))

    def _send_health(self) -> bool:
        topic = self._topics.worker(self._config.mqtt.group, "health")
        return self.broker.send(topic, to_json(self.health()))
