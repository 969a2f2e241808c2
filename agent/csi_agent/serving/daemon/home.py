"""A daemon's rooms, what they share, and the one loop that senses them all.

A lone room is a home of one. `home/managed.py` adds rooms that change while it runs.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from csi_agent import __version__
from csi_agent.config import Config
from csi_agent.errors import UserError, quoted
from csi_agent.input.fleet.links import ends_of
from csi_agent.input.sources import Source, Spec
from csi_agent.report import RefusedPoster, Report
from csi_agent.sensing.pipeline import AnyRoom
from csi_agent.serving.daemon import logs
from csi_agent.serving.daemon.hub import Feed, Hub, only_user_errors, operation
from csi_agent.serving.daemon.receivers import Sink
from csi_agent.serving.daemon.systemd import Watchdog
from csi_agent.serving.history.live import History
from csi_agent.serving.home import lone
from csi_agent.serving.home.registry import Registry, choose

if TYPE_CHECKING:  # A source is loaded only if the config names it.
    from csi_agent.input.sources.boards import BoardsSource

TICK_S = 1.0
LISTED = ("state", "count", "count_text", "occupied", "adapted", "capacity", "attention")


class Home:
    """Use it on the event loop. Hubs go by the key of their history."""

    is_managed = False

    def __init__(self, config: Config, sources: Sequence[Source]) -> None:
        self.config = config
        self.config_file: Path | None = None  # which a backup carries
        self.sources = sources
        fleets = [source for source in sources if Spec.parse(source.spec).kind == "boards"]
        self._fleets = cast("list[BoardsSource]", fleets)
        self.hubs: dict[str, Hub] = {}
        self.changes: Feed[None] = Feed()  # A room was added, renamed or removed.
        self.dropped: Counter[str] = Counter()  # what outputs gave up on; they add to it
        self.refused: Callable[[], list[RefusedPoster]] = list  # The HTTP server sets it.
        self.history = History(config.history, config.history_file, self.dropped)
        self._loop = asyncio.get_running_loop()
        self._awake = asyncio.Event()
        self._due: set[str] = set()  # rooms whose inbox holds something

    def add(self, key: str, room: AnyRoom) -> Hub:
        hub = Hub(key, room, self.config, self.history, self.dropped, partial(self._wake, key))
        hub.source_health = partial(self._source_health, key)
        hub.refused = partial(self._refused_in, key)
        hub.reports.subscribe(logs.Changes(self.is_managed).note)
        self.hubs[key] = hub
        return hub

    def hub(self, name: Any = None) -> Hub:
        """The room with that name or id, or else the only one."""
        return self.hubs[choose(name, {key: hub.name for key, hub in self.hubs.items()})]

    def hub_of(self, receiver: str) -> Hub | None:
        """The room that takes a receiver's CSI."""
        return self.hub()

    @property
    def sink(self) -> Sink:
        return self.hub().inbox

    def reports(self) -> list[Report]:
        return [hub.report for hub in self._by_name()]

    def health(self) -> dict[str, Any]:
        problems = [self.history.problem, *(source.problem for source in self.sources)]
        problems += [each["text"] for each in self.refused()]
        return {
            "version": __version__,
            "rooms": len(self.hubs),
            "dropped": self.dropped,
            "problems": [each for each in problems if each],
        }

    async def request(self, request: Any) -> Any:
        """Answer for the home, or pass a request on to the room that it names."""
        if (op := operation(request)) == "history":
            with only_user_errors():
                return await self.history.ask(request)
        if op == "rooms":
            return self.list_rooms()
        if op == "boards":
            return self.list_boards()
        if op == "blink_board":
            return self._blink(request.get("board"))
        if op.endswith(("_room", "_board", "_capacity")) and not self.is_managed:
            raise UserError(
                "this daemon has the one room of its config; for rooms and boards that change "
                "while it runs, start it with --rooms DIR"
            )
        fields = dict(request)
        return await self.hub(fields.pop("room", None)).request(fields)

    def list_rooms(self) -> list[dict[str, Any]]:
        boards, rooms = self.list_boards(), []
        for hub in self._by_name():
            report = dict(hub.report)
            own = [board["name"] for board in boards if board["room"] == hub.name]
            about = {"name": hub.name, "id": hub.key, "boards": own}
            rooms.append(about | {key: report[key] for key in LISTED})
        return rooms

    def list_boards(self) -> list[dict[str, Any]]:
        """Only our own boards have a `state`, and say `why` they measure nothing."""
        own = self._own_boards()
        return [
            row | {key: own.get(row["name"], {}).get(key) for key in ("state", "why")}
            for row in self._list_boards()
        ]

    @property
    def registry(self) -> Registry:
        """The lone room, as a folder of rooms would have it."""
        return lone.registry(self.config, {b["name"]: b["address"] for b in self._list_boards()})

    def site_of(self, room_id: str) -> Path:
        return self.config.site

    async def run(self) -> None:
        watchdog, tick_at = Watchdog(), 0.0
        while True:
            alarm = self._loop.call_later(tick_at - time.monotonic(), self._awake.set)
            await self._awake.wait()
            alarm.cancel()
            self._awake.clear()
            if time.monotonic() >= tick_at:  # Silent rooms report too.
                tick_at = time.monotonic() + TICK_S
                self._tick()
                self._due.update(self.hubs)
                watchdog.feed()
            for _ in range(len(self._due)):
                if (key := self._due.pop()) in self.hubs:
                    self._sense(key)
            if self._due:
                self._awake.set()

    def _source_health(self, key: str) -> list[dict[str, Any]]:
        return [source.health() for source in self.sources]

    def _refused_in(self, key: str) -> list[RefusedPoster]:
        return self.refused()

    def _own_boards(self) -> dict[str, dict[str, Any]]:
        return {b["name"]: b for source in self._fleets for b in source.health()["fleet"]}

    def _list_boards(self) -> list[dict[str, Any]]:
        report = self.hub().report
        known = {n: b for source in report["sources"] for n, b in source.get("boards", {}).items()}
        own = {name: board for name, board in self._own_boards().items() if board["group"]}
        rates = dict.fromkeys(own, 0.0)
        for name, receiver in report["receivers"].items():
            board = ends_of(name)[0]
            rates[board] = rates.get(board, 0) + receiver["rate_hz"]
        return [
            {"name": name, "address": (known | own).get(name, {}).get("address")}
            | {"room": report["room"], "rate_hz": round(rate_hz, 1)}
            for name, rate_hz in rates.items()
        ]

    def _blink(self, wanted: Any) -> dict:
        own = [board for board in self.list_boards() if board["state"]]
        if not (meant := [each for each in own if wanted in (each["name"], each["address"])]):
            raise UserError(
                f"no board with our firmware is known as {quoted(wanted, 80)}, and no other can "
                "blink; `csi-agent boards` lists their names"
            )
        if meant[0]["state"] in ("away", "refused"):
            raise UserError(f"the board {meant[0]['name']} cannot blink: {meant[0]['why']}")
        for source in self._fleets:
            source.blink(meant[0]["name"])
        return {}

    def _wake(self, key: str) -> None:
        """From a source's thread."""
        self._due.add(key)
        if len(self._due) == 1:
            self._loop.call_soon_threadsafe(self._awake.set)

    def _sense(self, key: str) -> None:
        """If a lone room fails, so does the daemon, and systemd starts a fresh one."""
        self.hubs[key].sense()

    def _tick(self) -> None:
        """Once a second."""

    def _by_name(self) -> list[Hub]:
        return sorted(self.hubs.values(), key=lambda hub: hub.name)
