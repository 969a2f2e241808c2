"""What our model trains on: a room's lessons, and a stretch of a later day in it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from csi_agent.estimator.network import MOST_PEOPLE
from csi_agent.features.sample import Sample
from csi_agent.features.window import Window
from csi_agent.label import EMPTY, Label
from csi_agent.native import lib
from csi_agent.simulator import Conditions, Simulation
from csi_training.recordings import Recording
from csi_training.scenes import TRAINING_SEEDS

LESSON_S, DAY_S = 20, 192
RADIO_SHARES = {"esp32": 0.52, "nexmon": 0.11, "intel5300": 0.27, "ath9k": 0.05, "iwlwifi": 0.05}
RATE_SHARES = {3.5: 0.04, 5.5: 0.1, 10: 0.18, 28: 0.2, 50: 0.25, 100: 0.23}

Scene = tuple[int, int, int]  # walkers, sitters, seconds


@dataclass(frozen=True)
class Day:
    lessons: dict[Label, np.ndarray]  # each [LESSON_S, statistic]
    motion: np.ndarray  # [DAY_S, statistic]
    people: np.ndarray  # [DAY_S, (walking, still)]
    most: int  # the largest crowd that the room ever holds

    @cached_property
    def links(self) -> int:
        return round(np.exp(self.motion[0, [lib.MOTION_CHAINS, lib.MOTION_STREAMS]].sum()))

    @cached_property
    def strong(self) -> bool:
        """Whether some lesson changes a good share of the channel within 640 ms."""
        lag = lib.MOTION_CHANGE + lib.POOL_LAGS - 1
        return max(x[:, lag].mean() for x in self.lessons.values()) > (
            -2 if self.most > 4 else -3.5
        )


def simulated(seed: Sequence[int]) -> Day:
    rng = np.random.default_rng(seed)
    radio = str(rng.choice(list(RADIO_SHARES), p=list(RADIO_SHARES.values())))
    # Cards with several antennas are bought to count crowds, and are placed with care.
    cheap = radio in ("esp32", "nexmon")
    crowded = rng.random() < (0.1 if cheap else 0.88)
    room = _room(rng, radio, careless=rng.random() < (0.85 if cheap else 0.15))
    most = int(rng.choice([6, 8, 10, 10, 10] if crowded else [1, 1, 1, 1, 2, 2, 3, 4]))

    lessons = {}
    for label in dict.fromkeys(_syllabus(most)):
        count = label.count or 0
        people = (0, count) if label.activity == "still" else (count, 0)
        lessons[label] = _fill(
            _watch(rng, room, Window(), (*people, LESSON_S + 2), 0.15 * cheap), LESSON_S
        )
    if rng.random() < 0.15:  # Somebody walked through the empty-room lesson.
        lessons[EMPTY][:4] = lessons[Label(1)][:4]

    room.drift(rng.uniform(0, 0.3))
    if rng.random() < 0.03:
        room.change(fan_hz=rng.uniform(4, 40))
    usual = room.conditions
    window = Window()
    seconds: list[np.ndarray] = []
    present: list[tuple[int, int]] = []
    while len(seconds) < DAY_S:
        # No hour is as calm, or as noisy, as another.
        room.change(
            draught=usual.draught * rng.lognormal(0.1, 0.7 if cheap else 0.3),
            sensitivity=usual.sensitivity * rng.lognormal(0, 0.3 * (cheap and not crowded)),
            noise=usual.noise * rng.lognormal(0, 0.2),
            gain_ripple=usual.gain_ripple * rng.lognormal(0, 0.7),
        )
        for scene in _visit(rng, most, crowded):
            if len(seconds) < DAY_S:
                watched = _watch(
                    rng,
                    room,
                    window,
                    (*scene[:2], min(scene[2], DAY_S + 2 - len(seconds))),
                    0.25 if cheap else 0.12,
                )
                seconds += watched
                present += [scene[:2]] * len(watched)
        room.drift(rng.exponential(0.02))  # They left a door or a chair otherwise.
    return Day(lessons, np.array(seconds[:DAY_S]), np.array(present[:DAY_S]), most)


def recorded(recordings: Sequence[Recording], seed: int) -> list[Day]:
    """Each receiver's view of each room: lessons from the start of takes, days from the rest."""
    rng, days = np.random.default_rng(seed), []
    views: dict[tuple[str, str], dict[Label, list[np.ndarray]]] = defaultdict(dict)
    for recording in recordings:
        label = recording.label
        label = Label(min(label.people, MOST_PEOPLE), activity=label.activity)
        for receiver in sorted({name for second in recording.seconds for name in second}):
            if motion := _motion(Window(), [second.get(receiver) for second in recording.seconds]):
                views[recording.room, receiver].setdefault(label, []).extend(motion)
    for takes in views.values():
        lessons = {label: _fill(x[: len(x) // 2 + 1], LESSON_S) for label, x in takes.items()}
        most = max(label.count or 0 for label in takes)
        for _ in range(sum(map(len, takes.values())) // DAY_S + 1):
            seconds: list[np.ndarray] = []
            present: list[tuple] = []
            while len(seconds) < DAY_S:
                label = list(takes)[rng.integers(len(takes))]
                start = rng.integers(len(takes[label]) // 2, len(takes[label]))
                spell = takes[label][start : start + 40]
                seconds += spell
                still = label.activity == "still"
                present += [(0, label.count) if still else (label.count, 0)] * len(spell)
            days.append(Day(lessons, np.array(seconds[:DAY_S]), np.array(present[:DAY_S]), most))
    return days


def _room(rng: np.random.Generator, radio: str, careless: bool) -> Simulation:
    def spread(median: float, sigma: float) -> float:
        return rng.lognormal(np.log(median), sigma)

    def sometimes(chance: float, value: float) -> float:
        return value * (rng.random() < chance)

    conditions = Conditions(
        neighbours=sometimes(0.3, spread(0.02, 0.7)),
        fan_hz=sometimes(0.04, rng.uniform(4, 40)),
        draught_hz=spread(0.15, 0.6),
        liveliness=spread(1.2, 0.8),
        noise=spread(0.55, 0.5),
        fan_db=rng.uniform(-35, -12),
    )
    if careless:
        # Radios that stand close together feel people little, but hear each other very clearly.
        close = rng.random() < 0.2
        sensitivity = min(spread(0.2 if close else 1, 0.8), 3)
        conditions = replace(
            conditions,
            sensitivity=sensitivity,
            noise=conditions.noise * (rng.uniform(0.3, 1) if close else 1),
            line_of_sight=spread(1.8, 0.9),
            reverberation=spread(0.45, 0.5),
            draught=spread(1.3, 0.6) * min(sensitivity, 1) ** 0.7,
            draught_hz=spread(0.05, 0.6),
            neighbours=conditions.neighbours * min(sensitivity, 1),
            gain_ripple=sometimes(0.55, spread(0.03, 0.9)),
            gain_dwell_s=rng.choice(
                [0.001, spread(0.03, 0.7), spread(5, 0.8)], p=[0.6, 0.06, 0.34]
            ),
            interference=sometimes(0.2, rng.uniform(0.1, 0.4)),
            phase_ripple=sometimes(0.15, spread(0.02, 1.3)),
            amplitude_only=rng.random() < 0.15,
        )
    scale = rng.choice([1, 1.5], p=[0.8, 0.2])
    room = Simulation(
        int(rng.integers(TRAINING_SEEDS, 2**62)),
        radio,
        (scale * rng.uniform(3.5, 9), scale * rng.uniform(3.5, 7)),
        rate_hz=rng.choice(list(RATE_SHARES), p=list(RATE_SHARES.values())) * rng.uniform(0.85, 1),
        streams=int(rng.integers(1, 3))
        if radio == "ath9k" or (radio == "intel5300" and rng.random() < 0.3)
        else None,
        channel=int(rng.choice([1, 6, 11, 36, 149] if radio != "esp32" else [1, 6, 11])),
        bursty=rng.random() < 0.1,
        conditions=conditions,
    )
    room.gait = replace(room.gait, speed_m_s=min(spread(0.33, 0.55), 1.3))
    if careless:  # At home people pause, or potter in one corner.
        room.gait = replace(
            room.gait,
            rest_s=spread(0.6, 0.9),
            reach_m=rng.uniform(0.3, 1) if rng.random() < 0.2 else None,
        )
    return room


def _syllabus(most: int) -> list[Label]:
    still = [Label(count, activity="still") for count in (1, most)]
    return [EMPTY, Label(1), Label(2), Label(most), *still]


def _visit(rng: np.random.Generator, most: int, crowded: bool) -> list[Scene]:
    """People come in, perhaps sit, and go."""

    def lasting(low_s: int, high_s: int) -> int:
        return int(rng.integers(low_s, high_s))

    count = int(rng.integers(1, most + 1))
    scenes = [(0, 0, lasting(10, 70))] * (rng.random() < (0.3 if crowded else 0.9))
    if rng.random() < (0.8 if crowded else 0.35):
        return [*scenes, (count, 0, lasting(15, 50))]
    scenes += [(count, 0, lasting(4, 25)), (0, count, lasting(20, 80))]
    if count > 1 and rng.random() < 0.2:
        scenes += [(1, count - 1, lasting(4, 15)), (0, count, lasting(20, 50))]
    return [*scenes, (count, 0, lasting(3, 12))]


def _watch(
    rng: np.random.Generator, room: Simulation, window: Window, scene: Scene, dawdling: float
) -> list[np.ndarray]:
    walking, sitting, seconds = scene
    gait = room.gait
    if walking <= 2 and rng.random() < dawdling:  # With nobody to keep up with, people dawdle.
        reach_m = rng.uniform(0.3, 1.5) if rng.random() < 0.5 else None
        speed_m_s = gait.speed_m_s * rng.uniform(0.4, 1)
        gait = replace(gait, speed_m_s=speed_m_s, rest_s=rng.uniform(0.3, 3), reach_m=reach_m)
    room.walk(walking, sitting, gait)
    start, (batch,) = room.now, room.advance(seconds)
    t, tones = batch.t - start, batch.layout.tones.astype(np.float32)
    within = (t % 1).astype(np.float32)
    samples = [
        Sample(batch.csi[a:b], within[a:b], batch.rssi[a:b], tones) if b > a else None
        for a, b in pairwise(np.searchsorted(t, range(seconds + 1)))
    ]
    return _motion(window, samples)


def _motion(window: Window, samples: Sequence[Sample | None]) -> list[np.ndarray]:
    return [features["motion"] for features in map(window.push, samples) if features]


def _fill(seconds: list[np.ndarray], length: int) -> np.ndarray:
    """The last seconds, repeated if they are few."""
    return np.array(seconds)[np.arange(-length, 0) % len(seconds)]
