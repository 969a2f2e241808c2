"""All that a site's lessons fit, and its form as the plain arrays that a site stores.

Presence takes little from lessons: its first baseline, how strongly the link feels a walker, and
the profile of taught seats. None is a threshold that a bad lesson could spoil.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np

from csi_agent.common.controls import Controls
from csi_agent.common.label import EMPTY, STILL, WALKING, Label
from csi_agent.estimating.contract import Head
from csi_agent.estimating.meta import inputs
from csi_agent.estimating.meta.belief import Belief
from csi_agent.estimating.meta.crowds import Crowds, Heard, fit_crowds
from csi_agent.estimating.meta.fingerprint import Fingerprint
from csi_agent.estimating.meta.listener import Listener
from csi_agent.estimating.meta.neural import EMBEDDINGS, MOST_PEOPLE, NeuralNet
from csi_agent.estimating.meta.places import Classes, Places, fit_places
from csi_agent.estimating.meta.presence import Presence
from csi_agent.estimating.meta.prior import Prior
from csi_agent.estimating.meta.room_change import echoes
from csi_agent.estimating.meta.tuning import Tuning
from csi_agent.sensing.features.sample import Features

TASKS = ("zone", "positions")
LEAST_SECONDS = 3
LEAST_WALKING = 0.25  # the share of a lesson in which walkers must have been felt to walk


class View(NamedTuple):
    """One receiver's part of a head. What was not taught is None."""

    links: int  # pairs of antennas
    baseline: np.ndarray
    peak: float
    liveliest: float  # the level of movement that taught sitters reach
    walkers: Crowds
    sitters: Crowds | None = None
    seats: np.ndarray | None = None  # [lesson, value]: the profile with people in one place
    echoes: np.ndarray | None = None  # [lesson, ...]
    zone: Places | None = None
    positions: Places | None = None


class Taught(NamedTuple):
    """What one receiver made of one lesson."""

    label: Label
    heard: Heard
    walked: bool
    levels: np.ndarray  # of movement, in each second
    profile: np.ndarray


def places(labels: Sequence[Label], task: str) -> dict[Hashable, list[int]]:
    """Which lessons show each place. The empty room, if taught, comes first, as None.

    A lone place has nothing to be told from, so it is left out.
    """
    found: dict[Hashable, list[int]] = defaultdict(list)
    for index, label in enumerate(labels):
        if place := getattr(label, task):
            found[place].append(index)
    if len(found) < 2:
        return {}
    empty = [index for index, label in enumerate(labels) if label == EMPTY]
    return {None: empty, **found} if empty else dict(found)


def fit_view(
    net: NeuralNet,
    priors: Mapping[str, Prior],
    tuning: Tuning,
    labels: Sequence[Label],
    lessons: Sequence[Sequence[Features]],
    links: int,
) -> View:
    """`lessons` has the seconds that one receiver heard of each."""
    usable = [i for i, seconds in enumerate(lessons) if len(seconds) >= LEAST_SECONDS]
    baseline = _baseline([lessons[i] for i in usable if labels[i] == EMPTY])
    taught = {i: _replayed(net, tuning, baseline, labels[i], lessons[i]) for i in usable}
    people = [x for x in taught.values() if x.label != EMPTY]

    placed = {}
    for task in TASKS:
        groups = places(labels, task).values()
        seen = [[taught[i].heard for i in indices if i in taught] for indices in groups]
        if seen and all(seen):
            placed[task] = fit_places(seen, tuning)
    walkers, sitters = _by_count(people)
    seats = [x.profile for x in people if x.label != Label(x.label.count) or not x.walked]
    most = max([MOST_PEOPLE, *(label.count or 0 for label in labels)])

    def prior_for(name: str, counts: Mapping[int, Heard]) -> Prior:
        # A lone count on a lone link keeps all its doubt, or a stronger day would add people.
        lone = links == 1 and len(counts) < 2
        return priors[name].narrowed(1 if lone else tuning.simulator_share)

    return View(
        links,
        baseline,
        _peak(people, baseline),
        _liveliest(people),
        fit_crowds(
            prior_for("walking" if links > 1 else "alone", walkers), most, walkers, False, tuning
        ),
        fit_crowds(prior_for("still", sitters), most, sitters, True, tuning) if sitters else None,
        np.array(seats) if seats and inputs.is_known(baseline) else None,
        np.array([echoes(x.heard.shape.mean(0)) for x in taught.values()]) if people else None,
        **placed,
    )


def _baseline(lessons: Sequence[Sequence[Features]]) -> np.ndarray:
    """From the latest lesson of the empty room, if there is one."""
    if not lessons:
        return np.zeros(inputs.SUMMARY_WIDTH, np.float32)
    summariser = inputs.Summariser()
    return inputs.lesson_baseline(np.array([summariser.step(x)[1] for x in lessons[-1]]))


def _replayed(
    net: NeuralNet,
    tuning: Tuning,
    baseline: np.ndarray,
    label: Label,
    seconds: Sequence[Features],
) -> Taught:
    listener = Listener(baseline, inputs.USUAL_PEAK, tuning)
    rows = np.array([listener.hear(x, Controls.sensitivity) for x in seconds])
    outputs, levels = net.run(rows), rows[:, inputs.LEVELS_AT + inputs.RECENT_LEVEL]
    belief, presence, walking_s = Belief(net.start), Presence(tuning), 0
    for output in outputs:
        belief.step(output)
        presence.step([belief], hold_s=inf)
        walking_s += presence.moving
    motion, shape = (np.array([x[key] for x in seconds]) for key in ("motion", "shape"))
    heard = Heard(motion, shape, outputs[:, EMBEDDINGS])
    walked = walking_s >= LEAST_WALKING * len(seconds)
    return Taught(label, heard, walked, levels, np.median(inputs.profile(shape), 0))


def _peak(lessons: Sequence[Taught], baseline: np.ndarray) -> float:
    """A lesson in which nobody was felt to walk may hold only noise, so it is a last resort."""
    felt = [x for x in lessons if x.walked or not inputs.is_known(baseline)]
    return max((x.levels.max() for x in felt), default=inputs.USUAL_PEAK)


def _liveliest(lessons: Sequence[Taught]) -> float:
    """Never above a taught walker, in case the sitters' lesson held walking."""
    still = [x.levels.max() for x in lessons if x.label.activity == STILL]
    walking = [np.median(x.levels) for x in lessons if x.walked and x.label.activity == WALKING]
    return min([max(still, default=-inf), *walking])


def _by_count(lessons: Sequence[Taught]) -> tuple[dict[int, Heard], dict[int, Heard]]:
    """All the seconds of each count of walkers, and of people who keep still.

    Walkers who were not felt to walk would make a crowd of anybody who does. They are left out,
    unless that goes for several counts and all of them: then those people sat.
    """
    counted = [x for x in lessons if x.label.count]
    walking = [x for x in counted if x.label.activity == WALKING and not x.label.positions]
    still = [x for x in counted if x.label.activity == STILL or x.label.positions]
    if not any(x.walked for x in walking) and any(x.label.people > 1 for x in walking):
        still = counted
    return _pooled([x for x in walking if x.walked]), _pooled(still)


def _pooled(lessons: Sequence[Taught]) -> dict[int, Heard]:
    visits = defaultdict(list)
    for lesson in lessons:
        visits[lesson.label.people].append(lesson.heard)
    return {n: Heard(*map(np.concatenate, zip(*visits[n], strict=True))) for n in sorted(visits)}


_RECORDS = {kind.__name__: kind for kind in (View, Crowds, Fingerprint, Places, Classes)}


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
