"""Changes to a site. Each refits the head, happens whole or not at all, and can be undone."""

import os
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from csi_agent.common.label import EMPTY, Label
from csi_agent.common.link import Link
from csi_agent.errors import Refused, UserError
from csi_agent.estimating.contract import Head, Lesson, Method
from csi_agent.teaching import scoring, screening
from csi_agent.teaching.gathering import Gathered
from csi_agent.teaching.site import fitting
from csi_agent.teaching.site.manifest import Change, Contents, Visit
from csi_agent.teaching.site.store import Site, require, writing

MAX_LABELS, MAX_VISITS, MAX_UNDOS = 256, 1024, 20
MAX_TRIED = 16  # The fitted site is tried on only so many new lessons, to bound the time.
MAX_NAMED = 8  # labels in one message
WITHOUT_EMPTY = "Without the empty room the site has nothing to compare people with."
UNPROVEN = "How often it is right shows only on a later visit, in a walk test."


class Outcome(NamedTuple):
    message: str
    warnings: list[str]


def teach(
    path: Path,
    method: Method,
    lessons: Iterable[Gathered],
    fresh: bool = False,
    add: bool = False,
    force: bool = False,
    run: str | None = None,
    skip_refused: bool = False,
) -> Outcome:
    """Keep each lesson as a visit, in place of its label's earlier ones unless `add`.

    `fresh` forgets all that the site held. `force` keeps lessons that would be refused.
    `skip_refused` leaves those out, and teaches the rest.
    """
    if not (force or skip_refused):  # Refuse early, so that no empty folder is left behind.
        for lesson in (lessons := list(lessons)):
            refuse_if_moved(lesson)
    with writing(path) as site:
        before = Contents() if fresh else _with_levels(site)
        contents, warnings, new = before, [], 0
        samples: Counter[Label] = Counter()
        for lesson in lessons:
            lesson = replace(lesson, label=contents.spelled(lesson.label))
            whose = f"{lesson.label}: " * skip_refused
            try:
                doubts = _screen(lesson, before, contents, force, add)
            except Refused as refusal:
                if not skip_refused:
                    raise
                warnings.append(f"{whose}A recording was left out. {refusal}")
                continue
            warnings += [whose + words for words in lesson.warnings + doubts]
            contents = _with_lesson(site, contents, lesson, not (add or lesson.label in samples))
            samples[lesson.label] += lesson.samples
            new += 1
        if not new:
            raise UserError(" ".join(["Nothing was taught.", *warnings]))
        verb = "teaching"
        if fresh:
            verb = "starting afresh with"
        elif samples.keys() <= before.labels.keys():
            verb = "adding a visit of" if add else "redoing"
        what = f"{verb} {_some(samples)}"
        head, fitted = _commit(site, method, contents, what, run)
    assert head is not None
    warnings += scoring.mistakes(method, head, fitted[-min(new, MAX_TRIED) :], contents.labels)
    warnings += _lone_zone(contents)
    visits = _some(f"{label} ({count} samples)" for label, count in samples.items())
    words = [f"{'Added a visit of' if add else 'Taught'} {visits}.", _holds(contents)]
    if len(contents.labels) == len(contents.visits) > 1:
        words.append(UNPROVEN)
    return Outcome(" ".join(words), [*dict.fromkeys(warnings)])


def remove(path: Path, method: Method, label: Label) -> Outcome:
    require(path)
    with writing(path) as site:
        before = site.manifest.contents
        if (label := before.spelled(label)) not in before.labels:
            known = _some(before.labels) or "no labels"
            raise UserError(f"The site was not taught {label}; it has {known}.")
        visits = tuple(visit for visit in before.visits if visit.label != label)
        contents = replace(before, visits=visits) if visits else Contents()
        _commit(site, method, contents, f"removing {label}")
    warnings = [f"{WITHOUT_EMPTY} Teach it again, or undo this."] * bool(label == EMPTY and visits)
    return Outcome(f"Removed {label}. {_holds(contents)}", warnings + _lone_zone(contents))


def undo(
    path: Path, method: Method, revision: int | None = None, run: str | None = None
) -> Outcome:
    """Take back the last change. Refused if that is not the given `revision` or `run`."""
    require(path)
    with writing(path) as site:
        if not site.manifest.changes:
            raise UserError("There is no change to undo.")
        *earlier, last = site.manifest.changes
        if revision not in (None, last.revision) or run not in (None, last.run):
            raise UserError(f"Nothing was undone: the last change is now {last.what}.")
        undone = replace(last, before=site.manifest.contents)
        fitting.refit(site, method, last.before, tuple(earlier), (*site.manifest.undone, undone))
    return Outcome(
        f"Undid {last.what}. {effect(undone.before, last.before)} {_holds(last.before)}", []
    )


