"""All that a site's lessons fit, and its form as the plain arrays that a site stores."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from csi_agent.estimator.crowds import Crowds, candidates, fit_crowds
from csi_agent.estimator.encoder import Encoded
from csi_agent.estimator.fingerprint import Fingerprint
from csi_agent.estimator.likeness import Likeness
from csi_agent.estimator.places import Places, fit_places
from csi_agent.estimator.prior import Prior
from csi_agent.estimator.quiet import Quiet, fit_quiet
from csi_agent.label import EMPTY, Label
from csi_agent.methods.contract import Head

TASKS: dict[str, Callable[[Label], Any]] = {
    "zone": lambda label: label.zone,
    "positions": lambda label: label.positions,
}


class View(NamedTuple):
    """One receiver's part of a head."""

    quiet: Quiet
    crowds: Crowds
    still: np.ndarray  # [label]: which stir the channel no more than an empty room
    zone: Places | None = None
    positions: Places | None = None


def walking_counts(labels: Sequence[Label]) -> list[int]:
    """Counts taught with no place, since people who keep to one stir the channel differently."""
    return sorted({label.count for label in labels if label.count and label == Label(label.count)})


def places(labels: Sequence[Label], task: str) -> dict[Hashable, list[int]]:
    """Which labels show each place. The empty room, if taught, comes first, as None."""
    found = defaultdict(list)
    for index, label in enumerate(labels):
        if place := TASKS[task](label):
            found[place].append(index)
    return {None: [labels.index(EMPTY)], **found} if found and EMPTY in labels else dict(found)


def fit_view(prior: Prior, labels: Sequence[Label], lessons: Sequence[Encoded | None]) -> View:
    """`lessons` has what one receiver heard of each label, or None."""
    heard = {label: x for label, x in zip(labels, lessons, strict=True) if x is not None}
    quiet = fit_quiet(heard.get(EMPTY), [x for label, x in heard.items() if label != EMPTY])
    counts = walking_counts(labels)
    crowds = {count: heard[Label(count)] for count in counts if Label(count) in heard}
    still = np.array(
        [x is None or np.median(x.stir[:, 0]) < quiet.most_stir for x in lessons], bool
    )
    placed = {}
    for task in TASKS:
        groups = [[lessons[i] for i in indices] for indices in places(labels, task).values()]
        seen = [[x for x in group if x is not None] for group in groups]
        if len(seen) > 1 and all(seen):
            placed[task] = fit_places(seen)
    return View(quiet, fit_crowds(prior, candidates(counts), crowds), still, **placed)


_RECORDS = {kind.__name__: kind for kind in (View, Quiet, Crowds, Fingerprint, Places, Likeness)}


def flatten(record: Any, path: str) -> Head:
    """A record's own entry names its kind; its fields follow, less those that are None."""
    if not hasattr(record, "_fields"):
        return {} if record is None else {path: np.asarray(record)}
    flat = {path: np.array(type(record).__name__)}
    for name, value in zip(record._fields, record, strict=True):
        flat |= flatten(value, f"{path}.{name}")
    return flat


def unflatten(head: Mapping[str, np.ndarray], path: str) -> Any:
    value = head.get(path)
    if value is None or value.ndim:
        return value
    if value.dtype.kind != "U":
        return value.item()
    kind: Any = _RECORDS[value.item()]
    return kind(*(unflatten(head, f"{path}.{name}") for name in kind._fields))
