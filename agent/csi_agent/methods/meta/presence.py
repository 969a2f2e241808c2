"""Whether anybody is in the room, walking or still, and what the room looks like without them."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi_agent.methods.meta.encoder import Encoded
from csi_agent.native import lib

# Levels of `stir`: the log share of the channel's power that changes from second to second.
LEAST_WALKING = -6.5
LEAST_BREATHING = -8.3
SILENT = -9.3  # so quiet that breathing would show
OVER_NOISE = 1.3
OVER_EMPTY = 0.7
AT_ONCE = 1.0  # so far over the level of walking, one second is enough

RECENT_S = 5
REFRESH_AFTER_S = 10
REFRESH_OVER_S = 120
ANOTHER_ROOM = 0.5  # a `distance`
ESTRANGED_S = 180
SETTLED_S = 900  # Nobody sits this long without shifting: it was the furniture that moved.


def distance(shape: np.ndarray, other: np.ndarray) -> float:
    """How far the echoes differ, in the profiles that a radio's gain and filters leave alone."""
    apart = shape[:, lib.PROFILE_CROSS_REAL :] - other[:, lib.PROFILE_CROSS_REAL :]
    return float(np.vdot(apart, apart)) / len(apart)


class Quiet(NamedTuple):
    """What one receiver sees in an empty room."""

    stir: float  # the most that is usual
    logit: float  # the same, of the network
    shape: np.ndarray | None = None  # None when the empty room was not taught
    tolerance: float = np.inf  # the `distance` that the shape wanders by itself


UNTAUGHT = Quiet(stir=np.inf, logit=2.0)


def fit_quiet(empty: Encoded | None, occupied: Sequence[Encoded]) -> Quiet:
    if empty is None:
        # Behind a wall, people barely stir the channel. Empty must then be quieter than they are.
        quietest = [np.quantile(lesson.stir[:, 0], 0.05) for lesson in occupied]
        return Quiet(float(min(quietest, default=np.inf)) - OVER_EMPTY, UNTAUGHT.logit)
    shape = empty.shape.mean(0)
    spells = np.array_split(empty.shape, max(2, len(empty.shape) // 4))
    wander = max(distance(spell.mean(0), shape) for spell in spells)
    several_antennas = shape[:, lib.PROFILE_CROSS_REAL].any()
    tolerance = max(4 * wander, 0.025 if several_antennas else 0.0002)
    stir, logit = (float(np.quantile(x, 0.95)) for x in (empty.stir[:, 0], empty.presence))
    return Quiet(stir + OVER_EMPTY, max(logit + 3, UNTAUGHT.logit), shape, tolerance)


class Watch:
    """One receiver's view."""

    def __init__(self, quiet: Quiet) -> None:
        self._quiet = quiet
        self._reference = quiet.shape
        self._recent: deque[tuple[bool, float, float]] = deque(maxlen=RECENT_S)
        self._smoothed = self._anchor = quiet.shape
        self._unchanged_s = self._empty_s = self._averaged_s = self._estranged_s = 0
        self._shift: np.ndarray | None = None
        self.arrival = self.someone = False

    def forget(self) -> None:
        self._recent.clear()

    @property
    def settled(self) -> bool:
        return self._unchanged_s >= SETTLED_S

    @property
    def past_repair(self) -> bool:
        return self._estranged_s >= ESTRANGED_S

    def as_taught(self, now: Encoded) -> Encoded:
        """This second, less what the empty room has drifted by since it was taught."""
        return now if self._shift is None else now._replace(shape=now.shape - self._shift)

    def step(self, now: Encoded, occupied: bool) -> None:
        """Sets `arrival` (somebody has clearly come) and `someone` (may still be there)."""
        quiet, (stir, noise) = self._quiet, now.stir.tolist()
        walking = max(quiet.stir, LEAST_WALKING, noise + OVER_NOISE)
        if quiet.shape is None:
            walking = quiet.stir
        active = stir > walking or now.presence > quiet.logit
        clear = stir > walking + AT_ONCE or now.presence > quiet.logit + 3
        self._recent.append((active, stir, noise))
        actives, stirs, noises = zip(*self._recent, strict=True)
        self.arrival = clear or sum(actives) > 2
        self.someone = any(actives)
        if quiet.shape is None:
            return
        self._smoothed = self._smoothed + (now.shape - self._smoothed) * (1 if clear else 0.5)
        self._unchanged_s = 0 if self.arrival else self._unchanged_s + 1
        if self._unchanged_s < RECENT_S:
            self._anchor, self._empty_s = self._smoothed, 0
        if self.someone:
            return
        level, noise = (sorted(values)[len(values) // 2] for values in (stirs, noises))
        breathing = level > max(quiet.stir, LEAST_BREATHING, noise + OVER_NOISE)
        silent = max(level, noise) < SILENT
        familiar = any(self._like(known) for known in (self._reference, quiet.shape))
        if not familiar and not self._like(self._anchor):
            self._unchanged_s = 0
        surely_empty = (familiar and not breathing) or silent or self.settled
        self.someone = not surely_empty
        self._empty_s = self._empty_s + 1 if surely_empty and not occupied else 0

    def refresh(self) -> np.ndarray | None:
        """Follow the room while it is surely empty. Gives the change in its shape, if any."""
        if self._empty_s < REFRESH_AFTER_S or self._empty_s % RECENT_S:
            return None
        self._averaged_s = (self._averaged_s if self._like(self._reference) else 0) + RECENT_S
        share = RECENT_S / min(self._averaged_s, REFRESH_OVER_S)
        change = (self._smoothed - self._reference) * share
        self._reference = self._reference + change
        estranged = distance(self._reference, self._quiet.shape) > ANOTHER_ROOM
        self._estranged_s = self._estranged_s + RECENT_S if estranged else 0
        change[:, lib.PROFILE_SPREAD] = 0  # An empty room's spread is only the radio's noise.
        self._shift = change if self._shift is None else self._shift + change
        return change

    def _like(self, shape: np.ndarray) -> bool:
        return distance(self._smoothed, shape) < self._quiet.tolerance
