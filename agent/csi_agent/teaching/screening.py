"""Holds a lesson against its own label and against the site, by how much the channel changed.

One walker's level differs a hundredfold between links, so levels are compared with the lesson's
own and the site's own. All are natural logs of power: 1 is 4.3 dB.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csi_agent.common.label import EMPTY, STILL, Label
from csi_agent.native import lib
from csi_agent.sensing.features.sample import Sample
from csi_agent.sensing.features.window import Window
from csi_agent.teaching.site.manifest import Level, Visit

# In an empty room, a second is movement if it rises over the lesson's quiet ones by a margin,
# which grows with their spread, and if noise does not explain it.
LEAST_MARGIN, MOST_MARGIN, SPREADS = 0.6, 2.5, 3
UNEXPLAINED = 0.8
# Interference and gain steps jump at random, and so does a walker at a few packets a second. A
# smaller rise than this must therefore also stand out from the amplitude's own noise.
PLAIN_RISE, COHERENT = 3.0, 1.2
# No empty room stays at either of these for some seconds: a change, and its part over the noise.
SURE_MOVEMENT, SURE_S = ((-6.3, 3.3), (-4.0, 1.5)), 5

# A level that drifts is the radio's or the room's. People, even breathing, make it jitter.
STEADY, MOST_DRIFT = 0.2, 2.5
RESTLESS = Level(-8.5, 0.8, 0.55)  # Few empty rooms reach this.
# Over the taught empty room, either of these is more than it differs by between visits.
SOMEBODY = (Level(0.5, 0.45, 0.07), Level(-0.3, -0.1, 0.22))

# People's rise over the empty room.
FELT, WALKED, CLEAR = 0.8, 1.5, 3.0  # Under these: nobody, perhaps seated, perhaps missed.
KEPT_BY_WALKERS, KEPT_BY_SITTERS = 0.45, 0.2  # the least share of it that a label repeats
SEATED_DROP = 1.7  # The same people rise this much less when they sit.
FAR_COUNTS, ALIKE = 3, 0.5

Levels = Mapping[str, Level]


class Motion:
    """One receiver's change in each consecutive second, and its part over the noise."""

    def __init__(self, silent_s: int = 0) -> None:
        self._window = Window()
        self._seconds = [(np.nan, np.nan)] * silent_s
        self._coherent = [False] * silent_s

    def push(self, sample: Sample | None) -> None:
        features = self._window.push(sample)
        change, noise = features["stir"].tolist() if features else (np.nan, np.nan)
        self._seconds.append((change, change - noise))
        spans = features["motion"][lib.MOTION_OVER_NOISE :][1:4] if features else np.zeros(1)
        self._coherent.append(spans.mean() > COHERENT)

    def level(self) -> Level | None:
        seconds = np.array(self._seconds).reshape(-1, 2)
        if len(heard := seconds[np.isfinite(seconds).all(1)]) < 2:
            return None
        jitter = np.median(np.abs(np.diff(heard[:, 0])))
        return Level(*np.round([*np.median(heard, 0), jitter], 2).tolist())

    def movement(self) -> np.ndarray:
        """Which seconds hold movement, given that the room should be empty."""
        seconds = np.array(self._seconds).reshape(-1, 2)
        (change, over_noise), heard = seconds.T, np.isfinite(seconds).all(1)
        if not heard.any():
            return heard
        ranked = np.sort(change[heard])
        low, quiet, high = (ranked[int(share * len(ranked))] for share in (0.1, 0.25, 0.4))
        margin = min(LEAST_MARGIN + SPREADS * (high - low), MOST_MARGIN)
        moved = (change > quiet + margin) & (over_noise > UNEXPLAINED)
        moved &= (change > quiet + PLAIN_RISE) | self._coherent
        padded = np.pad(seconds[heard], ((SURE_S // 2,) * 2, (0, 0)), "reflect")
        lasting = np.median(sliding_window_view(padded, SURE_S, 0), 2)
        for sure in SURE_MOVEMENT:
            moved[heard] |= (lasting > sure).all(1)
        # A walk begins and ends gently, and a second is compared with those before it.
        beside = np.convolve(moved, [1, 1, 1])[1:-1] > 0
        return moved | (beside & ~(change <= quiet + margin / 3))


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
    """What speaks against a lesson. One that `replaces` others must be more like them."""
    if not levels:
        return None
    empty = [visit.levels for visit in site.get(EMPTY, ())]
    if label == EMPTY:
        return _doubt_empty(levels, empty, slack=1 if replaces else 1.5)
    before = [_rise(visit.levels, empty) for visit in site.get(label, ())]
    crowds = {
        other.people: min(_rise(visit.levels, empty) for visit in visits)
        for other, visits in site.items()
        if _roams(other)
    }
    if label.activity == STILL or label.positions:
        return _doubt_still(label, _rise(levels, empty), before, crowds)
    return _doubt_walking(label, _rise(levels, empty), before, crowds, replaces)


def unfelt(site: Mapping[Label, Sequence[Visit]]) -> list[Label]:
    """The counts of walkers whose every visit looks like the empty room."""
    empty = [visit.levels for visit in site.get(EMPTY, ())]
    return [
        label
        for label, visits in site.items()
        if _roams(label) and all(v.levels and _rise(v.levels, empty) < FELT / 2 for v in visits)
    ]


def _rise(levels: Levels, empty: Sequence[Levels]) -> float:
    """Over the empty room, or else over the noise, at the receiver that felt the most."""
    rises = [0.0]
    for name, level in levels.items():
        floors = [visit[name].change for visit in empty if name in visit]
        rise = level.change - min(floors) if floors else level.over_noise
        if level.jitter > STEADY or rise > MOST_DRIFT:
            rises.append(rise)
    return max(rises)


def _doubt_empty(levels: Levels, empty: Sequence[Levels], slack: float) -> Doubt | None:
    advice = "Somebody may be sitting in it, or a pet or a fan may be moving."
    for name, level in levels.items():
        if level.jitter > STEADY and (taught := [visit[name] for visit in empty if name in visit]):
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
    found = f"{'Nobody seemed to move' if now < FELT else 'There was little movement'} for {label}"
    sitting = "If they sat, teach them as keeping still."
    crowds = crowds if _roams(label) else {}
    if before and min(before) > FELT:
        sat = replaces and _roams(label) and now < min(before) - SEATED_DROP
        if sat or now < KEPT_BY_WALKERS * min(before):
            return Doubt(f"{found}: much less than when it was taught before. {sitting}", True)
    for count, rise in crowds.items():
        fewer = count < label.people
        if (fewer and rise > WALKED and now < KEPT_BY_WALKERS * rise) or (
            now < FELT and rise > CLEAR
        ):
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
    if now < (WALKED if _roams(label) else FELT):
        radios = "If they walked, the radios barely feel them: measure the placement."
        return Doubt(f"{found}. {sitting} {radios}", False)
    return None


def _doubt_still(
    label: Label, now: float, before: list[float], crowds: dict[int, float]
) -> Doubt | None:
    if before and min(before) > FELT and now < KEPT_BY_SITTERS * min(before):
        return Doubt(f"This looked like the empty room, and {label} did not before.", True)
    walking = crowds.get(label.people, 0)
    if label.activity == STILL and walking > WALKED and now > walking - ALIKE:
        was_still = bool(before) and max(before) < walking - SEATED_DROP
        return Doubt(f"There was as much movement for {label} as when they walk.", was_still)
    return None


def _roams(label: Label) -> bool:
    """People walk about the whole room."""
    return label == Label(label.count) != EMPTY
