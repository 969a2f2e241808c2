"""One running room, and all that an output needs from it: reports, CSI, requests, deliveries."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from csi_agent import __version__
from csi_agent.common.batch import Chunk
from csi_agent.common.link import parse_sender
from csi_agent.config import Config
from csi_agent.errors import UserError
from csi_agent.report import Attention, RefusedPoster, Report
from csi_agent.sensing.pipeline import AnyRoom, Pipeline
from csi_agent.serving.attention import attention
from csi_agent.serving.daemon.inbox import QUEUE_FULL, Inbox
from csi_agent.serving.history.live import History

log = logging.getLogger(__name__)

Item = TypeVar("Item")


class Feed(Generic[Item]):
    """Calls its subscribers on the sensing loop: they must not wait, nor change the item."""

    def __init__(self) -> None:
        self._subscribers: list[Callable[[Item], None]] = []

    def subscribe(self, subscriber: Callable[[Item], None]) -> None:
        self._subscribers.append(subscriber)

    @contextmanager
    def subscribed(self, subscriber: Callable[[Item], None]) -> Iterator[None]:
        self.subscribe(subscriber)
        try:
            yield
        finally:
            self._subscribers.remove(subscriber)

    def publish(self, item: Item) -> None:
        for subscriber in tuple(self._subscribers):
            try:
                subscriber(item)
            except Exception:  # A broken output must not take sensing down with it.
                log.exception("an output failed")


class Hub:
    """Use it on the event loop; only `inbox.put` is for other threads."""

    def __init__(
        self,
        key: str,
        room: AnyRoom,
        config: Config,
        history: History,
        dropped: Counter[str],
        wake: Callable[[], None],
    ) -> None:
        """`key` is the room's in the history. `wake` asks, from any thread, for a `sense`."""
        self.key = key
        self.name = self.device = config.room  # Home Assistant's ids derive from `device`.
        self.capacity = config.capacity
        self.inbox = Inbox(wake)
        self.reports: Feed[Report] = Feed()
        self.chunks: Feed[tuple[str, Chunk]] = Feed()  # with the receiver's name
        self.removal: Feed[None] = Feed()
        self.dropped = dropped
        self.source_health: Callable[[], list[dict[str, Any]]] = list
        # Outputs add how to ask them what is wrong, by its kind of attention, and whom they refuse.
        self.problems = {"history_problem": lambda: history.problem}
        self.refused: Callable[[], list[RefusedPoster]] = list
        self.page: str | None = None
        self._history = history
        self._senders = [parse_sender(sender) for sender in config.senders]
        self.take(room)

    def take(self, room: AnyRoom) -> None:
        """Sense with this room from now on."""
        self.room = room
        self._pipeline = Pipeline(room, self._senders)

    def close(self) -> None:
        self.inbox.close()
        self.removal.publish(None)

    @property
    def report(self) -> Report:
        """The latest report."""
        return self._complete(self.room.report)

    async def request(self, request: Any) -> Any:
        """Answer `status` or the room's requests. Raises nothing but UserError."""
        if operation(request) == "status":
            return self.report
        with only_user_errors():
            reply = self.room.handle(request)
            return reply if isinstance(reply, Mapping) else await reply

    def known_faults(self) -> list[Attention]:
        """What needs attention that no room can see."""
        found = [("refused_receiver", each["text"]) for each in self.refused()]
        found += [(kind, text) for kind, ask in self.problems.items() if (text := ask())]
        return [{"kind": kind, "text": text} for kind, text in found]

    def sense(self) -> None:
        """Take what has arrived. Call it at least once a second."""
        deliveries, now = self.inbox.take()
        while deliveries:  # One by one, so that each is freed once it has been thinned.
            receiver, chunk, arrival = deliveries.popleft()
            self.chunks.publish((receiver, chunk))
            self._pipeline.add(receiver, chunk, arrival)
        for report in self._pipeline.reports(now):
            whole = self._complete(report)
            self._history.add(self.key, whole)
            self.reports.publish(whole)

    def _complete(self, report: Report) -> Report:
        """Add what the room cannot know: how the sources, the queues and the outputs are doing."""
        sources = self.source_health()
        losses = Counter(report["losses"])
        for source in sources:
            losses.update(source["losses"])
        if self.inbox.dropped_packets:
            losses[QUEUE_FULL] = self.inbox.dropped_packets
        whole: Report = {
            **report,
            "room": self.name,
            "losses": dict(losses),
            "sources": sources,
            "dropped": dict(self.dropped),
            "capacity": self.capacity,
            "page": self.page,
            "version": __version__,
            "refused": self.refused(),
        }
        whole["attention"] = attention(whole, self.known_faults())
        return whole


@contextmanager
def only_user_errors() -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        log.exception("a request failed")
        raise UserError("the daemon could not do that; its log says why") from error


def operation(request: Any) -> str:
    if not isinstance(request, dict) or not isinstance(request.get("op"), str):
        raise UserError('expected a map that names its operation, such as {"op": "status"}')
    return request["op"]
