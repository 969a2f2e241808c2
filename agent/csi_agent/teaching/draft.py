"""Lessons that wait in memory, and reach the site together or not at all."""

from dataclasses import dataclass, field
from pathlib import Path

from csi_agent.common.label import Label
from csi_agent.common.link import Link
from csi_agent.errors import UserError
from csi_agent.estimating.contract import Method
from csi_agent.report import Score
from csi_agent.teaching import changes
from csi_agent.teaching.changes import Outcome
from csi_agent.teaching.gathering import MAX_BYTES, Gathered, Gathering
from csi_agent.teaching.scoring import Tally
from csi_agent.teaching.site.manifest import Contents

REFUSED = "refused"  # the draft in which a lone lesson waits, in case the user insists on it
GOOD_SHARE = 0.8  # of a check's seconds that are right
POOR_CHECK = (
    "That is too often wrong. If people did as asked, add this visit to the site, so that it "
    "learns from it. If a later check is no better, measure the placement, or add a receiver."
)


@dataclass
class Draft:
    """A series that a client saves at once, the visit of a walk test, or one refused lesson."""

    name: str = REFUSED
    fresh: bool = False
    add: bool = False
    force: bool = False
    run: str | None = None
    lessons: dict[Label, Gathered] = field(default_factory=dict)
    tallies: dict[Label, Tally] = field(default_factory=dict)  # of a walk test
    latest: Label | None = None  # the last one begun, even if it failed

    def links_for(self, label: Label, site: Contents) -> dict[str, Link]:
        """The links that the next lesson must be on: the site's, and the other lessons'."""
        if sum(lesson.size_bytes for lesson in self.lessons.values()) > MAX_BYTES:
            raise UserError(f"The draft holds over {MAX_BYTES >> 20} MB; save it first.")
        links = {} if self.fresh else changes.links_to_keep(site, label, self.add)
        for lesson in self.lessons.values():
            links = lesson.links | links
        return links

    def keep(self, gathering: Gathering, tally: Tally | None) -> Outcome:
        lesson = gathering.finish()
        if not self.force:
            changes.refuse_if_moved(lesson)
        self.lessons[lesson.label] = lesson
        if not tally:
            return Outcome(f"Gathered {lesson.label}.", lesson.warnings)
        self.tallies[lesson.label] = tally
        words = (
            f"With {lesson.label}, the site was right in {tally.right} of {tally.seconds} seconds."
        )
        if tally.right < tally.seconds:
            words += f" When wrong, it mostly said {tally.usual_mistake()}."
        if len(self.tallies) > 1:
            score = self.score(tally)
            share = score["right"] / score["seconds"]
            words += f" In this whole check it was right {share:.0%} of the time."
        is_poor = tally.right < GOOD_SHARE * tally.seconds
        return Outcome(words, lesson.warnings + [POOR_CHECK] * is_poor)

    def score(self, latest: Tally) -> Score:
        tallies = (self.tallies | {latest.label: latest}).values()
        return {"right": sum(t.right for t in tallies), "seconds": sum(t.seconds for t in tallies)}

    def save(self, path: Path, method: Method, last: Gathering | None = None) -> Outcome:
        """If the site refuses the lessons, they stay here."""
        if last:
            self.lessons[last.label] = last.finish()
        options = self.fresh, self.add, self.force, self.run
        outcome = changes.teach(path, method, [*self.lessons.values()], *options)
        self.lessons.clear()
        return outcome
