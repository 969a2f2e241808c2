"""What each path answers. docs/network.md describes them."""

from collections import deque

from aiohttp import web
from prometheus_client import generate_latest

from csi_agent.config import Config
from csi_agent.daemon.hub import Hub
from csi_agent.network import page
from csi_agent.network.http import metrics, posts
from csi_agent.network.http.bodies import Bodies
from csi_agent.network.http.guard import respond
from csi_agent.network.http.streams import Streams
from csi_agent.network.messages import MAX_REQUEST_BYTES

HISTORY_S = 600
METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Api:
    def __init__(self, hub: Hub, config: Config) -> None:
        self.streams = Streams(hub)
        self._hub = hub
        self._bodies = Bodies()
        self._posts = posts.Posts(hub, bool(config.sources))
        self._metrics = metrics.registry(hub)
        self._counts: deque[int | None] = deque(maxlen=HISTORY_S)

    def routes(self) -> list[web.RouteDef]:
        return [
            *(web.get(path, self._page) for path in page.FILES),
            web.get("/report", self._report),
            web.get("/stream", self.streams.serve, allow_head=False),
            web.get("/history", self._history),
            web.get("/health", self._health),
            web.get("/metrics", self._scrape),
            web.post("/request", self._request),
            web.post("/csi", self._csi),
        ]

    def remember(self, report: dict) -> None:
        self._counts.append(report["count"])

    async def _page(self, request: web.Request) -> web.Response:
        content, kind = page.read(request.path)
        return web.Response(body=content, content_type=kind, charset="utf-8")

    async def _report(self, _: web.Request) -> web.Response:
        return respond(self._hub.report)

    async def _history(self, _: web.Request) -> web.Response:
        return respond({"counts": list(self._counts)})

    async def _health(self, _: web.Request) -> web.Response:
        report = self._hub.report
        well = report["state"] in ("ok", "warming_up")
        health = {key: report[key] for key in ("state", "reason", "receivers", "losses", "dropped")}
        return respond(health, 200 if well else 503)

    async def _scrape(self, _: web.Request) -> web.Response:
        body = generate_latest(self._metrics)
        return web.Response(body=body, headers={"Content-Type": METRICS_TYPE})

    async def _request(self, request: web.Request) -> web.Response:
        return respond(await self._hub.request(await self._bodies.read(request, MAX_REQUEST_BYTES)))

    async def _csi(self, request: web.Request) -> web.Response:
        post = await self._bodies.read(request, posts.MAX_BYTES)
        return respond({"packets": self._posts.take(post, request.remote)})
