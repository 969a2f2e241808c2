"""An agent that answers for its own rooms, over one connection: reports out, commands in."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from functools import partial
from typing import cast

from csi_agent.config import Config
from csi_agent.report import Report
from csi_agent.serving.daemon.home import Home
from csi_agent.serving.daemon.hub import Hub
from csi_agent.serving.home.managed import ManagedHome
from csi_agent.serving.network.connecting import page_url
from csi_agent.serving.network.messages import to_json
from csi_agent.serving.network.mqtt import commands
from csi_agent.serving.network.mqtt.broker import Broker
from csi_agent.serving.network.mqtt.home_assistant import Device, config_topic
from csi_agent.serving.network.mqtt.topics import OFFLINE, ONLINE, Topics
from csi_agent.serving.room import Room

RETAINED = ("status", "signal", "hold")


@asynccontextmanager
async def serving(home: Home, config: Config) -> AsyncIterator[None]:
    topics = Topics(config.mqtt.prefix)
    if isinstance(home, ManagedHome):  # A connection has only one last will.
        status = topics.worker(f"home-{home.registry.id}", "status")
    else:
        status = topics.room(config.room, "status")
    broker = Broker(config.mqtt, status, home.dropped)
    speakers = Speakers(home, broker)
    broker.on_connect.append(speakers.follow)
    with home.changes.subscribed(lambda _: speakers.follow()):
        async with broker.running():
            with closing(speakers):
                speakers.follow()
                yield


class Speakers:
    """One for each of a home's rooms, as they come, go and change their names."""

    def __init__(self, home: Home, broker: Broker) -> None:
        self._home = home
        self._broker = broker
        self._speakers: dict[str, Speaker] = {}

    def follow(self) -> None:
        hubs, before = self._home.hubs, self._speakers
        self._speakers = {k: s for k, s in before.items() if k in hubs and s.name == hubs[k].name}
        for key in before.keys() - self._speakers.keys():
            before[key].close()
        if isinstance(self._home, ManagedHome) and self._broker.connected:
            self._clear_leftovers(self._home)
        for key in hubs.keys() - self._speakers.keys():
            speaker = self._speakers[key] = Speaker(hubs[key], self._broker, self._home.config)
            speaker.answer()
            if key in before and speaker.device and (earlier := before[key].device):
                speaker.device.succeed(earlier)
            if self._broker.connected:
                speaker.greet()
        self._broker.buffer_for(len(hubs))

    def close(self) -> None:
        for speaker in self._speakers.values():
            speaker.close()
        self._speakers.clear()
        self._broker.on_connect.remove(self.follow)

    def _clear_leftovers(self, home: ManagedHome) -> None:
        """An empty retained message deletes what the broker kept, and an empty config a device."""
        rooms, settings = home.registry.rooms, home.config.mqtt
        topics = []
        for old in home.registry.leftovers:
            if all(room.name != old.name for room in rooms):
                topics += [Topics(settings.prefix).room(old.name, leaf) for leaf in RETAINED]
            if settings.discovery and all(room.device != old.device for room in rooms):
                topics.append(config_topic(settings, old.device))
        if all(self._broker.send(topic, "", retain=True) for topic in topics):
            home.off_broker = home.registry.leftovers


class Speaker:
    """One room on the broker under one name, be it an agent's or an edge's."""

    def __init__(self, hub: Hub, broker: Broker, config: Config) -> None:
        self.name = hub.name
        self.device: Device | None = None
        self._hub = hub
        self._broker = broker
        self._config = config
        self._topic = partial(Topics(config.mqtt.prefix).room, hub.name)
        self._parts = ExitStack()
        hub.problems["twin"] = lambda: broker.twins.problem
        broker.on_connect.append(self.greet)
        self._parts.callback(broker.on_connect.remove, self.greet)
        if config.mqtt.discovery:
            self.device = self._parts.enter_context(closing(Device(hub, broker, config)))

    def answer(self) -> None:
        """Publish the room's reports and obey its commands, as a worker does for an edge."""

        def publish(report: Report) -> None:
            self._broker.deliver(self._topic("report"), to_json(report).encode())

        def obey(_topic: str, payload: bytes) -> None:
            reply = commands.answer(cast(Room, self._hub.room), payload)
            self._broker.send(self._topic("reply"), reply)

        self._parts.enter_context(self._hub.reports.subscribed(publish))
        self._parts.enter_context(self._broker.subscribed(self._topic("command"), obey))

    def greet(self) -> None:
        page = page_url(self._config.http, self._broker.local_address)
        self._hub.page = f"{page}?room={self._hub.key}" if page and self._config.rooms else page
        if self.device:
            self.device.announce()
        self._say(ONLINE)

    def close(self) -> None:
        self._parts.close()
        self._say(OFFLINE)

    def _say(self, status: str) -> None:
        if self._topic("status") != self._broker.status_topic:  # which the broker sees to
            self._broker.send(self._topic("status"), status, retain=True)
