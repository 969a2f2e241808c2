"""All that a site's lessons fit, and its form as the plain arrays that a site stores."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from csi_agent.estimator import network
from csi_agent.estimator.crowds import Crowds, Heard, fit_crowds
from csi_agent.estimator.fingerprint import Fingerprint
from csi_agent.estimator.places import Classes, Places, fit_places
from csi_agent.estimator.prior import Prior
from csi_agent.estimator.profile import Profiles, echoes
from csi_agent.estimator.tuning import Tuning
from csi_agent.label import EMPTY, STILL, WALKING, Label
from csi_agent.methods.contract import Head
from csi_agent.native import lib

TASKS = ("zone", "positions")
LEVEL = lib.MOTION_AMPLITUDE + 1  # the amplitude's change over a quarter of a second


class View(NamedTuple):
    """One receiver's part of a head. What was not taught is None."""

    links: int  # pairs of antennas
    summary: np.ndarray  # of the lessons, for the network
    walkers: Crowds
    sitters: Crowds | None = None
    empty: Profiles | None = None
    hidden: Profiles | None = None  # of people who stir the link no more than an empty room
    walking_level: float | None = None  # which parts the lessons of sitters from those of walkers
    echoes: np.ndarray | None = None  # [lesson, ...]
    zone: Places | None = None
    positions: Places | None = None


def places(labels: Sequence[Label], task: str) -> dict[Hashable, list[int]]:
    """Which lessons show each place. The empty room, if taught, comes first, as None."""
    found: dict[Hashable, list[int]] = defaultdict(list)
    for index, label in enumerate(labels):
        if place := getattr(label, task):
            found[place].append(index)
    empty = [index for index, label in enumerate(labels) if label == EMPTY]
    return {None: empty, **found} if found and empty else dict(found)


def most_people(labels: Sequence[Label]) -> int:
    return max(network.MOST_PEOPLE, *(label.count or 0 for label in labels), 0)


def fit_view(
    labels: Sequence[Label],
    lessons: Sequence[Heard | None],
    priors: Mapping[str, Prior],
    tuning: Tuning,
    links: int,
) -> View:
    """`lessons` has what one receiver heard of each, or None."""
    heard = [(label, x) for label, x in zip(labels, lessons, strict=True) if x is not None]
    counts, most = _by_count(heard, tuning), most_people(labels)

    def crowds(activity: str, prior: Prior) -> Crowds:
        taught = {x.count: counts[x] for x in counts if x.count and x.activity == activity}
        return fit_crowds(prior, most, dict(sorted(taught.items())), activity == STILL, tuning)

    def profiles(shapes: list[np.ndarray]) -> Profiles | None:
        return Profiles.fit(shapes) if shapes else None

    placed = {}
    for task in TASKS:
        groups = [[lessons[i] for i in indices] for indices in places(labels, task).values()]
        seen = [[x for x in group if x is not None] for group in groups]
        if len(seen) > 1 and all(seen):
            placed[task] = fit_places(seen, tuning)
    walking = priors["walking" if links > 1 else "alone"]
    # A lone count on a lone link keeps all its doubt, or a stronger day would add people.
    if links > 1 or sum(x != EMPTY and x.activity == WALKING for x in counts) > 1:
        walking = replace(walking, visit=walking.visit * tuning.visit_share)
    sitters = crowds(STILL, priors["still"])
    people = [x for label, x in heard if label != EMPTY]
    staying = [x for label, x in heard if label != Label(label.count)]
    if EMPTY in counts:
        hidden = [x for x in staying if _level(x) < _level(counts[EMPTY]) + tuning.hidden_level]
    else:
        hidden = [x for x in staying if np.mean(x.walking) < tuning.found_logit]
    empty = profiles([x.shape for label, x in heard if label == EMPTY])
    return View(
        links,
        network.site_summary({label: network.scaled(x.motion) for label, x in counts.items()}),
        crowds(WALKING, walking),
        sitters if len(sitters.taught) else None,
        empty,
        profiles([x.shape for x in hidden]),
        _walking_level(counts, tuning),
        np.array([echoes(x.shape.mean(0)) for _, x in heard]) if people else None,
        **placed,
    )


def _level(lesson: Heard, quantile: float = 0.5) -> float:
    levels = np.sort(lesson.motion[:, LEVEL])
    return float(levels[int(quantile * len(levels))])


def _walking_level(counts: Mapping[Label, Heard], tuning: Tuning) -> float | None:
    still = [_level(x, 0.75) for label, x in counts.items() if label.activity == STILL]
    walking = [_level(x) for label, x in counts.items() if label.count and label.activity != STILL]
    if not still or max(still) > min(walking, default=np.inf):
        return None
    return (max(still) + min([*walking, max(still) + 2 * tuning.lively_level])) / 2


def _by_count(lessons: Sequence[tuple[Label, Heard]], tuning: Tuning) -> dict[Label, Heard]:
    """All the seconds of each count and activity, wherever the people were.

    Walkers who stirred the link too little would make a crowd of anybody who does walk. If they
    were not felt at all they are left out, and if even the most of them kept still, so did all.
    """
    walked = [pair for pair in lessons if pair[0] != EMPTY and pair[0].activity == WALKING]
    most = max((label.people for label, _ in walked), default=0)
    sat = most > 1 and all(np.mean(x.walking) < tuning.counting_logit for _, x in walked)
    visits = defaultdict(list)
    for label, heard in lessons:
        activity = STILL if sat and label != EMPTY else label.activity
        visits[Label(label.people, activity=activity)].append(heard)
    counts = {x: Heard(*map(np.concatenate, zip(*visits[x], strict=True))) for x in visits}
    least = _level(counts[EMPTY]) + tuning.felt_level if EMPTY in counts else -np.inf
    return {
        label: heard
        for label, heard in counts.items()
        if label == EMPTY or label.activity == STILL or _level(heard, 0.85) > least
    }


_RECORDS = {kind.__name__: kind for kind in (View, Crowds, Fingerprint, Profiles, Places, Classes)}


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
