"""An agent with one room, which has the connection and its last will to itself."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from csi_agent.config import Config
from csi_agent.serving.daemon.home import Home
from csi_agent.serving.network.mqtt.broker import Broker
from csi_agent.serving.network.mqtt.speaker import Speaker
from csi_agent.serving.network.mqtt.topics import Topics


@asynccontextmanager
async def serving(home: Home, config: Config) -> AsyncIterator[Broker]:
    hub = home.hub()
    broker = Broker(config.mqtt, Topics(config.mqtt.prefix).room(hub.name, "status"), home.dropped)
    hub.problems["twin"] = lambda: broker.twins.problem
    with closing(Speaker(hub, broker, config)) as speaker:
        broker.on_connect.append(speaker.greet)
        async with broker.running():
            yield broker
