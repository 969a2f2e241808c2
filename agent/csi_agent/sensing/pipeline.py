"""Timeline, receivers and room joined up in one process."""

from collections.abc import Awaitable, Collection, Iterable, Iterator, Mapping
from typing import Any, Protocol

from csi_agent.common.batch import Chunk
from csi_agent.common.link import Link
from csi_agent.errors import UserError
from csi_agent.estimating.contract import Method
from csi_agent.report import Report
from csi_agent.sensing.receiver import Observation, Receivers
from csi_agent.sensing.timeline import Cut, Timeline


class AnyRoom(Protocol):
    """A Room, or an edge that stands in for one that a worker runs."""

    method: Method
    simulated: bool
    report: Report

    @property
    def wanted(self) -> Mapping[str, Link]: ...

    def step(self, t: int, observations: Mapping[str, Observation]) -> Report: ...

    def handle(self, request: Mapping[str, Any]) -> Mapping | Awaitable[Mapping]: ...


class Pipeline:
    """Live: `add` chunks and ask for `reports`, with the host's monotonic time."""

    def __init__(self, room: AnyRoom, senders: Collection[int] = ()) -> None:
        self.room = room
        self._timeline = Timeline()
        self._receivers = Receivers(room.method, senders)

    def add(self, name: str, chunk: Chunk, now: float) -> None:
        self._timeline.add(name, chunk, now)

    def reports(self, now: float) -> Iterator[Report]:
        """Call this after adding, and at least once a second."""
        return self.play(self._timeline.seconds(now))

    def play(self, cuts: Iterable[Cut], at_once: int = 1) -> Iterator[Report]:
        """Each step is quicker on many seconds at once, since its code stays in the CPU's cache."""
        observed: list[tuple[int, dict[str, Observation]]] = []
        try:
            for t, heard in cuts:
                observed.append((t, self._receivers.observe(heard, self.room.wanted)))
                # Which links are wanted can change only when a receiver comes or goes.
                is_steady = heard.keys() == self.room.report["receivers"].keys()
                if len(observed) >= at_once or not is_steady:
                    due, observed = observed, []
                    yield from self._judge(due)
        except UserError:  # A file broke off. What came before it still counts.
            yield from self._judge(observed)
            raise
        yield from self._judge(observed)

    def _judge(self, observed: list[tuple[int, dict[str, Observation]]]) -> list[Report]:
        reports = [self.room.step(t, observations) for t, observations in observed]
        for report in reports:
            report["losses"].update(self._timeline.losses)
        return reports
