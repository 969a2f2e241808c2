"""What the embeddings are trained on: crowds of each size, taught and then visited again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from csi_agent.estimating.meta import inputs
from csi_agent.estimating.meta.neural import MOST_PEOPLE
from csi_agent.native import lib
from csi_agent.sensing.features.sample import Sample
from csi_agent.sensing.features.window import Window
from csi_training.meta.rooms import some_room
from csi_training.meta.stages import Stage
from csi_training.recordings import Recording

LESSON_S, VISIT_S, VISITS = 20, 12, 6
_LONG_CHANGE = lib.MOTION_CHANGE + lib.POOL_LAGS - 1


@dataclass(frozen=True)
class Crowds:
    """One link's view of one activity. Seconds are scaled motion statistics."""

    lessons: dict[int, np.ndarray]  # by count: [LESSON_S, statistic]
    visits: np.ndarray  # [VISITS, VISIT_S, statistic]
    people: np.ndarray  # [VISITS]

    @property
    def links(self) -> int:
        """Pairs of antennas."""
        chains, streams = self.visits[0, 0, [-1, lib.MOTION_STREAMS - inputs.STATISTICS.start]]
        return round(np.exp(chains + 4 * streams))


def simulated(seed: Sequence[int], still: bool, several_antennas: bool) -> Crowds:
    """The crowd's size has nothing to do with the radio."""
    rng = np.random.default_rng(seed)
    most = int(rng.choice([2, 3, 4, 6] if still else [6, 8, 10, 10, 10]))

    def watch(people: int, seconds: int) -> np.ndarray:
        gait = room.gait
        if people <= 2 and rng.random() < 0.12:  # With nobody to keep up with, people dawdle.
            reach_m = rng.uniform(0.3, 1.5) if rng.random() < 0.5 else None
            slower = gait.speed_m_s * rng.uniform(0.4, 1)
            gait = replace(gait, speed_m_s=slower, rest_s=rng.uniform(0.3, 3), reach_m=reach_m)
        room.walk(people * (not still), people * still, gait)
        while not (motion := _motion(Stage(room).play(0, seconds + 3))):
            pass  # Bursty traffic can leave a whole visit silent.
        return _fill(motion, seconds)

    while True:  # Faint links would teach an embedding to guess the link.
        room = some_room(rng, several_antennas, rng.random() < (0.15 if several_antennas else 0.7))
        fullest = watch(most, LESSON_S)
        if still or fullest[:, _LONG_CHANGE].mean() > (-2 if several_antennas else -3.5):
            break
    lessons = {1: watch(1, LESSON_S), 2: watch(2, LESSON_S), most: fullest}
    room.drift(rng.uniform(0, 0.3))
    people = rng.integers(1, most + 1, VISITS)
    return _scaled(lessons, [watch(count, VISIT_S) for count in people], people)


def recorded(recordings: Sequence[Recording], activity: str, seed: int) -> list[Crowds]:
    """Each receiver's view of each room: lessons from the start of takes, visits from the rest."""
    rng, found = np.random.default_rng(seed), []
    views: dict[tuple[str, str], dict[int, list[np.ndarray]]] = defaultdict(dict)
    for recording in recordings:
        label = recording.label
        for receiver in sorted({name for second in recording.seconds for name in second}):
            if label.count and label.activity == activity:
                takes = views[recording.room, receiver]
                motion = _motion(second.get(receiver) for second in recording.seconds)
                takes.setdefault(min(label.count, MOST_PEOPLE), []).extend(motion)
    for takes in views.values():
        takes = {count: seconds for count, seconds in takes.items() if seconds}
        lessons = {count: _fill(x[: len(x) // 2 + 1], LESSON_S) for count, x in takes.items()}
        for _ in range(
            sum(map(len, takes.values())) // VISIT_S // VISITS + 1 if len(takes) > 1 else 0
        ):
            people = rng.choice(list(takes), VISITS)
            starts = [rng.integers(len(takes[n]) // 2, len(takes[n])) for n in people]
            visits = [
                _fill(takes[n][at:][:VISIT_S], VISIT_S)
                for n, at in zip(people, starts, strict=True)
            ]
            found.append(_scaled(lessons, visits, people))
    return found


def _scaled(lessons: dict[int, np.ndarray], visits: list[np.ndarray], people: np.ndarray) -> Crowds:
    scaled = {count: inputs.scaled(seconds) for count, seconds in sorted(lessons.items())}
    return Crowds(scaled, inputs.scaled(np.array(visits)), people)


def _motion(samples: Iterable[Sample | None]) -> list[np.ndarray]:
    return [features["motion"] for features in map(Window().push, samples) if features]


def _fill(seconds: list[np.ndarray], length: int) -> np.ndarray:
    """The last seconds, repeated if they are few."""
    return np.array(seconds)[np.arange(-length, 0) % len(seconds)]
