"""Whether one receiver sees anybody, walking or still.

Movement fills a room. It empties once it looks as it did when it was empty. If it looks different
but nothing moves, either somebody sits there or the furniture was moved, and only time can tell:
a person breathes, and sooner or later shifts.
"""

from collections import deque
from itertools import islice

from csi_agent.estimator.encoder import Encoded
from csi_agent.estimator.quiet import Quiet, distance, has_several_antennas
from csi_agent.estimator.reference import FOLLOW_EVERY_S, Reference

# Levels of `stir`, and margins in it.
MOST_FIDGETING = -3.0
LEAST_WALKING = -6.5
LEAST_BREATHING = -8.6
SILENT = -9.3
OVER_NOISE = 1.3
BREATH = 0.4
CLEAR_STIR, CLEAR_LOGIT = 1.0, 2.0  # So far over the mark, one second is enough.

RECENT_S = 5
LEAVING_S = 20  # Nobody leaves without walking: a room that empties later has more to prove.
NO_BREATH_S = 60  # In a quiet room, several antennas would have shown breathing by now.
NO_SHIFT_S = 900  # Elsewhere they might not, but nobody sits so long without shifting.
FOLLOW_AFTER_S = 10


class Watch:
    """Goes by movement alone, which is all there is until the empty room has been taught."""

    reference: Reference | None = None
    seen_empty = False  # at some time, by a watch with a reference
    settled = False  # nothing has changed for so long that nobody can be there

    def __init__(self, quiet: Quiet) -> None:
        self._quiet = quiet
        self._active: deque[bool] = deque(maxlen=RECENT_S)
        self.arrival = False  # somebody is clearly there
        self.someone = False  # somebody who was there may still be

    def forget(self) -> None:
        self._active.clear()

    def step(self, now: Encoded, occupied: bool) -> None:
        self._weigh_movement(now, self._quiet.most_stir)

    def _weigh_movement(self, now: Encoded, walking: float) -> bool:
        """True if this second alone shows somebody."""
        by_network = (now.presence - self._quiet.most_logit) / CLEAR_LOGIT
        over = float(max((now.stir[0] - walking) / CLEAR_STIR, by_network))
        self.arrival = over > 1 or (over > 0 and bool(self._active) and self._active[-1])
        self._active.append(over > 0)
        self.someone = any(self._active)
        return over > 1


class TaughtWatch(Watch):
    """Also compares the room with its empty self."""

    reference: Reference

    def __init__(self, quiet: Quiet) -> None:
        super().__init__(quiet)
        assert quiet.shape is not None
        self.reference = Reference(quiet.shape, quiet.tolerance)
        self._shape = self._anchor = quiet.shape  # smoothed; and as it was when it last changed
        self._keen = has_several_antennas(quiet.shape) and quiet.usual_stir < LEAST_BREATHING
        self._stirs: deque[float] = deque(maxlen=NO_BREATH_S)
        self._unmoved_s = self._unchanged_s = self._vacant_s = self._empty_s = 0

    def forget(self) -> None:
        super().forget()
        self._stirs.clear()
        self._unmoved_s = self._empty_s = 0

    def step(self, now: Encoded, occupied: bool) -> None:
        stir, noise = now.stir.tolist()
        breathing = max(self._quiet.most_stir, LEAST_BREATHING, noise + OVER_NOISE)
        clear = self._weigh_movement(now, max(breathing, LEAST_WALKING))
        self._stirs.append(stir)
        self._shape = now.shape if clear else (self._shape + now.shape) / 2
        if not (occupied or clear or sum(self._active) >= RECENT_S - 1):
            # Faint movement may be next door; and at the start, somebody may already be seated.
            seated = not self._empty_s and self._median_stir(RECENT_S) > breathing
            self.arrival = (self.arrival or seated) and not self.reference.matches(self._shape)

        walked = self.arrival and (all(self._active) or stir > MOST_FIDGETING or not occupied)
        self._unmoved_s = 0 if walked else self._unmoved_s + 1
        self._unchanged_s = 0 if self.arrival else self._unchanged_s + 1
        if self._unchanged_s < RECENT_S:
            self._anchor = self._shape
        self.settled = self._unchanged_s >= NO_SHIFT_S
        vacant = not self.someone and self._looks_empty(breathing)
        self._vacant_s = self._vacant_s + 1 if vacant else 0
        self.someone = self._vacant_s <= (LEAVING_S if self._unmoved_s > LEAVING_S else 0)
        self._follow(occupied, vacant)

    def _looks_empty(self, breathing: float) -> bool:
        level, usual = self._median_stir(RECENT_S), self._quiet.usual_stir + BREATH
        if self.reference.matches(self._shape):
            return level < (breathing if self._unmoved_s <= LEAVING_S else usual) or self.settled
        if distance(self._shape, self._anchor) > 3 * self._quiet.tolerance:
            self._unchanged_s = 0
        waited = self._unchanged_s >= NO_BREATH_S and self._median_stir(NO_BREATH_S) < usual
        return self.settled or (self._keen and (waited or level < min(SILENT, usual)))

    def _follow(self, occupied: bool, vacant: bool) -> None:
        """Once a room has been seen empty, it stays so until somebody moves in it."""
        if occupied:
            self._empty_s = 0
        elif (vacant or self._empty_s) and not any(self._active):
            self._empty_s += 1
            self.seen_empty = True
            if self._empty_s >= FOLLOW_AFTER_S and self._empty_s % FOLLOW_EVERY_S == 0:
                self.reference.follow(self._shape)

    def _median_stir(self, seconds: int) -> float:
        recent = sorted(islice(reversed(self._stirs), seconds))
        return recent[len(recent) // 2]


def watch_for(quiet: Quiet) -> Watch:
    return Watch(quiet) if quiet.shape is None else TaughtWatch(quiet)
