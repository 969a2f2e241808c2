"""`--http`: listens, and keeps the number of connections bounded."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web

from csi_agent.config import Config, Http
from csi_agent.daemon.hub import Hub
from csi_agent.errors import UserError
from csi_agent.network.connecting import parse_url, server_tls
from csi_agent.network.http import guard
from csi_agent.network.http.api import Api

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 256
HANDSHAKE_S = 5

# aiohttp logs a traceback for each request that is not HTTP. The guard logs our own faults.
_UNHEARD = logging.Logger("unheard", logging.CRITICAL)


@asynccontextmanager
async def serving(hub: Hub, config: Config) -> AsyncIterator[None]:
    settings = config.http
    host, port = _address(settings)
    files = settings.cert_file, settings.key_file
    tls = server_tls(*files) if any(files) else None
    api = Api(hub, config)
    app = web.Application(middlewares=[guard.guard(settings.token, hub.dropped)])
    app.add_routes(api.routes())
    app.on_response_prepare.append(guard.add_headers)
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
            next(t for t in others if t not in api.streams.transports).abort()
            hub.dropped["crowded_out_clients"] += 1
        return runner.server()

    async with AsyncExitStack() as parts:
        parts.enter_context(hub.reports.subscribed(api.remember))
        await runner.setup()
        parts.push_async_callback(runner.cleanup)
        try:
            listener = await asyncio.get_running_loop().create_server(
                accept, host, port, ssl=tls, ssl_handshake_timeout=HANDSHAKE_S if tls else None
            )
        except OSError as error:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise UserError(f"cannot listen at {settings.listen}: {why}; change --http") from None
        parts.callback(listener.close)
        shown = f"[{host}]" if ":" in host else host
        log.info("the live page is at %s://%s:%d/", "https" if tls else "http", shown, port)
        yield


def _address(settings: Http) -> tuple[str, int]:
    text = settings.listen or ""
    example = "HOST:PORT for --http, such as 127.0.0.1:8080"
    url, port = parse_url(f"127.0.0.1:{text}" if text.isdigit() else text, {"http": 0}, example)
    host = url.hostname or ""
    if not port or "@" in url.netloc:
        raise UserError(f"expected {example}")
    if not (guard.checked_token("http.token", settings.token) or guard.is_loopback(host)):
        raise UserError(
            f"others could reach {host}, and who is in a room is private; set `token` under [http] "
            "in the config file (make one with `openssl rand -hex 16`), or listen at 127.0.0.1"
        )
    return host, port
