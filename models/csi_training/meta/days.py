"""What presence is trained on: a room's lessons, and the comings and goings of a later day."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from csi_agent.estimating.meta import inputs
from csi_agent.estimating.meta.belief import EMPTY, STILL, WALKING
from csi_agent.estimating.meta.inputs import BLOCK_S
from csi_agent.sensing.features.window import Window
from csi_training.meta.rooms import around, some_rate, some_room, sometimes
from csi_training.meta.stages import RecordedStage, Stage, Takes
from csi_training.recordings import Recording

DAY_S = 48 * BLOCK_S
NIGHT_PACE = 5  # A night is so many times as long as a day, and so are its stays.


@dataclass(frozen=True)
class Day:
    """Arrays have a first axis of seconds."""

    motion: np.ndarray  # scaled
    summaries: np.ndarray
    ages_s: np.ndarray  # since the signal last broke off, which it does only between blocks
    states: np.ndarray
    cats: np.ndarray  # whether one is about
    baseline: np.ndarray  # from the lesson of the empty room
    peak: float  # from the lesson of a walker


def simulated(seed: Sequence[int], pace: int = 1) -> Day:
    rng = np.random.default_rng(seed)
    several = rng.random() < 0.18
    room = some_room(rng, several, careless=rng.random() < (0.4 if several else 0.9))
    if pace > 1 and rng.random() < 0.6:  # People sleep.
        room.change(liveliness=around(rng, 0.15, 0.5))
    return Script(rng, Stage(room), pace).day()


def recorded(seed: Sequence[int], takes: Sequence[Takes]) -> Day:
    rng = np.random.default_rng(seed)
    room = some_room(rng, several_antennas=False, careless=True)
    room.change(switches=())
    return Script(rng, RecordedStage(room, takes, rng)).day()


def links_of(recordings: Sequence[Recording]) -> list[Sequence[Takes]]:
    """What each receiver of each room recorded, by state."""
    links: dict[tuple[str, str], list[list]] = defaultdict(lambda: [[], [], []])
    for recording in recordings:
        label = recording.label
        stays = label.activity == "still" or label.positions
        state = STILL if stays else WALKING if label.people else EMPTY
        for name in sorted({name for second in recording.seconds for name in second}):
            take = [second[name] for second in recording.seconds if name in second]
            links[recording.room, name][state].append(take)
    return list(links.values())


class Script:
    """Acts a day out, far busier than a real one, and keeps what the front end makes of it."""

    def __init__(self, rng: np.random.Generator, stage: Stage, pace: int = 1) -> None:
        self._rng, self._stage, self._room = rng, stage, stage.room
        self._pace, self._length_s = pace, pace * DAY_S
        self._usual, self._cats = stage.room.conditions, 0
        self._seconds: list[tuple] = []
        self._break_off()

    def day(self) -> Day:
        rng, room = self._rng, self._room
        self._machines(chance=0.03)
        baseline = inputs.lesson_baseline(self._lesson(EMPTY))
        room.walk(1)
        peak = self._lesson(WALKING)[:, inputs.RECENT_LEVEL].max()
        room.walk(0)
        room.drift(sometimes(rng, 0.7, around(rng, 0.05, 1.3)))
        quiet = rng.random() < 0.2
        if rng.random() < 0.45 and not quiet:  # Somebody is there already.
            room.walk(1)
            self._stay(walking_in=rng.random() < 0.55)
        while len(self._seconds) < self._length_s:
            self._watch(EMPTY, 30, 180 * self._pace)
            if quiet or rng.random() < 0.25:
                self._disturb()
            else:
                room.enter(int(rng.choice([1, 1, 1, 1, 1, 2, 3])))
                self._stay()
        motion, summaries, ages_s, states, cats = map(
            np.array, zip(*self._seconds[: self._length_s], strict=True)
        )
        return Day(motion.astype("f2"), summaries, ages_s, states, cats, baseline, peak)

    def _stay(self, walking_in: bool = True) -> None:
        rng, room = self._rng, self._room
        passing = walking_in and rng.random() < 0.35
        if rng.random() < 0.2:  # They potter about in one corner.
            room.get_up(1, replace(room.gait, reach_m=rng.uniform(0.3, 1.5)))
        if walking_in:
            self._watch(WALKING, 3, 150 if rng.random() < 0.3 else 25)
        self._new_hour()
        for again in range(0 if passing else rng.choice([1, 1, 2, 3])):
            if again:
                room.get_up(1)
                self._watch(WALKING, 4, 15)
            room.sit_down()
            self._watch(STILL, 25, 260 * self._pace)
        to_door_s = min(round(room.head_for_door()), 10) + 1
        self._watch(WALKING, to_door_s, to_door_s)
        room.walk(0)
        room.move_door(sometimes(rng, 0.55, around(rng, 0.2, 0.9)))
        room.drift(sometimes(rng, 0.5, around(rng, 0.01, 1.3)))
        self._machines(chance=0.03)
        self._new_hour()

    def _new_hour(self) -> None:
        """No hour is as calm, or as noisy, as another."""
        rng, usual = self._rng, self._usual
        self._room.change(
            draught=usual.draught * rng.lognormal(0, 0.5),
            traffic=rng.lognormal(0, 1.4),
            noise=usual.noise * rng.lognormal(0, 0.15),
            liveliness=usual.liveliness * rng.lognormal(0, 0.6),
        )

    def _machines(self, chance: float) -> None:
        """Each may be switched on, or off."""
        rng, room = self._rng, self._room
        if rng.random() < (0.4 if room.conditions.fan_hz else chance):
            hz = 0 if room.conditions.fan_hz else rng.uniform(4, 40)
            room.change(fan_hz=hz, fan_db=rng.uniform(-35, -12))
        if rng.random() < (0.4 if room.conditions.swing_s else chance):
            period_s = 0 if room.conditions.swing_s else rng.uniform(6, 22)
            room.change(
                swing_s=period_s, swing_db=rng.uniform(-40, -20), swing_radians=around(rng, 3, 0.5)
            )

    def _disturb(self) -> None:
        """Something changes while nobody is there."""
        rng, room = self._rng, self._room
        match rng.choice(["door", "roam", "rate", "antenna", "machine", "machine", "cat", "hour"]):
            case "door":
                room.move_door(around(rng, 0.3, 0.8))
            case "roam":  # or a board is moved
                room.drift(rng.uniform(0.5, 2))
                noise = around(rng, 0.55, 0.6)
                self._usual = replace(self._usual, noise=noise, draught=around(rng, 0.5, 0.8))
                self._new_hour()
            case "rate":
                room.change_rate(some_rate(rng))
            case "antenna":
                dwell_s = rng.choice([0.001, around(rng, 2, 1.5)])
                antenna = around(rng, 0.3, 0.6), dwell_s
                room.change(switches=(*self._usual.switches, antenna))
            case "machine":
                self._machines(chance=0.6)
            case "cat":
                self._cats = 1 - self._cats
                room.keep_cats(self._cats)
            case "hour":
                self._new_hour()

    def _lesson(self, state: int) -> np.ndarray:
        while len(self._seconds) < 8:
            self._watch(state, 15, 50 if state == EMPTY else 20, breaks=False)
        summaries, self._seconds = np.array([second[1] for second in self._seconds]), []
        self._break_off()
        return summaries

    def _break_off(self) -> None:
        self._window, self._summariser = Window(), inputs.Summariser()

    def _watch(self, state: int, least_s: int, most_s: int, breaks: bool = True) -> None:
        left_s = self._length_s + 9 - len(self._seconds)
        seconds = min(int(self._rng.integers(least_s, most_s + 1)), left_s)
        for sample in self._stage.play(state, seconds) if seconds > 0 else ():
            if features := self._window.push(sample):
                heard = self._summariser.step(features)
                self._seconds.append((*heard, self._summariser.age_s, state, self._cats))
                between_blocks = breaks and len(self._seconds) % BLOCK_S == 0
                if between_blocks and self._rng.random() < 0.1 / self._pace**2:
                    self._break_off()
