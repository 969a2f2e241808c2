"""Whether one receiver sees anybody, walking or still.

Movement fills a room. It empties once it looks as it did when it was empty. If it looks different
but nothing moves, either somebody sits there or the furniture was moved, and only time can tell:
a person breathes, and sooner or later shifts.
"""

from collections import deque
from itertools import islice

from csi_agent.methods.meta.encoder import Encoded
from csi_agent.methods.meta.quiet import Quiet, distance, has_several_antennas
from csi_agent.methods.meta.reference import FOLLOW_EVERY_S, Reference

# Levels of `stir`, and margins in it.
LEAST_WALKING = -6.5
LEAST_BREATHING = -8.6
SILENT = -9.3
OVER_NOISE = 1.3
BREATH = 0.4
AT_ONCE_STIR, AT_ONCE_LOGIT = 1.0, 2.0  # so far over the mark, one second is enough

RECENT_S = 5
NO_BREATH_S = 60  # In a quiet room, several antennas would have shown breathing by now.
NO_SHIFT_S = 900  # Elsewhere they might not, but nobody sits so long without shifting.
LEAVING_S, PROOF_S = 20, 20
FOLLOW_AFTER_S = 10


class Watch:
    """`arrival`: somebody is clearly there. `someone`: somebody who was there may still be."""

    def __init__(self, quiet: Quiet) -> None:
        self._quiet = quiet
        self._active: deque[bool] = deque(maxlen=RECENT_S)
        self._stirs: deque[float] = deque(maxlen=NO_BREATH_S)
        self._unmoved_s = self._unchanged_s = self._vacant_s = self._empty_s = 0
        self.arrival = self.someone = False
        self.reference = None
        if quiet.shape is not None:
            self.reference = Reference(quiet.shape, quiet.tolerance)
            self._smoothed = self._anchor = quiet.shape
            self._keen = has_several_antennas(quiet.shape) and quiet.usual_stir < LEAST_BREATHING

    def forget(self) -> None:
        self._active.clear()
        self._stirs.clear()
        self._empty_s = 0

    @property
    def settled(self) -> bool:
        return self._unchanged_s >= NO_SHIFT_S

    def step(self, now: Encoded, occupied: bool) -> None:
        quiet, (stir, noise) = self._quiet, now.stir.tolist()
        walking = quiet.most_stir
        if self.reference:
            walking = max(walking, LEAST_WALKING, noise + OVER_NOISE)
        over = max(
            (stir - walking) / AT_ONCE_STIR, (now.presence - quiet.most_logit) / AT_ONCE_LOGIT
        )
        again = bool(self._active) and self._active[-1]
        self._active.append(over > 0)
        self.arrival = over > 1 or (over > 0 and again)
        self.someone = any(self._active)
        if not self.reference:
            return

        self._stirs.append(stir)
        self._smoothed = now.shape if over > 1 else (self._smoothed + now.shape) / 2
        if self.arrival and not occupied and over <= 1 and sum(self._active) < RECENT_S - 1:
            self.arrival = not self.reference.matches(self._smoothed)  # or it was next door
        self._unchanged_s = 0 if self.arrival else self._unchanged_s + 1
        if self._unchanged_s < RECENT_S:
            self._anchor = self._smoothed
        self._unmoved_s = 0 if self.arrival else self._unmoved_s + 1
        vacant = not self.someone and self._looks_empty(self.reference, noise)
        self._vacant_s = self._vacant_s + 1 if vacant else 0
        # Nobody leaves without moving, so a room that empties late has to prove it.
        self.someone = self._vacant_s <= (
            PROOF_S if occupied and self._unmoved_s > LEAVING_S else 0
        )
        # Once a room has been seen empty, it stays so until somebody moves in it.
        if occupied or not any(self._active):
            self._empty_s = 0 if occupied else self._empty_s + bool(vacant or self._empty_s)
        due = self._empty_s >= FOLLOW_AFTER_S and self._empty_s % FOLLOW_EVERY_S == 0
        if due and not any(self._active):
            self.reference.follow(self._smoothed)

    def _looks_empty(self, reference: Reference, noise: float) -> bool:
        quiet, level = self._quiet, self._median_stir(RECENT_S)
        if reference.matches(self._smoothed):
            return level < max(quiet.most_stir, LEAST_BREATHING, noise + OVER_NOISE) or self.settled
        if distance(self._smoothed, self._anchor) > 3 * quiet.tolerance:
            self._unchanged_s = 0
        if self._keen and level < min(SILENT, quiet.usual_stir + BREATH):
            return True
        waited = self._keen and self._unchanged_s >= NO_BREATH_S
        return self.settled or (
            waited and self._median_stir(NO_BREATH_S) < quiet.usual_stir + BREATH
        )

    def _median_stir(self, seconds: int) -> float:
        recent = sorted(islice(reversed(self._stirs), seconds))
        return recent[len(recent) // 2]
