"""One link's row of input to the network, the same in training and in use.

    motion     this second's statistics
    levels     the slow spectrum, running means, and how far the channel's profile wanders
    context    how long the link has been heard, its walkers' level, and the sensitivity
    change     the levels and the profile, against the baseline

Levels and profile are a link's summary. The baseline is its summary when the room was last empty.
Every value is scaled to about -1 to 1, since all share one int8 grid.
"""

import math
from typing import Any

import numpy as np

from csi_agent.native import lib
from csi_agent.sensing.features.sample import Features

# The shortest lags say more about the traffic than about the room.
STATISTICS = slice(2, lib.MOTION_MOMENTS)
_CENTRE, _SCALE = np.array(
    [(-4, 0.25)] * 9  # change and spread
    + [(0.5, 1), (3, 0.25), (0, 0.25), (-2, 0.25)]  # smoothness, packets, streams, selectivity
    + [(-7.5, 0.25)] * lib.POOL_SPANS  # the amplitude's change
    + [(1.5, 0.35)] * lib.POOL_SPANS  # the same over noise
    + [(-7.5, 0.25)] * 2  # noise
    + [(0.8, 1)] * 2  # ranks
    + [(1, 1), (0, 1)],  # coverage, chains
    np.float32,
).T.copy()
_SPECTRUM_CENTRE, _SPECTRUM_SCALE = np.array(
    [(3, 0.25)] * 2  # breathing
    + [(1, 0.5)]  # its prominence
    + [(2, 0.3)] * 2  # sway
    + [(1.5, 0.4), (3, 0.7), (0, 0.25)],  # what does not repeat, calm, burst
    np.float32,
).T.copy()
MOTION_WIDTH = len(_CENTRE)

# Running means follow these statistics, then the jitter of the first three (people are fitful, and
# machines steady), then the channel's steady profile across the tones.
FOLLOWED = {
    "level": lib.MOTION_AMPLITUDE + 1,  # the amplitude's change over a quarter of a second
    "quick": lib.MOTION_OVER_NOISE + 1,  # the same over the noise
    "slow": lib.MOTION_OVER_NOISE + 3,  # and over a second
    "change": lib.MOTION_SLOW_CHANGE,
    "noise": lib.MOTION_NOISE_FLOOR,
    "packets": lib.MOTION_PACKETS,
}
_FOLLOWED, _JITTERS = np.array([*FOLLOWED.values()]) - STATISTICS.start, 3
MEANS = (*FOLLOWED, *(f"{name} jitter" for name in [*FOLLOWED][:_JITTERS]))
_STEADY = np.r_[lib.PROFILE_AMPLITUDE, lib.PROFILE_CROSS_REAL : lib.PROFILES]
_MEANS_S, _FULL_AGE_S = np.array([3, 12]), 64  # a fast mean and a slow one
_SHARES = np.maximum(1 / _MEANS_S, 1 / np.arange(1, _FULL_AGE_S + 1)[:, None])[..., None]
_SHARES = _SHARES.astype(np.float32)
_AGES = np.log(np.arange(1, _FULL_AGE_S + 1)) / 2 - 1

# Where things are in a summary.
FAST, SLOW = lib.SPECTRUM_WIDTH, lib.SPECTRUM_WIDTH + len(MEANS)
WANDER = SLOW + len(MEANS)
LEVELS = slice(0, WANDER + 1)
PROFILE = slice(LEVELS.stop, LEVELS.stop + len(_STEADY) * lib.POOL_TERMS)
SUMMARY_WIDTH = PROFILE.stop
RECENT_LEVEL = FAST + MEANS.index("level")

