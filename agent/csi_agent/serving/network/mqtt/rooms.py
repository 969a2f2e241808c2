"""A folder's rooms over one connection, as they come, go and change their names."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from functools import partial

from csi_agent.config import Config
from csi_agent.serving.daemon.hub import Hub
from csi_agent.serving.home.managed import ManagedHome
from csi_agent.serving.network.mqtt.broker import Broker
from csi_agent.serving.network.mqtt.home_assistant import config_topic
from csi_agent.serving.network.mqtt.speaker import Speaker
from csi_agent.serving.network.mqtt.topics import OFFLINE, ONLINE, Topics
from csi_agent.serving.network.mqtt.twins import Twins

RETAINED = ("status", "signal", "hold")


@asynccontextmanager
async def serving(home: ManagedHome, config: Config) -> AsyncIterator[None]:
    status = Topics(config.mqtt.prefix).worker(f"home-{home.registry.id}", "status")
    broker = Broker(config.mqtt, status, home.dropped)
    async with broker.running():
        with closing(Names(home, broker)):
            yield


class RoomName:
    """A room's hold on its name. It speaks unless an elder twin has that name too.

    The connection's one last will is the home's, so a crash cannot set the room's status. For that
    reason `online` is repeated, and never retained.
    """

    def __init__(self, hub: Hub, broker: Broker, config: Config) -> None:
        self.name = hub.name
        self._broker = broker
        self._topic = partial(Topics(config.mqtt.prefix).room, hub.name)
        self._new_speaker = partial(Speaker, hub, broker, config)
        self.speaker: Speaker | None = self._new_speaker()
        twins = self._twins = Twins(partial(broker.send, self._topic("claim")), self.greet)
        hub.problems["twin"] = lambda: broker.twins.problem or twins.problem
        self._parts = ExitStack()
        self._parts.enter_context(broker.subscribed(self._topic("claim"), twins.hear_claim))
        self._parts.enter_context(broker.subscribed(self._topic("status"), twins.hear_status))

    def greet(self) -> None:
        if self._twins.must_yield:
            self._fall_silent()
        elif self._broker.connected:
            self.speaker = self.speaker or self._new_speaker()
            self.speaker.greet()
            self._broker.send(self._topic("status"), "", retain=True)
            self._broker.send(self._topic("status"), ONLINE)
        self._twins.claim()  # Last, so that an elder twin answers after all that was said here.

    def repeat(self) -> None:
        if self.speaker:
            self._broker.send(self._topic("status"), ONLINE)
        self._twins.repeat()

    def close(self) -> None:
        self._parts.close()
        if self.speaker:
            self.speaker.close()
            self._broker.send(self._topic("status"), OFFLINE, retain=True)
        self._twins.leave()

    def _fall_silent(self) -> None:
        if self.speaker:
            self.speaker.close()
            self.speaker = None


class Names:
    def __init__(self, home: ManagedHome, broker: Broker) -> None:
        self._home = home
        self._broker = broker
        self._names: dict[str, RoomName] = {}  # by the room's id
        self._ceded: set[str] = set()  # former names whose topics are a twin's
        self._parts = ExitStack()
        self._parts.enter_context(home.changes.subscribed(lambda _: self._follow()))
        broker.on_connect.append(self._greet)
        broker.on_repeat.append(self._repeat)
        self._follow()

    def close(self) -> None:
        self._parts.close()
        while self._names:
            self._names.popitem()[1].close()

    def _greet(self) -> None:
        self._clear_leftovers()
        for name in self._names.values():
            name.greet()

    def _repeat(self) -> None:
        for name in self._names.values():
            name.repeat()

    def _follow(self) -> None:
        hubs, before = self._home.hubs, self._names
        self._names = {k: n for k, n in before.items() if k in hubs and n.name == hubs[k].name}
        for key in before.keys() - self._names.keys():
            before[key].close()
            if not before[key].speaker:
                self._ceded.add(before[key].name)
        self._clear_leftovers()
        for key in hubs.keys() - self._names.keys():
            name = self._names[key] = RoomName(hubs[key], self._broker, self._home.config)
            if name.speaker and key in before and (earlier := before[key].speaker):
                name.speaker.succeed(earlier)
            name.greet()
        self._broker.buffer_for(len(hubs))

    def _clear_leftovers(self) -> None:
        """An empty retained message deletes what the broker kept, and an empty config a device."""
        registry, settings = self._home.registry, self._home.config.mqtt
        topics = []
        for old in registry.leftovers:
            if old.name not in {*registry.names.values(), *self._ceded}:
                topics += [Topics(settings.prefix).room(old.name, leaf) for leaf in RETAINED]
            if settings.discovery and all(room.device != old.device for room in registry.rooms):
                topics.append(config_topic(settings, old.device))
        if all(self._broker.send(topic, "", retain=True) for topic in topics):
            self._home.off_broker = registry.leftovers
        self._ceded &= {old.name for old in registry.leftovers}
