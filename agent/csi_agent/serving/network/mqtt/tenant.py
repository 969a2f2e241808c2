"""One of a worker's rooms: the ordinary Room, with the broker on either side of it."""

import math
import time
import zlib
from collections.abc import Callable, Mapping

import orjson

from csi_agent.common.controls import Settings
from csi_agent.common.link import Link
from csi_agent.report import Attention, Report
from csi_agent.sensing.features.recent import HOLD_S
from csi_agent.serving.attention import attention
from csi_agent.serving.network.mqtt import answers, commands
from csi_agent.serving.network.mqtt.features import PLAIN_ROOM, Message
from csi_agent.serving.room import Room

LOST = "seconds_not_received"  # its name among a report's losses


class Tenant:
    def __init__(
        self, room: Room, send: Callable[[str, bytes | str], None], defaults: Settings | None = None
    ) -> None:
        """`send` takes the last level of one of this room's topics, and a payload.

        `defaults` are the worker's own settings, which the edge's override.
        """
        self._defaults = defaults or {}
        self._configured: Settings | None = None
        self.room = room
        self.heard = time.monotonic()
        self._send = send
        self._t, self._time = 0, -math.inf  # of the edge's latest message
        self._lost_s = 0
        self._about = PLAIN_ROOM
        self._steered: tuple[Mapping[str, Link], bool] | None = None
        self._steering = b""

    def take(self, message: Message) -> Report | None:
        if (message.t, message.time) == (self._t, self._time):  # Sent again after a reconnection.
            return None
        if self._t:
            self._lost_s += max(message.t - self._t - 1, 0)
        self._t, self._time, self.heard = message.t, message.time, time.monotonic()
        self.room.simulated = message.simulated
        self._about = message.about
        if (configured := message.about["settings"]) != self._configured:
            self._configured = configured
            self.room.configure(self._defaults | configured)
        report = self.room.step(message.t, message.observations)
        self._publish(report, message.time, message.about["attention"])
        self._steer(message.steering)
        return report

    def tick(self, now: float) -> None:
        """Once a second. Without its edge the room goes on, in silence."""
        if (silent_s := int(now - self.heard)) > HOLD_S:
            report = self.room.step(self._t + silent_s, {})
            reason = "The edge has stopped publishing. Check that it runs and reaches the broker."
            self._publish(
                {**report, "reason": reason},
                self._time + silent_s,
                [{"kind": "offline", "text": reason}],
            )

    def obey(self, command: bytes) -> None:
        reply = commands.answer(self.room, command)
        self._steer()
        self._send("reply", reply)

    def _publish(self, report: Report, edge_time: float, known: list[Attention]) -> None:
        """On the edge's clock, so that the answer to a delayed second never passes for new."""
        report["time"] = round(edge_time, 3)
        if self._lost_s:
            report["losses"][LOST] = self._lost_s
        report["capacity"], report["page"] = self._about["capacity"], self._about["page"]
        report["version"] = self._about["version"]
        report["attention"] = attention(report, known)
        self._send("report", orjson.dumps(report, option=orjson.OPT_SERIALIZE_NUMPY))

    def _steer(self, followed: int | None = None) -> None:
        """Say what the room needs when that changes, or the edge shows that it has not heard."""
        needs = self.room.wanted, self.room.needs_samples
        if changed := needs != self._steered:
            self._steered, self._steering = needs, answers.steering(*needs)
        if changed or followed not in (None, zlib.crc32(self._steering)):
            self._send("steering", self._steering)
