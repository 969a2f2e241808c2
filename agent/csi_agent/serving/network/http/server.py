"""`--http`: listens, and keeps the number of connections bounded."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from aiohttp import web

from csi_agent.config import Config, Http
from csi_agent.errors import UserError
from csi_agent.serving.network.connecting import is_loopback, listen_address, page_url, server_tls
from csi_agent.serving.network.http import guard
from csi_agent.serving.network.http.api import AgentApi, HomeApi, WorkerApi

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 256
HANDSHAKE_S = 5

# aiohttp logs a traceback for each request that is not HTTP. The guard logs our own faults.
_UNHEARD = logging.Logger("unheard", logging.CRITICAL)


def _address(settings: Http) -> tuple[str, int]:
    host, port = listen_address(settings)
    if not (guard.checked_token("http.token", settings.token) or is_loopback(host)):
        raise UserError(
            f"others could reach {host}, and who is in a room is private; set `token` under [http] "
            "in the config file (make one with `openssl rand -hex 16`), or listen at 127.0.0.1"
        )
    return host, port


@asynccontextmanager
async def serving(served: Any, config: Config) -> AsyncIterator[None]:
    """`served` is a home or a worker."""
    kind = WorkerApi if config.mqtt.role == "worker" else HomeApi if config.rooms else AgentApi
    api, settings, dropped = kind(served), config.http, served.dropped
    wanted = filter(None, [settings.listen, settings.proxy_listen])
    places = {text: _address(replace(settings, listen=text)) for text in wanted}
    url = page_url(settings, listen_address(settings)[0])
    files = settings.cert_file, settings.key_file
    tls = server_tls(*files) if any(files) else None
    app = web.Application(middlewares=[guard.guard(settings, dropped, api.note_refusal)])
    app.add_routes(api.routes())
    app.on_response_prepare.append(partial(guard.add_headers, settings))
    runner = web.AppRunner(
        app,
        access_log=None,
        logger=_UNHEARD,
        auto_decompress=False,
        handler_cancellation=True,
        shutdown_timeout=0.1,
    )

    def accept() -> asyncio.Protocol:
        """Connections that say nothing must neither use up descriptors nor lock others out."""
        assert runner.server
        transports = (each.transport for each in runner.server.connections)
        others = [t for t in transports if t and not t.is_closing()]
        if len(others) >= MAX_CONNECTIONS:
            next(t for t in others if t not in api.streaming).abort()
            dropped["crowded_out_clients"] += 1
        return runner.server()

    async with AsyncExitStack() as parts:
        await runner.setup()
        parts.push_async_callback(runner.cleanup)
        for text, (host, port) in places.items():
            try:
                listener = await asyncio.get_running_loop().create_server(
                    accept, host, port, ssl=tls, ssl_handshake_timeout=HANDSHAKE_S if tls else None
                )
            except OSError as error:
                why = os.strerror(error.errno) if error.errno and error.errno > 0 else error
                raise UserError(f"cannot listen at {text}: {why}; change --http") from None
            parts.callback(listener.close)
        log.info("the live page is at %s", url or settings.proxy_listen)
        yield
