"""Episodes: the lessons that an installer happened to teach, and a spell from a cold start."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi_agent.estimator import network
from csi_agent.label import ACTIVITIES, EMPTY, Label
from csi_agent.native import lib
from csi_training.meta.days import DAY_S, LESSON_S, Day

SPELL_S = 80
LESSONS = 3  # of one activity
# Real rooms are not our simulator, and no day is the day of teaching: shift each input this much.
UNLIKE_ROOM, UNLIKE_DAY = 0.05, 0.012
# Which inputs are the absolute level of a change, or of noise.
LEVELS = network.scaled(np.zeros(lib.MOTION_WIDTH)) >= 1


class Episodes(NamedTuple):
    """Each array has a first axis of episodes."""

    seconds: np.ndarray  # [second, statistic]
    site: np.ndarray  # [value]
    people: np.ndarray  # [second, activity]
    lessons: np.ndarray  # [activity, lesson, second, statistic]
    taught: np.ndarray  # [activity, lesson]: its count, or 0 if it was not taught


def draw(rng: np.random.Generator, days: Sequence[Day]) -> Episodes:
    return Episodes(*map(np.stack, zip(*(_episode(rng, day) for day in days), strict=True)))


def _episode(rng: np.random.Generator, day: Day) -> Episodes:
    room = rng.normal(0, UNLIKE_ROOM, network.SECOND_WIDTH).astype(np.float32)
    lessons = {label: network.scaled(day.lessons[label]) + room for label in _taught(rng, day)}
    shown = np.zeros((len(ACTIVITIES), LESSONS, LESSON_S, len(room)), np.float32)
    taught = np.zeros(shown.shape[:2])
    for row, activity in enumerate(ACTIVITIES):
        labels = [label for label in lessons if label.count and label.activity == activity]
        for index, label in enumerate(labels[-LESSONS:]):
            shown[row, index], taught[row, index] = lessons[label], label.count

    start = rng.integers(DAY_S - SPELL_S + 1)
    spell = slice(start, start + SPELL_S)
    shift = room + rng.normal(0, UNLIKE_DAY, len(room))
    shift += LEVELS * rng.standard_t(3) * 0.04 / day.links  # Cheap radios' levels come and go.
    seconds = network.scaled(day.motion[spell]) + shift.astype(np.float32)
    site = network.site_summary(lessons).ravel()
    return Episodes(seconds, site, day.people[spell], shown, taught)


def _taught(rng: np.random.Generator, day: Day) -> list[Label]:
    """From nothing to everything. Some teach two people in a room that only ever holds one."""
    most = min([0, 1, 2, day.most][np.searchsorted([0.36, 0.48, 0.68], rng.random())], day.most + 1)
    chosen = {"walking": rng.random() < 0.9, "still": rng.random() < 0.35}
    empty = rng.random() < (0.93 if most else 0.5)
    return [
        label
        for label in day.lessons
        if (empty if label == EMPTY else (label.count or 0) <= most and chosen[label.activity])
    ]
