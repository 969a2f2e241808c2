"""Puts the daemon together, runs it until it is told to stop, and takes it apart again."""

import asyncio
import logging
import signal
from collections.abc import Sequence
from contextlib import AsyncExitStack, closing, suppress
from importlib import import_module
from types import ModuleType

from csi_agent import methods
from csi_agent.config import Config
from csi_agent.daemon import logs, server, systemd
from csi_agent.daemon.hub import Hub
from csi_agent.daemon.listener import listen
from csi_agent.daemon.receivers import receiving
from csi_agent.errors import UserError
from csi_agent.link import parse_sender
from csi_agent.sensing.room import Room
from csi_agent.sources import Source

log = logging.getLogger(__name__)


async def serve(config: Config, sources: Sequence[Source]) -> None:
    networked = config.http.listen or config.mqtt.url
    if not (sources or networked):
        raise UserError(
            "no source of CSI is named; give --source (try `--source sim`), "
            "or `sources` in the file given to --config"
        )
    systemd.warn_if_unable()
    senders = [parse_sender(sender) for sender in config.senders]
    async with AsyncExitStack() as parts:
        # The socket comes first: a second daemon must stop here, before it touches site or radio.
        listener = systemd.activated_socket() or parts.enter_context(listen(config.socket))
        simulated = any(source.simulated for source in sources)
        method = methods.load(config.model)
        room = Room(method, config.site, config.room, live=True, simulated=simulated)
        parts.enter_context(closing(room))
        hub = Hub(room, sources, senders)
        parts.enter_context(hub.reports.subscribed(logs.Changes().note))
        await parts.enter_async_context(server.serving(hub, listener))
        if networked:
            await parts.enter_async_context(_network().serving(hub, config))
        sensing = asyncio.create_task(hub.run())
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, sensing.cancel)
        parts.enter_context(receiving(sources, hub.inbox))
        log.info(
            "listening at %s; site %s; sources: %s",
            listener.getsockname(),
            config.site,
            " ".join(source.spec for source in sources) or "none",
        )
        systemd.notify("READY=1")
        with suppress(asyncio.CancelledError):
            await sensing
        systemd.notify("STOPPING=1")
    log.info("stopped")


def _network() -> ModuleType:
    try:
        return import_module("csi_agent.network")
    except ModuleNotFoundError as error:
        raise UserError(
            f"--http and --mqtt need {error.name}; run: pip install 'csi-agent[network]'"
        ) from None
