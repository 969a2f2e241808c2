"""Starts the parts of the `network` extra. Each is imported only if the config asks for it."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

from csi_agent.config import Config
from csi_agent.errors import UserError
from csi_agent.estimating.contract import Method
from csi_agent.sensing.pipeline import AnyRoom
from csi_agent.serving.daemon.home import Home


def check(config: Config) -> None:
    """Refuse settings that the role would ignore."""
    role = config.mqtt.role
    if role != "agent" and not config.mqtt.url:
        raise UserError(f"the role {role} needs a broker; give --mqtt URL")
    if config.rooms and role != "agent":
        raise UserError(
            f"with --rooms the daemon counts for itself, and cannot have the role {role}; "
            "leave --role out. A worker on the same broker still lists its rooms"
        )
    if config.rooms and config.send.url:
        raise UserError(
            "--send would pour all rooms' CSI into one room of the other agent; leave it out, or "
            "give it to a daemon without --rooms"
        )
    if role == "worker" and (config.sources or config.send.url):
        raise UserError("a worker takes no --source or --send; give those to its edges")


def edge(config: Config, method: Method, simulated: bool) -> AnyRoom:
    return _part("mqtt.edge").Edge(config, method, simulated)


@asynccontextmanager
async def worker(config: Config) -> AsyncIterator[Any]:
    async with _part("mqtt.worker").serving(config) as served, AsyncExitStack() as parts:
        if config.http.listen:
            await parts.enter_async_context(_part("http.server").serving(served, config))
        async with served.broker.running():
            yield served


@asynccontextmanager
async def serving(home: Home, config: Config) -> AsyncIterator[None]:
    """Every network input and output that the config turns on."""
    wanted = {
        "http.server": config.http.listen,
        "http.sender": config.send.url,
        "mqtt.rooms" if config.rooms else f"mqtt.{config.mqtt.role}": config.mqtt.url,
    }
    async with AsyncExitStack() as parts:
        for name in filter(wanted.get, wanted):
            await parts.enter_async_context(_part(name).serving(home, config))
        yield


def _part(name: str) -> ModuleType:
    try:
        return import_module(f"csi_agent.serving.network.{name}")
    except ModuleNotFoundError as error:
        raise UserError(
            f"--http, --mqtt and --send need the network extra, and {error.name} is missing; "
            "in csi-agent's folder run: pip install '.[network]'"
        ) from None
