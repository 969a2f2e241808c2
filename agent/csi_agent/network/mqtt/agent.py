"""An agent that answers for its own room: reports out, commands in."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from csi_agent.config import Config
from csi_agent.daemon.hub import Hub
from csi_agent.network.connecting import page_url
from csi_agent.network.messages import to_json
from csi_agent.network.mqtt import commands
from csi_agent.network.mqtt.broker import Broker
from csi_agent.network.mqtt.home_assistant import announcing
from csi_agent.network.mqtt.topics import Topics
from csi_agent.report import Report
from csi_agent.room import Room


@asynccontextmanager
async def serving(hub: Hub, config: Config) -> AsyncIterator[None]:
    topics, room = Topics(config.mqtt.prefix), hub.room
    assert isinstance(room, Room)
    broker = Broker(config.mqtt, topics.room(config.room, "status"), hub.dropped)

    def publish(report: Report) -> None:
        broker.deliver(topics.room(config.room, "report"), to_json(report).encode())

    def obey(_topic: str, payload: bytes) -> None:
        broker.send(topics.room(config.room, "reply"), commands.answer(room, payload))

    broker.subscribe(topics.room(config.room, "command"), obey)
    with hub.reports.subscribed(publish):
        async with joined(hub, broker, config):
            yield


@asynccontextmanager
async def joined(hub: Hub, broker: Broker, config: Config) -> AsyncIterator[None]:
    """What a lone agent and an edge both are on the broker."""

    def find_page() -> None:
        hub.page = page_url(config.http, broker.local_address)

    broker.on_connect.append(find_page)
    hub.problems["twin"] = lambda: broker.twins.problem
    with announcing(hub, broker, config):
        async with broker.running():
            yield