def reapply(path: Path, method: Method, revision: int | None = None) -> Outcome:
    """Take back the last undo. Refused if that was not of the given `revision`."""
    require(path)
    with writing(path) as site:
        if not site.manifest.undone:
            raise UserError("Nothing has been undone since the last change.")
        *others, last = site.manifest.undone
        if revision not in (None, last.revision):
            raise UserError(f"Nothing was reapplied: the last undo was of {last.what}.")
        change = replace(last, before=site.manifest.contents)
        fitting.refit(site, method, last.before, (*site.manifest.changes, change), tuple(others))
    return Outcome(f"Reapplied {last.what}. {_holds(last.before)}", [])


def effect(now: Contents, then: Contents) -> str:
    """What an undo from `now` to `then` does to each label, in words."""
    files_now, files_then = ({visit.file for visit in each.visits} for each in (now, then))
    losing = dict.fromkeys(visit.label for visit in now.visits if visit.file not in files_then)
    gaining = dict.fromkeys(visit.label for visit in then.visits if visit.file not in files_now)
    parts = {
        "forgets all of": [label for label in losing if label not in then.labels],
        "drops only the latest visit of": [label for label in losing if label in then.labels],
        "brings back what was taught before of": [*gaining],
    }
    return " ".join(f"That {verb} {_some(labels)}." for verb, labels in parts.items() if labels)


def links_to_keep(contents: Contents, label: Label, add: bool = False) -> dict[str, Link]:
    """The links that a new lesson must be on: none, if it replaces the site's only label."""
    others = contents.labels.keys() - {contents.spelled(label)}
    return contents.links if others or add else {}


def refuse_if_moved(lesson: Gathered) -> None:
    if lesson.objection:
        advice = "Look for people, pets and fans, also behind thin walls, and try again."
        raise Refused(f"{lesson.objection} {advice}", "movement")


def _screen(
    lesson: Gathered, before: Contents, contents: Contents, force: bool, add: bool
) -> list[str]:
    """Warnings, or a refusal.

    Only the site as it was `before` can refuse a lesson. `contents` also has the lessons that are
    taught together with it, and those can only warn.
    """
    if lesson.objection:
        if not force:
            refuse_if_moved(lesson)
        return [lesson.objection]
    if not _fits(lesson, contents):  # Levels on another link say nothing of this one.
        before = contents = Contents()
    doubt = screening.doubt(lesson.label, lesson.levels, before.labels, not add)
    if doubt and doubt.refuses and not force:
        raise Refused(f"{doubt.words} It was not kept.", "contradiction")
    if contents is not before:
        doubt = screening.doubt(lesson.label, lesson.levels, contents.labels, False)
    return [doubt.words] if doubt else []


def _with_levels(site: Site) -> Contents:
    """The site's contents, with the levels that format 1 did not store."""
    contents = site.manifest.contents
    visits = (
        v if v.levels else replace(v, levels=screening.levels_of(site.seconds(v), contents.links))
        for v in contents.visits
    )
    return replace(contents, visits=tuple(visits))


def _with_lesson(site: Site, contents: Contents, lesson: Gathered, replaces: bool) -> Contents:
    others = [v for v in contents.visits if not (replaces and v.label == lesson.label)]
    if not _fits(lesson, contents):
        if others:
            raise Refused("The site was taught on another link than this lesson.", "link_changed")
        contents = Contents(origin=os.urandom(8).hex())
    links = lesson.links | contents.links if others else lesson.links
    if len({lesson.label, *(v.label for v in others)}) > MAX_LABELS or len(others) >= MAX_VISITS:
        raise UserError(
            f"A site holds at most {MAX_LABELS} labels and {MAX_VISITS} visits; remove some first."
        )
    file = site.store_samples(lesson.seconds)
    visit = Visit(lesson.label, int(time.time()), lesson.samples, file, lesson.levels)
    return replace(contents, links=links, visits=(*others, visit))


def _fits(lesson: Gathered, contents: Contents) -> bool:
    """Whether it shares a receiver with the site, and each shared one is on its taught link."""
    shared = lesson.links.keys() & contents.links.keys()
    return bool(shared) and all(lesson.links[name].fits(contents.links[name]) for name in shared)


def _commit(
    site: Site, method: Method, contents: Contents, what: str, run: str | None = None
) -> tuple[Head | None, list[Lesson]]:
    changes, before = site.manifest.changes, site.manifest.contents
    if run and changes and changes[-1].run == run:
        changes, before, what = changes[:-1], changes[-1].before, "the guided run"
    change = Change(site.manifest.revision + 1, what, run, before)
    return fitting.refit(site, method, contents, (*changes, change)[-MAX_UNDOS:])


def _lone_zone(contents: Contents) -> list[str]:
    zones = contents.zones
    advice = 'Teach another, such as "elsewhere", for it to be reported.'
    return [f'"{zones[0]}" is the only zone. {advice}'] if len(zones) == 1 else []


def _holds(contents: Contents) -> str:
    labels, visits = len(contents.labels), len(contents.visits)
    held = "1 label" if labels == 1 else f"{labels} labels"
    return f"The site has {held}{f' from {visits} visits' * (visits > labels)}."


def _some(items: Iterable[object]) -> str:
    words = list(map(str, items))
    more = len(words) - MAX_NAMED
    return "; ".join(words[:MAX_NAMED]) + f" and {more} more" * (more > 0)
