"""Whether a lesson moved as its label says, compared with the site's other lessons.

Levels and rises are natural logs of power, as in `movement`.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from csi_agent.common.label import EMPTY, STILL, Label
from csi_agent.sensing.features.sample import Sample
from csi_agent.teaching.movement import CLEAR, FAINT, NOTHING, WALKER, Level, Motion, grade
from csi_agent.teaching.site.manifest import Visit

# People make a level jitter, even by breathing. A rise with less jitter than the first is taken for
# drift of the radio or the room, unless it is larger than the second.
LEAST_JITTER, MOST_DRIFT = 0.2, 2.5
RESTLESS = Level(-8.5, 0.8, 0.55)  # Few empty rooms reach this.
# An empty room does not exceed its taught level by either of these, so one that does has somebody.
SOMEBODY = (Level(0.5, 0.45, 0.07), Level(-0.3, -0.1, 0.22))

KEPT_BY_WALKERS, KEPT_BY_SITTERS = 0.45, 0.2  # the least share of a label's earlier rise
SEATED_DROP = 1.7  # The same people rise this much less when they sit.
ALIKE = 0.5  # Rises that differ by less cannot be told apart.
UNFELT = 0.4  # The guide asks to redo walkers who rose less than this.
FAR_COUNTS = 3  # Only counts that differ by this many people can be told apart by their rises.

Levels = Mapping[str, Level]  # by receiver


def levels_of(
    seconds: Iterable[Mapping[str, Sample]], receivers: Iterable[str]
) -> dict[str, Level]:
    motions = {name: Motion() for name in receivers}
    for second in seconds:
        for name, motion in motions.items():
            motion.push(second.get(name))
    return {name: level for name, motion in motions.items() if (level := motion.level())}


class Doubt(NamedTuple):
    words: str
    refuses: bool  # Otherwise it is a warning.


def doubt(
    label: Label, levels: Levels, site: Mapping[Label, Sequence[Visit]], replaces: bool
) -> Doubt | None:
    """What speaks against a lesson. One that `replaces` earlier visits is judged more strictly."""
    if not levels:
        return None
    empty = [visit.levels for visit in site.get(EMPTY, ())]
    if label == EMPTY:
        return _doubt_empty(levels, empty, slack=1 if replaces else 1.5)
    rises = {other: [_rise(v.levels, empty) for v in visits] for other, visits in site.items()}
    before = rises.get(label, [])
    crowds = {other.people: min(own) for other, own in rises.items() if _roams(other)}
    if label.activity == STILL or label.positions:
        return _doubt_still(label, _rise(levels, empty), before, crowds)
    return _doubt_walking(label, _rise(levels, empty), before, crowds, replaces)


def unfelt(site: Mapping[Label, Sequence[Visit]]) -> list[Label]:
    """The counts of walkers whose every visit looks like the empty room."""
    empty = [visit.levels for visit in site.get(EMPTY, ())]
    return [
        label
        for label, visits in site.items()
        if _roams(label) and all(v.levels and _rise(v.levels, empty) < UNFELT for v in visits)
    ]


def _rise(levels: Levels, empty: Sequence[Levels]) -> float:
    """Over the empty room, or else over the noise, at the receiver that felt the most."""
    rises = [0.0]
    for name, level in levels.items():
        floors = [visit[name].change for visit in empty if name in visit]
        rise = level.change - min(floors) if floors else level.over_noise
        if level.jitter > LEAST_JITTER or rise > MOST_DRIFT:
            rises.append(rise)
    return max(rises)


def _doubt_empty(levels: Levels, empty: Sequence[Levels], slack: float) -> Doubt | None:
    advice = "Somebody may be sitting in it, or a pet or a fan may be moving."
    for name, level in levels.items():
        if level.jitter > LEAST_JITTER and (
            taught := [visit[name] for visit in empty if name in visit]
        ):
            over = np.subtract(level, np.max(taught, 0))
            if (over > slack * np.array(SOMEBODY)).all(1).any():
                return Doubt(
                    f"The room was less still than when it was taught empty. {advice}", True
                )
    if not empty and any(np.greater(level, RESTLESS).all() for level in levels.values()):
        return Doubt(f"The signal was restless for an empty room. {advice}", False)
    return None


def _doubt_walking(
    label: Label, now: float, before: list[float], crowds: dict[int, float], replaces: bool
) -> Doubt | None:
    """`now` is its rise, `before` its earlier visits', and `crowds` each taught count's least."""
    felt = grade(now)
    found = f"{'There was little movement' if felt else 'Nobody seemed to move'} for {label}"
    sitting = "If they sat, teach them as keeping still."
    crowds = crowds if _roams(label) else {}
    if before and grade(min(before)) >= FAINT:
        sat = replaces and _roams(label) and now < min(before) - SEATED_DROP
        if sat or now < KEPT_BY_WALKERS * min(before):
            return Doubt(f"{found}: much less than when it was taught before. {sitting}", True)
    for count, rise in crowds.items():
        too_low = count < label.people and grade(rise) >= WALKER and now < KEPT_BY_WALKERS * rise
        if too_low or (felt, grade(rise)) == (NOTHING, CLEAR):
            return Doubt(f"{found}: much less than for {Label(count)}. {sitting}", True)
    for count, rise in crowds.items():
        way = np.sign(count - label.people)
        strayed = before and min(way * (now - earlier) for earlier in before) > 2 * ALIKE
        if abs(count - label.people) >= FAR_COUNTS and strayed and way * (now - rise) > -ALIKE:
            return Doubt(f"This moved more like {Label(count)} than like {label}.", True)
    if outdone := [n for n, rise in crowds.items() if n < label.people and now < rise - 2 * ALIKE]:
        return Doubt(
            f"{found}: less than for {Label(outdone[0])}. {sitting}", bool(before) and replaces
        )
    if felt < (WALKER if _roams(label) else FAINT):
        radios = "If they walked, the radios barely feel them: measure the placement."
        return Doubt(f"{found}. {sitting} {radios}", False)
    return None


def _doubt_still(
    label: Label, now: float, before: list[float], crowds: dict[int, float]
) -> Doubt | None:
    if before and grade(min(before)) >= FAINT and now < KEPT_BY_SITTERS * min(before):
        return Doubt(f"This looked like the empty room, and {label} did not before.", True)
    walking = crowds.get(label.people, 0)
    if label.activity == STILL and grade(walking) >= WALKER and now > walking - ALIKE:
        was_still = bool(before) and max(before) < walking - SEATED_DROP
        return Doubt(f"There was as much movement for {label} as when they walk.", was_still)
    return None


def _roams(label: Label) -> bool:
    """Whether it is a plain count of people who walk about the whole room."""
    return label == Label(label.count) != EMPTY
