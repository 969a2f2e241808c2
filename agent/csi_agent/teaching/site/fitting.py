"""A site made ready for one model: from what that model stored, or else from the samples."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from csi_agent import __version__
from csi_agent.errors import UserError
from csi_agent.estimating.contract import Head, Lesson, Method
from csi_agent.sensing.features.recent import featurise
from csi_agent.teaching.site.manifest import Change, Contents, Manifest, Visit
from csi_agent.teaching.site.store import Site, reading


@dataclass(frozen=True, eq=False)
class Fitted:
    """A site as it is used. It has no head until the room is taught."""

    head: Head | None = None
    manifest: Manifest = field(default_factory=Manifest)


def load(path: Path, method: Method, whole: bool = True) -> Fitted:
    """Never writes: a site may be read-only, or shared by agents with different models."""
    with reading(path, whole) as site:
        manifest = site.manifest
        if manifest.head is None:
            return Fitted(None, manifest)
        current = manifest.fitted_by == signature(method)
        head = site.head(manifest.head) if current else method.fit(lessons(site, method))
        return Fitted(head, manifest)


def signature(method: Method) -> str:
    """All that features and a head depend on, besides the samples."""
    return f"csi-agent {__version__}, model {method.model.digest}"


def lessons(site: Site, method: Method) -> list[Lesson]:
    """One for each visit, oldest first."""
    return [_lesson(site, method, visit) for visit in _current(site, method, site.visits)]


def refit(
    site: Site,
    method: Method,
    contents: Contents,
    changes: tuple[Change, ...],
    undone: tuple[Change, ...] = (),
) -> tuple[Head | None, list[Lesson]]:
    """Fit a head to these contents and make them the site's. Only new visits are featurised."""
    found, visits = [], []
    for visit in _current(site, method, contents.visits):
        found.append(lesson := _lesson(site, method, visit))
        features = visit.features or site.store_features(lesson.seconds)
        visits.append(replace(visit, features=features))
    stored = site.store_head(method.fit(found)) if found else None
    head = site.head(stored) if stored else None
    method.tracker(head)  # This raises for a head that would not load, before it is committed.
    contents = replace(contents, visits=tuple(visits))
    revision = site.manifest.revision + 1
    site.commit(Manifest(contents, changes, revision, stored, signature(method), undone))
    return head, found


def _current(site: Site, method: Method, visits: tuple[Visit, ...]) -> list[Visit]:
    """The visits, without their stored features if another model or version made those."""
    is_current = site.manifest.fitted_by == signature(method)
    return [visit if is_current else replace(visit, features=None) for visit in visits]


def _lesson(site: Site, method: Method, visit: Visit) -> Lesson:
    """Samples are read a second at a time, and only their features are kept."""
    if visit.features:
        return Lesson(visit.label, site.features(visit.features))
    if not (seconds := featurise(method, site.seconds(visit))):
        raise UserError(
            f"the samples of {visit.label} have too few packets for this model; "
            "raise the packet rate and teach it again"
        )
    return Lesson(visit.label, seconds)
