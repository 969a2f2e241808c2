"""What a site holds and what it held before each change, as values and as its manifest."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, TypedDict

from csi_agent.common.label import Label
from csi_agent.common.link import Link
from csi_agent.common.schema import Within, check
from csi_agent.teaching.movement import Level
from csi_agent.teaching.site.folder import Stored


@dataclass(frozen=True)
class Visit:
    """One lesson, as stored."""

    label: Label
    time: int  # Unix time
    samples: int
    file: Stored
    levels: dict[str, Level]  # by receiver; format 1 had none
    features: Stored | None = None  # of the samples, by the model that fitted the site


@dataclass(frozen=True)
class Contents:
    links: dict[str, Link] = field(default_factory=dict)  # by receiver
    visits: tuple[Visit, ...] = ()  # oldest first
    origin: str = ""  # new whenever the site starts afresh

    @cached_property
    def labels(self) -> dict[Label, list[Visit]]:
        found: dict[Label, list[Visit]] = {}
        for visit in self.visits:
            found.setdefault(visit.label, []).append(visit)
        return found

    @cached_property
    def zones(self) -> list[str]:
        return sorted({label.zone for label in self.labels if label.zone})

    def spelled(self, label: Label) -> Label:
        """The label with its zone as the site spells it, so that "sofa" is "Sofa"."""
        if label.zone is None or label.zone in self.zones:
            return label
        wanted = label.zone.casefold().split()
        alike = (zone for zone in self.zones if zone.casefold().split() == wanted)
        return replace(label, zone=next(alike, label.zone))


@dataclass(frozen=True)
class Change:
    revision: int  # the site's, after this change
    what: str  # in words that can follow "Undo"
    run: str | None  # The changes of one guided run are undone together.
    before: Contents  # or, once it is undone, what the site held before the undo


@dataclass(frozen=True)
class Manifest:
    contents: Contents = field(default_factory=Contents)
    changes: tuple[Change, ...] = ()  # those that can be undone, oldest first
    revision: int = 0
    head: Stored | None = None
    fitted_by: str = ""  # what the head and the features depend on, besides the samples
    undone: tuple[Change, ...] = ()  # since the last change; the last is the first to reapply

    def files(self) -> list[Stored]:
        """Those that the site is made of now."""
        visits = self.contents.visits
        named = [*(v.file for v in visits), *(v.features for v in visits), self.head]
        return [file for file in named if file]

    def retired(self) -> list[Visit]:
        """The visits that only an undo, or reapplying, would bring back."""
        past = {v.file: v for change in self.changes + self.undone for v in change.before.visits}
        for visit in self.contents.visits:
            past.pop(visit.file, None)
        return [replace(visit, features=None) for visit in past.values()]


Whole = Annotated[int, Within(0, 2**40)]
File = Annotated[tuple[str, int], Stored._make]
Links = dict[str, Annotated[dict, Link.from_map]]


class _Visit(TypedDict):
    label: Annotated[dict, Label.from_map]
    time: Whole
    samples: Whole
    file: File
    levels: dict[str, Annotated[tuple[float, float, float], Level._make]]
    features: File | None


class _Change(TypedDict):
    revision: Whole
    what: str
    run: str | None
    visits: list[int]  # positions among `visits` and then `retired`
    receivers: Links | None  # None if they are the site's
    origin: str


class _Fields(TypedDict):
    revision: Whole
    visits: list[_Visit]
    receivers: Links
    origin: str
    fitted_by: str
    changes: list[_Change]
    undone: list[_Change] | None  # absent from a site that 0.2.0 wrote
    retired: list[_Visit]


def to_map(manifest: Manifest) -> dict[str, Any]:
    now, retired = manifest.contents, manifest.retired()
    position = {visit.file: at for at, visit in enumerate([*now.visits, *retired])}

    def change_map(change: Change) -> dict[str, Any]:
        before = change.before
        return {
            "revision": change.revision,
            "what": change.what,
            "run": change.run,
            "visits": [position[visit.file] for visit in before.visits],
            "receivers": None if before.links == now.links else _links_map(before.links),
            "origin": before.origin,
        }

    return {
        "revision": manifest.revision,
        "visits": [_visit_map(visit) for visit in now.visits],
        "receivers": _links_map(now.links),
        "origin": now.origin,
        "head": manifest.head,
        "fitted_by": manifest.fitted_by,
        "changes": [*map(change_map, manifest.changes)],
        "undone": [*map(change_map, manifest.undone)],
        "retired": [_visit_map(visit) for visit in retired],
    }


def from_map(given: dict[str, Any]) -> Manifest:
    fields = check(_from_format_1(given) if given["format"] == 1 else given, _Fields, "it")
    visits = [Visit(**entry) for entry in fields["visits"]]
    every = visits + [Visit(**entry) for entry in fields["retired"]]
    now = Contents(fields["receivers"], tuple(visits), fields["origin"])

    def change(entry: dict[str, Any]) -> Change:
        positions = check(entry["visits"], list[Annotated[int, Within(0, len(every) - 1)]], "it")
        links = now.links if entry["receivers"] is None else entry["receivers"]
        before = Contents(links, tuple(every[at] for at in positions), entry["origin"])
        return Change(entry["revision"], entry["what"], entry["run"], before)

    changes, undone = (tuple(map(change, fields[key] or ())) for key in ("changes", "undone"))
    head = check(given.get("head"), File, "`head`") if visits else None
    return Manifest(now, changes, fields["revision"], head, fields["fitted_by"], undone)


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """Each label was one visit. Its head is refitted, since the methods have changed since."""
    labels = check(old.get("labels"), list[dict], "`labels`")
    return old | {
        "revision": 0,
        "visits": [entry | {"label": entry, "levels": {}} for entry in labels],
        "origin": str(old["crc32"]),
        "fitted_by": "",
        "changes": [],
        "retired": [],
    }


def _visit_map(visit: Visit) -> dict[str, Any]:
    return vars(visit) | {"label": visit.label.to_map()}


def _links_map(links: dict[str, Link]) -> dict[str, dict]:
    return {name: link.to_map() for name, link in links.items()}
