"""One room: its receivers' observations in, one report a second out."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from csi_agent.common.controls import Settings
from csi_agent.common.link import Link
from csi_agent.errors import UserError
from csi_agent.estimating.contract import Answer, Method, Second
from csi_agent.report import Occupancy, Report, answered, make_report, no_answer
from csi_agent.sensing.features.recent import HOLD_S
from csi_agent.sensing.pairing import Members
from csi_agent.sensing.receiver import Observation
from csi_agent.sensing.roster import Roster
from csi_agent.teaching.flow import Flow
from csi_agent.teaching.requests import OPERATIONS, checked
from csi_agent.teaching.site.keeper import Keeper
from csi_agent.teaching.site.settings import RoomSettings, SettingsNote

__all__ = ["OPERATIONS", "Room"]

STALE_S = 2 * HOLD_S  # a gap, and then the time that a front end takes to refill
SAVE_S = 600  # between stores of what the tracker has learned: seldom, for an SD card
REASONS = {
    "warming_up": "The first seconds of signal are being gathered.",
    "weak_signal": "Too few packets arrive, or in too few bursts, for an answer.",
    "needs_adapting": "This model must be taught the room first.",
    "room_changed": "The room is no longer as it was taught. Teach it again.",
}


class Room:
    """For use from one thread.

    A `live` one adds wall time, follows changes to the site's folder, and keeps notes there that
    outlive a restart. Any other gives the same reports whenever it is given the same seconds.
    """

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
        self._flow = Flow(method, self._keeper, remembers=live)
        note = self._keeper.read_note("settings", SettingsNote) if live else None
        self._settings = RoomSettings(**note or {})
        self._corrections = 0
        self._unsaved_s = 0  # that the tracker has taken
        self._stepped = time.time()  # when it took the latest
        self._t = 0
        self.report: Report
        self.start_over()
        if live:
            self._keeper.restore(self._tracker, self._fitted)

    @property
    def wanted(self) -> Mapping[str, Link]:
        """The link that each receiver should follow, where it matters."""
        gathering = self._flow.gathering
        return gathering.wanted if gathering else self._roster.wanted

    @property
    def needs_samples(self) -> bool:
        return self._flow.needs_samples

    def step(self, t: int, observations: Mapping[str, Observation]) -> Report:
        """Take the second that ends at `t`. Seconds that were skipped count as silence."""
        elapsed_s = max(t - self._t, 1) if t >= self._t else STALE_S + 1
        self._t = t
        self._flow.step(observations)
        if self._live:
            self._keeper.watch()
        if self._keeper.fitted is not self._fitted:
            self._follow_site()
        second = self._roster.update(observations, elapsed_s)
        answer = self._flow.answer = self._judge(second, elapsed_s)
        self.report = self._report(answer)
        if self._unsaved_s >= SAVE_S:
            self._save()
        return self.report

    def handle(self, request: Mapping[str, Any]) -> Mapping[str, Any]:
        """Answer one of OPERATIONS at once; what it starts goes on in later steps."""
        fields = checked(request)
        if fields["op"] == "settings":
            del fields["op"]
            self._adjust(self._settings.choose(fields))
            return self.report["settings"]
        if fields["op"] == "correct":
            self._correct(fields["count"])
            return {"count": fields["count"]}
        return self._flow.handle(fields, self._roster.alive(), self._roster.members)

    def admit(self, members: Members) -> None:
        """From now on, listen to these boards alone."""
        self._roster.members = members
        self._roster.expect(self._fitted.manifest.contents.links)
        self.report = {**self.report, "receivers": self._roster.signal()["receivers"]}

    def configure(self, settings: Settings) -> None:
        """Take the settings of the command line and the config file."""
        self._adjust(self._settings.configure(settings))

    def start_over(self) -> None:
        """Forget all that was heard, as for another recording."""
        self._roster = Roster()
        self._t = 0
        self._install()
        self.report = self._report(self._judge({}, 0))

    def close(self) -> None:
        """Wait for a change that is under way, and store what should outlive a restart."""
        self._flow.close()
        self._save()
        self._keeper.close()

    def _install(self) -> None:
        self._fitted = self._keeper.fitted
        self._tracker = self.method.tracker(self._fitted.head)
        self._tracker.adjust(self._settings.controls)
        self._roster.expect(self._fitted.manifest.contents.links)
        self._held: Answer | None = None
        self._unanswered_s = 0  # while there is a signal
        self._interrupted, self._gap_s = False, 0  # since the tracker's last step

    def _follow_site(self) -> None:
        """The new tracker inherits what the old one learned, unless the site started afresh."""
        old, origin = self._tracker, self._fitted.manifest.contents.origin
        self._install()
        if origin == self._fitted.manifest.contents.origin and (state := old.save()):
            self._tracker.restore(state, max(time.time() - self._stepped, 0))

    def _adjust(self, settings: RoomSettings) -> None:
        before, self._settings = self._settings, settings
        self._tracker.adjust(settings.controls)
        self.report = {**self.report, "settings": self._in_force()}
        if self._live and settings != before and (settings.chosen or before.chosen):
            self._keeper.write_note("settings", vars(settings))

    def _in_force(self) -> Settings:
        return cast(Settings, vars(self._settings.controls))

    def _correct(self, count: int) -> None:
        if not self._held or self.report["state"] != "ok":
            raise UserError(f"There is no answer to correct. {self.report['reason']}")
        self._tracker.correct(count)
        self._corrections += 1
        # This stands until the tracker's next step, which a gap in the signal may delay.
        told = Answer(count=count, confidence=1, count_range=(count, count), basis="held")
        self._held = replace(told, changed=self._held.changed, countable=self._held.countable)
        self.report = {**self.report, **answered(self._held), "corrections": self._corrections}
        self._unsaved_s += 1
        self._save()

    def _save(self) -> None:
        if self._live and self._unsaved_s:
            self._keeper.save(self._tracker.save(), self._fitted, self._stepped)
        self._unsaved_s = 0

    def _judge(self, second: Second, elapsed_s: int) -> Occupancy:
        roster = self._roster
        has_signal = roster.has_signal
        self._unanswered_s += elapsed_s
        self._gap_s += elapsed_s
        broken = not has_signal or roster.relinked or elapsed_s > HOLD_S + 1
        if self._held and (broken or self._unanswered_s > STALE_S):
            self._held, self._interrupted = None, True
        if not has_signal:
            self._unanswered_s = 0
            return no_answer(*roster.obstacle())
        if second:
            if self._interrupted:
                self._tracker.resume(self._gap_s)
            self._interrupted, self._gap_s = False, 0
            self._held, self._unanswered_s = self._tracker.step(second), 0
            self._unsaved_s, self._stepped = self._unsaved_s + 1, time.time()
        answer = self._held or Answer(
            "weak_signal" if self._unanswered_s > STALE_S else "warming_up"
        )
        if answer.state == "ok":
            return answered(answer)
        fault = roster.fault() if answer.state in ("warming_up", "weak_signal") else None
        usual = REASONS.get(answer.state, "The model has no answer.")
        return no_answer(answer.state, fault or answer.reason or usual)

    def _report(self, occupancy: Occupancy) -> Report:
        signal = self._roster.signal(self._held.changed if self._held else ())
        adapted, zones = self._fitted.head is not None, self._fitted.manifest.contents.zones
        report = make_report(self._t, self.name, self.simulated, occupancy, signal, adapted, zones)
        report["settings"] = self._in_force()
        if self._live:
            report["corrections"] = self._corrections
            report["time"] = round(time.time(), 3)
            report["guide_revision"] = self._flow.revision
        if self._keeper.problem:
            report["site_problem"] = self._keeper.problem
        if self._flow.shown:
            report["adaptation"] = self._flow.progress()
        return report
