"""A site made ready for one model: the stored head if that model fitted it, otherwise a refit."""

from dataclasses import dataclass, field
from pathlib import Path

from csi_agent import __version__
from csi_agent.errors import UserError
from csi_agent.features.recent import featurise
from csi_agent.link import Link
from csi_agent.methods.contract import Head, Lesson, Method
from csi_agent.site.store import Site, Taught, reading


@dataclass(frozen=True, eq=False)
class Fitted:
    """With no head, a room that nobody has adapted."""

    head: Head | None = None
    links: dict[str, Link] = field(default_factory=dict)
    taught: tuple[Taught, ...] = ()


def load(path: Path, method: Method) -> Fitted:
    """Never writes: a site may be read-only, or shared by agents with different models."""
    with reading(path) as site:
        if not site.taught:
            return Fitted()
        current = site.fitted_by == signature(method)
        head = site.head() if current else method.fit(lessons(site, method))
        return Fitted(head, site.links, tuple(site.taught))


def signature(method: Method) -> str:
    """All that a head depends on besides the samples."""
    return f"csi-agent {__version__}, model {method.model.digest}"


def lessons(site: Site, method: Method) -> list[Lesson]:
    """In the order taught. Samples are read a second at a time, and only features are kept."""
    found = [Lesson(t.label, featurise(method, site.seconds(t))) for t in site.taught]
    for lesson in found:
        if not lesson.seconds:
            raise UserError(
                f"the samples of {lesson.label} have too few packets for this model; "
                "raise the packet rate (see `csi-agent doctor`) and teach it again"
            )
    return found
