"""Puts the daemon together, runs it until it is told to stop, and takes it apart again."""

import asyncio
import logging
import signal
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path

from csi_agent.common import controls
from csi_agent.config import Config, paths, worker_socket
from csi_agent.errors import UserError
from csi_agent.estimating import methods
from csi_agent.estimating.contract import Method
from csi_agent.input.sources import Source
from csi_agent.sensing.pipeline import AnyRoom
from csi_agent.serving.daemon import network, server, systemd
from csi_agent.serving.daemon.home import Home
from csi_agent.serving.daemon.listener import listen
from csi_agent.serving.daemon.receivers import receiving
from csi_agent.serving.home import registry
from csi_agent.serving.home.managed import ManagedHome
from csi_agent.serving.room import Room

log = logging.getLogger(__name__)


async def serve(config: Config, sources: Sequence[Source], config_file: Path | None = None) -> None:
    network.check(config)
    systemd.warn_if_unable()
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with AsyncExitStack() as parts:
        if config.mqtt.role == "worker":
            work = await _working(config, parts)
        else:
            work = await _sensing(config, sources, config_file, parts)
        working = asyncio.create_task(work)
        working.add_done_callback(lambda _: stop.set())
        systemd.notify("READY=1")
        await stop.wait()
        systemd.notify("STOPPING=1")
        working.cancel()
        with suppress(asyncio.CancelledError):
            await working  # If it failed, so does the daemon, and systemd starts a fresh one.
    log.info("stopped")


async def _working(config: Config, parts: AsyncExitStack) -> Coroutine:
    """Start every part of a worker, and give the loop that drives them."""
    listener = systemd.activated_socket()
    if not listener and config.socket != paths.default_socket():
        listener = parts.enter_context(listen(config.socket))
    elif not listener:
        try:
            listener = parts.enter_context(listen(worker_socket(config.mqtt.group)))
        except UserError as error:  # It was not asked for, and the rooms do not need it.
            log.warning("`csi-agent history` cannot reach this worker: %s", error)
    worker = await parts.enter_async_context(network.worker(config))
    if listener:
        await parts.enter_async_context(server.serving(worker, listener))
    return worker.run()


async def _sensing(
    config: Config, sources: Sequence[Source], config_file: Path | None, parts: AsyncExitStack
) -> Coroutine:
    """Start every part of an agent, and give the loop that drives them."""
    if not (sources or config.http.listen or config.rooms):
        raise UserError(
            "no source of CSI is named; give --source (try `--source sim`), "
            "or `sources` in the file given to --config"
        )
    # The socket comes first: a second daemon must stop here, before it touches site or radio.
    listener = systemd.activated_socket() or parts.enter_context(listen(config.socket))
    method = methods.load(config.model)
    open_home = _many_rooms if config.rooms else _lone_room
    home = await open_home(config, sources, method, parts)
    home.config_file = config_file
    await parts.enter_async_context(server.serving(home, listener))
    await parts.enter_async_context(network.serving(home, config))
    parts.enter_context(receiving(sources, home.sink))
    site = "on the worker" if config.mqtt.role == "edge" else config.site
    log.info(
        "listening at %s; %s; sources: %s",
        listener.getsockname(),
        f"rooms in {config.rooms}" if config.rooms else f"site {site}",
        " ".join(source.spec for source in sources) or "none",
    )
    return home.run()


async def _lone_room(
    config: Config, sources: Sequence[Source], method: Method, parts: AsyncExitStack
) -> Home:
    simulated = any(source.simulated for source in sources)
    room: AnyRoom
    if config.mqtt.role == "edge":
        room = network.edge(config, method, simulated)
    else:
        local = Room(method, config.site, config.room, live=True, simulated=simulated)
        room = parts.enter_context(closing(local))
        local.configure(controls.given(config))
    home = Home(config, sources)
    await parts.enter_async_context(home.history.running())
    home.add(config.room, room)
    return home


async def _many_rooms(
    config: Config, sources: Sequence[Source], method: Method, parts: AsyncExitStack
) -> Home:
    assert config.rooms
    home = ManagedHome(config, sources, method, parts.enter_context(registry.owning(config.rooms)))
    await parts.enter_async_context(home.history.running())
    parts.callback(home.close)
    await home.start()
    return home
