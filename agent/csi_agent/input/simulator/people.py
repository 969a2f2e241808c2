"""Where people's bodies are over time. A point on the floor is the complex number x + iy."""

from dataclasses import dataclass

import numpy as np

STRIDE_M = 1.3
PART_STRENGTH = np.array([0.8, 0.42, 0.42], np.float32)  # trunk, left limbs, right limbs
WALL_MARGIN_M = 0.4


def cycles(t: np.ndarray, hz: np.ndarray, unsteadiness: np.ndarray | float) -> np.ndarray:
    """[time, rate]: the cycles done by each rate, which wanders by about this share of itself.

    Only machines keep exact time.
    """
    steady = t[:, None] * hz
    return steady + unsteadiness * (np.sin(steady * 0.61) / 0.61 + np.sin(steady * 1.37) / 1.37)


def somewhere(rng: np.random.Generator, size: complex) -> complex:
    x, y = rng.uniform(WALL_MARGIN_M, np.array([size.real, size.imag]) - WALL_MARGIN_M)
    return complex(x, y)


@dataclass(frozen=True)
class Habit:
    """How someone moves: to a new place at some speed, then a rest, and again."""

    speed_m_s: float
    rest_s: float  # mean
    sway_m: float
    reach_m: float | None = None  # how far from their spot; None for the whole room
    breath: float = 1  # how much of it shows
    unsteadiness: float = 0.1  # of the rate of breathing
    size: float = 1  # of its echo, against a person's


STANDING = Habit(speed_m_s=0.05, rest_s=6, sway_m=0.006, reach_m=0.02)


def seated(rng: np.random.Generator, liveliness: float) -> Habit:
    """From a sleeper to somebody who types and talks."""
    restless = liveliness * rng.lognormal(0, 0.5)
    return Habit(
        speed_m_s=min(rng.lognormal(np.log(0.035), 0.7) * restless**0.5, 0.15),
        rest_s=rng.lognormal(np.log(18), 0.5) / restless,
        sway_m=rng.lognormal(np.log(0.0013), 0.6) * restless,
        reach_m=rng.lognormal(np.log(0.022), 0.8),
        breath=rng.lognormal(np.log(0.35), 0.7),
        unsteadiness=min(0.08 * restless**0.5, 0.25),
    )


def cat(rng: np.random.Generator) -> Habit:
    """It strolls, and then rests for a good while."""
    speed_m_s, rest_s, size = rng.uniform(0.2, 0.7), rng.uniform(2, 20), rng.uniform(0.08, 0.2)
    return Habit(speed_m_s, rest_s, sway_m=0.001, breath=0.2, size=size)


class Person:
    def __init__(
        self, rng: np.random.Generator, size: complex, habit: Habit, spot: complex, now: float
    ) -> None:
        self._rng, self._size = rng, size
        self.build = habit.size * rng.lognormal(0, 0.12)
        self._pace = rng.lognormal(0, 0.12)
        self._offsets = np.array([0, 0.18, -0.18]) * np.exp(2j * np.pi * rng.random())
        self._begin(habit, spot, now)

    def take_up(self, habit: Habit, now: float) -> None:
        """Sit down or get up, from where they are."""
        self._begin(habit, self._place(now), now)

    def head_for(self, place: complex, habit: Habit, now: float) -> float:
        """Walk straight there. Gives the seconds that it takes."""
        self.take_up(habit, now)
        self._go(place, now, habit.speed_m_s)
        return self._times[-1] - now

    def _place(self, now: float) -> complex:
        return complex(np.interp(now, self._times, self._places))

    def _begin(self, habit: Habit, spot: complex, now: float) -> None:
        rng, self._habit, self._spot = self._rng, habit, spot
        # Breathing, then three slow sways: their rate in Hz, and their size and direction.
        self._hz = np.r_[rng.uniform(0.15, 0.36), 0.02 * 25 ** rng.random(3)]
        sizes = np.r_[habit.breath * rng.uniform(0.002, 0.005), [habit.sway_m] * 3]
        self._wobble = sizes * np.exp(2j * np.pi * rng.random(4))
        self._phase = rng.uniform(0, 2 * np.pi, 4)
        self._unsteadiness = np.r_[habit.unsteadiness, [0.4] * 3]
        self._times, self._places, self._walked = [now], [spot], [0.0]

    def body(self, t: np.ndarray) -> np.ndarray:
        """The place of each body part, [time, part]. Time only moves on between calls."""
        self._plan(t[0], t[-1])
        walked = np.interp(t, self._times, self._walked)
        swing = 0.16 * np.sin(2 * np.pi * walked / STRIDE_M) * ((self._habit.reach_m or 1) > 0.25)
        along = walked[:, None] + swing[:, None] * [0, 1, -1]
        done = cycles(t, self._hz, self._unsteadiness)
        wobble = np.sin(2 * np.pi * done + self._phase) @ self._wobble
        return np.interp(along, self._walked, self._places) + self._offsets + wobble[:, None]

    def _plan(self, start: float, end: float) -> None:
        rng, habit = self._rng, self._habit
        while self._times[-1] < end + 1:
            if habit.reach_m is None:
                place = somewhere(rng, self._size)
            else:
                place = self._spot + habit.reach_m * complex(*rng.normal(0, 0.7, 2))
            leave = self._times[-1] + rng.exponential(habit.rest_s)
            self._go(place, leave, habit.speed_m_s * self._pace * rng.lognormal(0, 0.15))
        past = max(0, int(np.searchsorted(self._times, start)) - 4)
        del self._times[:past], self._places[:past], self._walked[:past]

    def _go(self, place: complex, leave: float, speed_m_s: float) -> None:
        distance = abs(place - self._places[-1])
        self._times += [leave, leave + distance / speed_m_s]
        self._places += [self._places[-1], place]
        self._walked += [self._walked[-1], self._walked[-1] + distance]
