"""An edge: it stands in for its room, which a worker runs from the features that it publishes."""

import asyncio
import secrets
import zlib
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from csi_agent.config import Config
from csi_agent.daemon.hub import Hub
from csi_agent.errors import UserError
from csi_agent.features.recent import HOLD_S
from csi_agent.link import Link
from csi_agent.methods.contract import Method
from csi_agent.network.messages import shaped, to_json
from csi_agent.network.mqtt import answers, features
from csi_agent.network.mqtt.broker import Broker
from csi_agent.network.mqtt.home_assistant import announcing
from csi_agent.network.mqtt.topics import ONLINE, Topics, features_leaf
from csi_agent.sensing.receiver import Observation
from csi_agent.sensing.room import Room

REPLY_S = 10


@asynccontextmanager
async def serving(hub: Hub, config: Config) -> AsyncIterator[None]:
    edge = hub.room
    assert isinstance(edge, Edge)
    broker = Broker(config.mqtt, edge.topic("status"), hub.dropped)
    edge.join(broker)
    with announcing(hub, broker, config):
        async with broker.running():
            yield


class Edge:
    """Its reports repeat the worker's latest answer, so every output works as on a lone agent."""

    def __init__(self, config: Config, method: Method, simulated: bool) -> None:
        self.method = method
        self.simulated = simulated
        self.wanted: dict[str, Link] = {}
        self._group = config.mqtt.group
        self._topics = Topics(config.mqtt.prefix)
        self.topic = partial(self._topics.room, config.room)
        self._needs_samples = self._worker_is_online = False
        self._steering = 0
        self._refusal: str | None = None
        self._answer: dict[str, Any] | None = None
        self._asked: dict[str, asyncio.Future[dict]] = {}
        # A room that is given no features, for what the edge knows by itself: its receivers.
        self._own = Room(method, None, config.room, live=True, simulated=simulated)
        self.report = self._own.report

    def join(self, broker: Broker) -> None:
        self._broker = broker
        broker.subscribe(self._topics.worker(self._group, "status"), self._hear_status, True)
        broker.subscribe(self.topic("report"), self._hear_report)
        broker.subscribe(self.topic("steering"), self._hear_steering)
        broker.subscribe(self.topic("reply"), self._hear_reply)
        broker.on_connect.append(partial(self._hear_status, "", b""))

    def step(self, t: int, observations: Mapping[str, Observation]) -> dict[str, Any]:
        self._own.simulated = self.simulated
        own = self._own.step(
            t,
            {
                name: Observation(seen.link, None, None, seen.packets, seen.used, seen.losses)
                for name, seen in observations.items()
            },
        )
        message = features.Message(t, own["time"], self.simulated, self._steering, observations)
        packed = features.pack(message, self.method, self._needs_samples)
        self._broker.deliver(self.topic(features_leaf(self._group)), packed)
        if self._answer and not self._refusal and abs(own["time"] - self._answer["time"]) <= HOLD_S:
            mine = {key: own[key] for key in ("t", "time", "room", "packets", "simulated")}
            self.report = self._answer | mine
        elif self._worker_is_online and not self._answer and t <= 2:  # It is on its way.
            self.report = own
        else:
            self.report = own | {"state": "no_worker", "reason": self._obstacle()}
        return self.report

    async def handle(self, request: Mapping[str, Any]) -> dict[str, Any]:
        ref = secrets.token_hex(8)
        try:
            command = to_json({**request, "ref": ref})
        except (TypeError, ValueError):
            raise UserError("expected a request of text, finite numbers and lists") from None
        if not (self._worker_is_online and self._broker.send(self.topic("command"), command)):
            raise UserError(self._obstacle())
        asked = self._asked[ref] = asyncio.get_running_loop().create_future()
        try:
            await asyncio.wait([asked], timeout=REPLY_S)
        finally:
            del self._asked[ref]
        if not asked.done():
            raise UserError(self._obstacle())
        return answers.reply(asked.result(), request["op"])

    def _obstacle(self) -> str:
        if not self._broker.connected:
            return f"There is {self._broker.problem}."
        if not self._worker_is_online:
            return f"No worker serves the group {self._group!r}. Start one with `--role worker`."
        if self._refusal:
            return f"The worker refuses this room: {self._refusal}."
        return (
            "No answer comes from the worker. It may have too many rooms, or the broker may hang."
        )

    def _hear_status(self, _topic: str, payload: bytes) -> None:
        self._worker_is_online = payload == ONLINE.encode()
        self._broker.hold(not self._worker_is_online)

    def _hear_report(self, _topic: str, payload: bytes) -> None:
        self._answer = shaped(answers.read(payload), answers.REPORT, "the report")

    def _hear_steering(self, _topic: str, payload: bytes) -> None:
        steering = shaped(answers.read(payload), answers.STEERING, "the steering")
        self.wanted = {name: Link.from_map(link) for name, link in steering["wanted"].items()}
        self._needs_samples, self._refusal = steering["samples"], steering["refusal"]
        self._steering = zlib.crc32(payload)

    def _hear_reply(self, _topic: str, payload: bytes) -> None:
        reply = answers.read(payload)
        asked = self._asked.get(shaped(reply, {"ref": (str, None)}, "the reply")["ref"])
        if asked and not asked.done():
            asked.set_result(reply)
