"""Recordings as seconds, through the same timeline and receivers as live signal."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

from csi_agent.errors import UserError
from csi_agent.formats import Capture
from csi_agent.sensing.features.sample import Sample
from csi_agent.sensing.receiver import Receivers
from csi_agent.sensing.timeline import MAX_RECEIVERS, Cut, Timeline

OPENING_S = 5  # enough to tell the main link from a stray

# Files recorded together, one per receiver. Those in a list are named "1", "2" and so on.
Paths = Sequence[Path | str] | Mapping[str, Path | str]


def captures(paths: Paths, chip: str | None = None) -> dict[str, Capture]:
    if len(paths) > MAX_RECEIVERS:
        raise UserError(f"{len(paths)} files; a room has at most {MAX_RECEIVERS} receivers")
    if not isinstance(paths, Mapping):
        paths = {str(number): path for number, path in enumerate(paths, 1)}
    return {name: Capture(path, chip) for name, path in paths.items()}


def seconds(opened: Mapping[str, Capture]) -> Iterator[Cut]:
    return Timeline().merge(
        {name: iter(capture.chunks(packed=True)) for name, capture in opened.items()}
    )


def samples(
    paths: Paths, senders: Collection[int] = (), chip: str | None = None
) -> Iterator[dict[str, Sample]]:
    """Every second in turn, without the silent receivers. Each keeps to one link throughout."""
    cuts = seconds(captures(paths, chip))
    opening = list(islice(cuts, OPENING_S))
    scouts, receivers = Receivers(None, senders), Receivers(None, senders)
    scouted = [scouts.observe(heard, {}) for _, heard in opening]
    links = {name: seen.link for second in scouted for name, seen in second.items() if seen.link}
    for _, heard in chain(opening, cuts):
        yield {
            name: seen.sample
            for name, seen in receivers.observe(heard, links).items()
            if seen.sample and seen.link and links.setdefault(name, seen.link) == seen.link
        }
