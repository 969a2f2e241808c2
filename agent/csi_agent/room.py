"""One room: its receivers' observations in, one report a second out."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from csi_agent.features.recent import HOLD_S
from csi_agent.link import Link
from csi_agent.methods.contract import Answer, Method, Second
from csi_agent.report import Occupancy, Report, answered, make_report, no_answer
from csi_agent.sensing.adaptation import OPERATIONS, Adaptation
from csi_agent.sensing.receiver import Observation
from csi_agent.sensing.roster import Roster
from csi_agent.site.keeper import Keeper

__all__ = ["OPERATIONS", "Room"]

STALE_S = 2 * HOLD_S  # a gap, and then the time that a front end takes to refill
REASONS = {
    "warming_up": "The first seconds of signal are being gathered.",
    "weak_signal": "The signal is too sparse, or feels people too little, for an answer.",
    "needs_adapting": "This model must be taught the room first.",
    "room_changed": "The room is no longer as it was taught. Teach it again.",
}


class Room:
    """For use from one thread. `live` adds wall time, and follows changes to the site's folder."""

    def __init__(
        self,
        method: Method,
        site_dir: Path | str | None = None,
        name: str = "room",
        live: bool = False,
        simulated: bool = False,
    ) -> None:
        self.method = method
        self.name = name
        self.simulated = simulated
        self._live = live
        self._keeper = Keeper(method, None if site_dir is None else Path(site_dir))
        self._adaptation = Adaptation(method, self._keeper)
        self._roster = Roster()
        self._t = 0
        self._install()
        self.report = self._report(self._judge({}, 0))

    @property
    def wanted(self) -> Mapping[str, Link]:
        """The link that each receiver should follow, where it matters."""
        gathering = self._adaptation.gathering
        return gathering.wanted if gathering else self._roster.wanted

    @property
    def needs_samples(self) -> bool:
        return self._adaptation.gathering is not None

    def step(self, t: int, observations: Mapping[str, Observation]) -> Report:
        """Take the second that ends at `t`. Seconds that were skipped count as silence."""
        elapsed_s = max(t - self._t, 1) if t >= self._t else STALE_S + 1
        self._t = t
        self._adaptation.step(observations)
        if self._live:
            self._keeper.watch()
        if self._keeper.fitted is not self._fitted:
            self._install()
        second = self._roster.update(observations, elapsed_s)
        self.report = self._report(self._judge(second, elapsed_s))
        return self.report

    def handle(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Answer one of OPERATIONS at once; what it starts goes on in later steps."""
        return self._adaptation.handle(request, self._roster.alive())

    def close(self) -> None:
        """Wait for a save that is under way."""
        self._keeper.close()

    def _install(self) -> None:
        self._fitted = self._keeper.fitted
        self._tracker = self.method.tracker(self._fitted.head)
        self._roster.expect(self._fitted.links)
        self._zones = sorted({t.label.zone for t in self._fitted.taught if t.label.zone})
        self._held: Answer | None = None
        self._unanswered_s = 0

    def _judge(self, second: Second, elapsed_s: int) -> Occupancy:
        roster = self._roster
        has_signal = roster.has_signal
        self._unanswered_s += elapsed_s
        broken = not has_signal or roster.relinked or elapsed_s > HOLD_S + 1
        if self._held and (broken or self._unanswered_s > STALE_S):
            self._held = None
            self._tracker.resume()
        if not has_signal:
            self._unanswered_s = 0
            return no_answer(*roster.obstacle())
        if second:
            self._held, self._unanswered_s = self._tracker.step(second), 0
        answer = self._held or Answer(
            "weak_signal" if self._unanswered_s > STALE_S else "warming_up"
        )
        if answer.state == "ok":
            return answered(answer)
        return no_answer(answer.state, REASONS.get(answer.state, "The model has no answer."))

    def _report(self, occupancy: Occupancy) -> Report:
        signal = self._roster.signal(self._held.changed if self._held else ())
        adapted = self._fitted.head is not None
        report = make_report(
            self._t, self.name, self.simulated, occupancy, signal, adapted, self._zones
        )
        if self._live:
            report["time"] = round(time.time(), 3)
        if self._keeper.problem:
            report["site_problem"] = self._keeper.problem
        if self._adaptation.shown:
            report["adaptation"] = self._adaptation.progress()
        return report
