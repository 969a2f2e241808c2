"""One room on the broker under one name, be it an agent's or an edge's."""

from contextlib import ExitStack, closing
from functools import partial
from typing import cast

from csi_agent.config import Config
from csi_agent.report import Report
from csi_agent.serving.daemon.hub import Hub
from csi_agent.serving.network.connecting import page_url
from csi_agent.serving.network.messages import to_json
from csi_agent.serving.network.mqtt import commands
from csi_agent.serving.network.mqtt.broker import Broker
from csi_agent.serving.network.mqtt.home_assistant import Device
from csi_agent.serving.network.mqtt.topics import Topics
from csi_agent.serving.room import Room


class Speaker:
    def __init__(self, hub: Hub, broker: Broker, config: Config) -> None:
        self._device: Device | None = None
        self._hub = hub
        self._broker = broker
        self._config = config
        self._topic = partial(Topics(config.mqtt.prefix).room, hub.name)
        self._parts = ExitStack()
        if config.mqtt.discovery:
            self._device = self._parts.enter_context(closing(Device(hub, broker, config)))
        if config.mqtt.role != "edge":  # An edge's worker reports and obeys for it.
            self._parts.enter_context(hub.reports.subscribed(self._publish))
            self._parts.enter_context(broker.subscribed(self._topic("command"), self._obey))

    def greet(self) -> None:
        """Call this on each new connection."""
        page = page_url(self._config.http, self._broker.local_address)
        self._hub.page = f"{page}?room={self._hub.key}" if page and self._config.rooms else page
        if self._device:
            self._device.announce()

    def succeed(self, earlier: "Speaker") -> None:
        """Go on where the room was under its old name."""
        if self._device and earlier._device:
            self._device.succeed(earlier._device)

    def close(self) -> None:
        self._parts.close()

    def _publish(self, report: Report) -> None:
        self._broker.deliver(self._topic("report"), to_json(report).encode())

    def _obey(self, _topic: str, payload: bytes) -> None:
        reply = commands.answer(cast(Room, self._hub.room), payload)
        self._broker.send(self._topic("reply"), reply)
