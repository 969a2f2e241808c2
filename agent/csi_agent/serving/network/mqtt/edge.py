"""An edge: it stands in for its room, which a worker runs from the features that it publishes."""

import asyncio
import secrets
import time
import zlib
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from csi_agent import __version__
from csi_agent.common import controls
from csi_agent.common.link import Link
from csi_agent.common.schema import check
from csi_agent.config import Config
from csi_agent.errors import UserError
from csi_agent.estimating.contract import Method
from csi_agent.report import Report, make_report, no_answer, read_report
from csi_agent.sensing.features.recent import HOLD_S
from csi_agent.sensing.receiver import Observation
from csi_agent.sensing.roster import Roster
from csi_agent.serving.daemon.home import Home
from csi_agent.serving.network.messages import to_json
from csi_agent.serving.network.mqtt import agent, answers, features
from csi_agent.serving.network.mqtt.broker import Broker
from csi_agent.serving.network.mqtt.topics import ONLINE, Topics, features_leaf

REPLY_S = 10
FIRST_ANSWER_S = 2


@asynccontextmanager
async def serving(home: Home, config: Config) -> AsyncIterator[None]:
    hub = home.hub()
    edge = hub.room
    assert isinstance(edge, Edge)

    def about() -> features.About:
        return {
            "capacity": config.capacity,
            "page": hub.page,
            "attention": hub.known_faults(),
            "settings": controls.given(config),
            "version": __version__,
        }

    async with agent.serving(home, config) as broker:
        edge.join(broker, about)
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
        self._answer: Report | None = None
        self._asked: dict[str, asyncio.Future[dict]] = {}
        self._room = config.room
        self._roster = Roster()
        self._t = 0
        self.report = self._report(time.time(), observed=False)

    def join(self, broker: Broker, about: Callable[[], features.About]) -> None:
        self._broker, self._about = broker, about
        broker.subscribe(self._topics.worker(self._group, "status"), self._hear_status, True)
        broker.subscribe(self.topic("report"), self._hear_report)
        broker.subscribe(self.topic("steering"), self._hear_steering)
        broker.subscribe(self.topic("reply"), self._hear_reply)
        broker.on_connect.append(partial(self._hear_status, "", b""))

    def step(self, t: int, observations: Mapping[str, Observation]) -> Report:
        self._roster.update(observations, max(t - self._t, 1))
        self._t, now = t, round(time.time(), 3)
        message = features.Message(
            t, now, self.simulated, self._steering, observations, self._about()
        )
        packed = features.pack(message, self.method, self._needs_samples)
        self._broker.deliver(self.topic(features_leaf(self._group)), packed)
        self.report = self._report(now)
        return self.report

    async def handle(self, request: Mapping[str, Any]) -> dict[str, Any]:
        ref = secrets.token_hex(8)
        try:
            command = to_json({**request, "ref": ref})
        except (TypeError, ValueError):
            raise UserError("expected a request of text, finite numbers and lists") from None
        if not (self._worker_is_online and self._broker.send(self.topic("command"), command)):
            raise self._unanswered(request)
        asked = self._asked[ref] = asyncio.get_running_loop().create_future()
        try:
            await asyncio.wait([asked], timeout=REPLY_S)
        finally:
            del self._asked[ref]
        if not asked.done():
            raise self._unanswered(request)
        return answers.reply(asked.result(), request["op"])

    def _report(self, now: float, observed: bool = True) -> Report:
        """The worker's latest report while that is fresh; otherwise what the edge itself knows."""
        signal, latest = self._roster.signal(), self._answer
        if latest and not self._refusal and abs(now - latest.get("time", 0)) <= HOLD_S:
            return {
                **latest,
                "t": self._t,
                "time": now,
                "room": self._room,
                "simulated": self.simulated,
                "packets": signal["packets"],
                "losses": latest["losses"].copy(),
            }
        awaited = self._worker_is_online and not latest and self._t <= FIRST_ANSWER_S
        if observed and not awaited:
            occupancy = no_answer("no_worker", self._obstacle())
        elif self._roster.has_signal:
            occupancy = no_answer("warming_up", "The worker's first answer is on its way.")
        else:
            occupancy = no_answer(*self._roster.obstacle())
        report = make_report(self._t, self._room, self.simulated, occupancy, signal, None, [])
        report["time"] = now
        return report

    def _unanswered(self, request: Mapping[str, Any]) -> UserError:
        reading = request["op"] in ("labels", "guide")
        return UserError("The labels cannot be read. " * reading + self._obstacle())

    def _obstacle(self) -> str:
        if not self._broker.connected:
            return f"There is {self._broker.problem}."
        if not self._worker_is_online:
            return f"No worker serves the group {self._group!r}. Start one."
        if self._refusal:
            return f"The worker refuses this room: {self._refusal}."
        return (
            "No answer comes from the worker. It may have too many rooms, or the broker may hang."
        )

    def _hear_status(self, _topic: str, payload: bytes) -> None:
        self._worker_is_online = payload == ONLINE.encode()
        self._broker.hold(not self._worker_is_online)

    def _hear_report(self, _topic: str, payload: bytes) -> None:
        self._answer = read_report(answers.read(payload))

    def _hear_steering(self, _topic: str, payload: bytes) -> None:
        steering = check(answers.read(payload), answers.Steering, "the steering")
        self.wanted = {name: Link.from_map(link) for name, link in steering["wanted"].items()}
        self._needs_samples, self._refusal = steering["samples"], steering["refusal"]
        self._steering = zlib.crc32(payload)

    def _hear_reply(self, _topic: str, payload: bytes) -> None:
        reply = check(answers.read(payload), dict, "the reply")
        asked = self._asked.get(check(reply.get("ref"), str | None, "`ref`"))
        if asked and not asked.done():
            asked.set_result(reply)
