"""What each path answers, on an agent and on a worker. docs/network.md describes them."""

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from aiohttp import web

from csi_agent.errors import UserError
from csi_agent.report import Report
from csi_agent.serving.daemon.home import Home
from csi_agent.serving.daemon.hub import Hub
from csi_agent.serving.history import query, table, workbook
from csi_agent.serving.history.live import History
from csi_agent.serving.network import page
from csi_agent.serving.network.http import metrics
from csi_agent.serving.network.http.bodies import Bodies
from csi_agent.serving.network.http.guard import respond
from csi_agent.serving.network.http.posts import Posts
from csi_agent.serving.network.http.streams import Streams
from csi_agent.serving.network.messages import MAX_REQUEST_BYTES
from csi_agent.serving.network.summary import Summary

if TYPE_CHECKING:
    from csi_agent.serving.network.mqtt.worker import Worker

HEALTH = ("state", "reason", "receivers", "losses", "dropped", "attention")
OVERVIEW = "/page/overview.html"


class Api:
    """The paths that all have."""

    streaming: Collection[asyncio.Transport | None] = ()

    def __init__(self, history: History, reports: Callable[[], list[Report]]) -> None:
        self._history = history
        self._reports = reports

    def routes(self) -> list[web.RouteDef]:
        return [
            *(web.get(path, self._page) for path in page.FILES),
            web.get("/history", self._past),
            web.get("/history.csv", self._csv, allow_head=False),
            web.get("/history.xlsx", self._workbook, allow_head=False),
            web.get("/rooms", self._rooms),
            web.get("/metrics", self._scrape),
        ]

    def note_refusal(self, request: web.Request, refusal: UserError) -> None:
        pass

    def front_page(self, request: web.Request) -> str:
        return "/"

    async def _page(self, request: web.Request) -> web.Response:
        content, kind = page.read(self.front_page(request) if request.path == "/" else request.path)
        return web.Response(body=content, content_type=kind, charset="utf-8")

    async def _past(self, request: web.Request) -> web.Response:
        return _large(respond(await self._history.ask(_question(request))))

    async def _csv(self, request: web.Request) -> web.StreamResponse:
        question = _question(request)
        answer = await self._history.ask(question)
        response = web.StreamResponse(
            headers={
                "Content-Type": "text/csv; charset=utf-8",
                "Content-Disposition": 'attachment; filename="history.csv"',
            }
        )
        with suppress(ConnectionError):
            await response.prepare(request)
            try:
                await response.write(table.to_csv(answer, header=True).encode())
                while answer["next"]:
                    answer = await self._history.ask(question | {"from": answer["next"]})
                    await response.write(table.to_csv(answer, header=False).encode())
            except UserError:  # Half a table must not look like a whole one.
                if request.transport:
                    request.transport.abort()
        return response

    async def _workbook(self, request: web.Request) -> web.Response:
        question = _question(request)
        answers = [await self._history.ask(question)]
        while following := answers[-1]["next"]:
            workbook.check_size(answers)
            answers.append(await self._history.ask(question | {"from": following}))
        body = await asyncio.to_thread(workbook.to_xlsx, answers)
        headers = {"Content-Disposition": 'attachment; filename="history.xlsx"'}
        return web.Response(body=body, content_type=workbook.CONTENT_TYPE, headers=headers)

    async def _rooms(self, _: web.Request) -> web.Response:
        return _large(respond(self._reports()))

    async def _scrape(self, _: web.Request) -> web.Response:
        body = await asyncio.to_thread(metrics.exposition, self._reports())
        return _large(web.Response(body=body, headers={"Content-Type": metrics.CONTENT_TYPE}))


class AgentApi(Api):
    """The paths of each of an agent's rooms, which `?room=` chooses."""

    def __init__(self, home: Home) -> None:
        super().__init__(home.history, home.reports)
        self._home = home
        self._bodies = Bodies()
        self._posts = Posts(home, self._bodies)
        self._streams = Streams(home)
        self.streaming = self._streams.transports

    def routes(self) -> list[web.RouteDef]:
        return [
            *super().routes(),
            web.get("/report", self._report),
            web.get("/recent", self._recent),
            web.get("/stream", self._streams.serve, allow_head=False),
            web.get("/health", self._health),
            web.post("/request", self._request),
            web.post("/csi", self._posts.serve),
        ]

    def note_refusal(self, request: web.Request, refusal: UserError) -> None:
        self._posts.note_refusal(request, refusal)

    def _hub(self, request: web.Request) -> Hub:
        return self._home.hub(request.query.get("room"))

    async def _report(self, request: web.Request) -> web.Response:
        return respond(self._hub(request).report)

    async def _recent(self, request: web.Request) -> web.Response:
        return respond(await self._history.recent(self._hub(request).key))

    async def _past(self, request: web.Request) -> web.Response:
        answer = super()._past if request.query.keys() & query.FIELDS else self._recent
        return await answer(request)

    async def _health(self, request: web.Request) -> web.Response:
        report = dict(self._hub(request).report)
        well = report["state"] in ("ok", "warming_up")
        return respond({key: report[key] for key in HEALTH}, 200 if well else 503)

    async def _request(self, request: web.Request) -> web.Response:
        fields = await self._bodies.read(request, MAX_REQUEST_BYTES)
        if "room" in request.query and isinstance(fields, dict):
            fields.setdefault("room", request.query["room"])
        return respond(await self._home.request(fields))


class HomeApi(AgentApi):
    """A folder of rooms has a worker's overview, from which they are also set up."""

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._summary = Summary(home.history)

    def routes(self) -> list[web.RouteDef]:
        return [*super().routes(), web.get("/overview", self._overview)]

    def front_page(self, request: web.Request) -> str:
        return "/" if "room" in request.query else OVERVIEW

    async def _overview(self, request: web.Request) -> web.Response:
        home = self._home
        ids = {hub.name: key for key, hub in home.hubs.items()}
        setup = {"boards": home.list_boards(), "sources": [each.spec for each in home.sources]}
        rows = await self._summary.rows(home.reports(), request.query.get("timezone"))
        rooms = [row | {"id": ids[row["room"]]} for row in rows]
        return _overview(rooms, home.health()["problems"], connected=True, **setup)

    async def _health(self, request: web.Request) -> web.Response:
        if "room" in request.query:
            return await super()._health(request)
        health = self._home.health()
        return respond(health, 503 if health["problems"] else 200)


class WorkerApi(Api):
    def __init__(self, worker: "Worker") -> None:
        super().__init__(worker.history, worker.reports)
        self._worker = worker

    def routes(self) -> list[web.RouteDef]:
        return [
            *super().routes(),
            web.get("/overview", self._overview),
            web.get("/health", self._health),
        ]

    def front_page(self, request: web.Request) -> str:
        return OVERVIEW

    async def _overview(self, request: web.Request) -> web.Response:
        worker = self._worker
        rooms = await worker.overview.summary(request.query.get("timezone"), worker.obstacle)
        return _overview(rooms, worker.health()["problems"], connected=not worker.obstacle)

    async def _health(self, _: web.Request) -> web.Response:
        return respond(self._worker.health(), 503 if self._worker.obstacle else 200)


def _overview(rooms: list[dict], problems: list[str], **more: object) -> web.Response:
    about = {"time": round(time.time(), 3), "rooms": rooms, "problems": problems}
    return _large(respond(about | more))


def _question(request: web.Request) -> dict[str, str]:
    return {key: value for key, value in request.query.items() if key != "_"}  # a cache buster


def _large(response: web.Response) -> web.Response:
    response.enable_compression()  # if the client takes it
    return response