# Distances between profiles: in the amplitude's tilt, which gain moves; in its detail; in phase.
_PARTS = np.minimum(np.arange(PROFILE.stop - PROFILE.start) // (lib.POOL_TERMS // 2), 2)
_GROUPS = np.eye(3, dtype=np.float32)[_PARTS]

# Where things start in a row. Just before the distances, 1 says that there is a baseline.
LEVELS_AT = MOTION_WIDTH
CONTEXT_AT = LEVELS_AT + LEVELS.stop
CHANGE_AT = CONTEXT_AT + 3
DISTANCES_AT = CHANGE_AT + LEVELS.stop + 1
WIDTH = DISTANCES_AT + _GROUPS.shape[1]

BLOCK_S = 16  # The baseline follows the room a block at a time.
_BASELINE_SHARES = np.array([0.1, 0.25], np.float32)  # that a block takes of a rise, and of a fall
USUAL_PEAK = 0.6  # a walker's level on a good link, until this link's own has been heard
_PEAK_FADE = 0.25 / 300  # each second of walking: a factor of e in five minutes


def scaled(motion: np.ndarray) -> np.ndarray:
    """[..., statistic] as the network takes it."""
    return (motion[..., STATISTICS] - _CENTRE) * _SCALE


def profile(shape: np.ndarray) -> np.ndarray:
    """[..., value]: the steady part of [..., link, profile, term], merged over the links."""
    merged = np.add.reduce(shape.take(_STEADY, -2), -3) / shape.shape[-3] ** 0.5
    return merged.reshape(*shape.shape[:-3], -1)


class Summariser:
    """Takes one link's seconds, from when it was first heard or came back."""

    def __init__(self) -> None:
        self.age_s = 0
        self._means = np.zeros((len(_MEANS_S), len(MEANS) + len(_GROUPS)), np.float32)

    def step(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """This second's scaled motion, and its summary."""
        motion, means = scaled(features["motion"]), self._means
        followed = motion.take(_FOLLOWED)
        jitter = np.abs(followed[:_JITTERS] - means[0, :_JITTERS]) * (3 if self.age_s else 0)
        now = np.concatenate([followed, jitter, profile(features["shape"])])
        means += _SHARES[min(self.age_s, _FULL_AGE_S - 1)] * (now - means)
        self.age_s += 1
        levels, (fast, slow) = means[:, : len(MEANS)], means[:, len(MEANS) :]
        wander = _scaled_distance((apart := fast - slow).dot(apart))[None]
        spectrum = (features["spectrum"] - _SPECTRUM_CENTRE) * _SPECTRUM_SCALE
        return motion, np.concatenate([spectrum, levels.ravel(), wander, fast])


def row(motion: np.ndarray, summary: np.ndarray, baseline: np.ndarray, context: Any) -> np.ndarray:
    """[..., input]. With no baseline, the change is all zeros."""
    apart = summary - baseline
    distances = _scaled_distance(np.square(apart[..., PROFILE]) @ _GROUPS)
    change = 1.5 * apart[..., LEVELS], np.ones_like(apart[..., :1]), distances
    row = np.concatenate([motion, summary[..., LEVELS], context, *change], -1, dtype=np.float32)
    row[..., CHANGE_AT:] *= is_known(baseline)
    return row


def is_known(baseline: np.ndarray) -> np.ndarray:
    """[..., 1]. A baseline of zeros stands for none."""
    return baseline[..., :1] != 0


def follow_peak(peak: Any, level: Any, seconds: Any = 1) -> Any:
    """The walkers' peak, after so many seconds of walking that reached `level`.

    It falls slowly, and only while somebody walks: once it sank to an empty room's noise, that
    noise would pass for people.
    """
    return np.maximum(peak - _PEAK_FADE * seconds, level)


def follow(baseline: np.ndarray, summary: np.ndarray) -> np.ndarray:
    """The baseline after more of the empty room. Its profile is the latest.

    Levels rise slowly, so that a sitter who was missed for a minute can still be found again.
    """
    apart = summary - baseline
    shares = np.where(is_known(baseline), np.where(apart > 0, *_BASELINE_SHARES), 1)
    return np.concatenate([(baseline + shares * apart)[..., LEVELS], summary[..., PROFILE]], -1)


def lesson_baseline(summaries: np.ndarray) -> np.ndarray:
    """From an empty room's [second, value]. The median keeps a passer-by out."""
    return np.median(summaries[len(summaries) // 3 :], 0)


def scaled_age(age_s: np.ndarray | int) -> Any:
    return _AGES.take(age_s - 1, mode="clip")


def _scaled_distance(squared: np.ndarray) -> np.ndarray:
    return np.log(squared + 1e-7) / 4 + 2


def unscaled_distance(scaled: float) -> float:
    return math.exp(4 * (scaled - 2))
