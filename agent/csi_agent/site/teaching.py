"""Changes to a site. Each refits the head from what is stored, and happens whole or not at all."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgpack

from csi_agent.errors import UserError
from csi_agent.label import Label
from csi_agent.link import Link
from csi_agent.methods.contract import Lesson, Method
from csi_agent.site import fitting
from csi_agent.site.gathering import Gathered
from csi_agent.site.separation import assess
from csi_agent.site.store import Site, Taught, require, writing

MAX_LABELS = 256


class Outcome(NamedTuple):
    message: str
    warnings: list[str]


def teach(path: Path, method: Method, lessons: Sequence[Gathered], fresh: bool = False) -> Outcome:
    """Add labels, or redo those that the site has. `fresh` forgets all others."""
    with writing(path) as site:
        if fresh:
            site.taught = []
        for lesson in lessons:
            _add(site, lesson)
        added = "; ".join(f"{t.label} ({t.samples} samples)" for t in site.taught[-len(lessons) :])
        fitted = fitting.lessons(site, method)
        verdict, doubts = assess(method, fitted)
        _commit(site, method, fitted)
    message = f"Taught {added}. The site has {_labels(site)}. {verdict}".strip()
    return Outcome(message, [words for lesson in lessons for words in lesson.warnings] + doubts)


def remove(path: Path, method: Method, label: Label) -> Outcome:
    require(path)
    with writing(path) as site:
        if all(taught.label != label for taught in site.taught):
            known = "; ".join(str(taught.label) for taught in site.taught) or "no labels"
            raise UserError(f"the site was not taught {label}; it has {known}")
        site.taught = [taught for taught in site.taught if taught.label != label]
        site.links = site.links if site.taught else {}
        _commit(site, method, fitting.lessons(site, method))
    return Outcome(f"Removed {label}. The site has {_labels(site)}.", [])


def links_to_keep(site: Site | fitting.Fitted, label: Label) -> dict[str, Link]:
    """What a new lesson must share with the site: nothing, if it replaces the only label."""
    return site.links if any(taught.label != label for taught in site.taught) else {}


def listing(site: Site | fitting.Fitted) -> dict[str, Any]:
    labels = [
        {
            "label": t.label.to_map(),
            "name": str(t.label),
            "samples": t.samples,
            "taught": t.time,
            "visits": [],
            "actions": [],
        }
        for t in site.taught
    ]
    return {"labels": labels, "receivers": {name: str(link) for name, link in site.links.items()}}


def _add(site: Site, lesson: Gathered) -> None:
    site.links = links_to_keep(site, lesson.label) or lesson.links
    if lesson.links.keys() != site.links.keys() or not all(
        link.fits(site.links[name]) for name, link in lesson.links.items()
    ):
        raise UserError("the site was taught on another link in the meantime; try again")
    site.taught = [taught for taught in site.taught if taught.label != lesson.label]
    if len(site.taught) >= MAX_LABELS:
        raise UserError(f"a site holds at most {MAX_LABELS} labels; remove one first")
    file = site.folder.store("samples", map(msgpack.packb, lesson.seconds))
    site.taught.append(Taught(lesson.label, sum(map(bool, lesson.seconds)), int(time.time()), file))


def _commit(site: Site, method: Method, lessons: list[Lesson]) -> None:
    site.commit(method.fit(lessons) if lessons else None, fitting.signature(method))


def _labels(site: Site) -> str:
    return "1 label" if len(site.taught) == 1 else f"{len(site.taught)} labels"
