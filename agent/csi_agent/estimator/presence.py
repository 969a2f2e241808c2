"""Whether anybody is in the room. People do not vanish: they walk in, and they walk out."""

from enum import Enum
from math import exp, inf
from typing import NamedTuple

from csi_agent.estimator.tuning import Tuning

WARM_UP_S = 3  # A room is not called empty before a still person has had time to stir.
PLAIN_SILENCE = 10  # seconds of quiet in one, at which presence stops lingering


class Occupancy(Enum):
    UNSURE = "unsure"  # no history to go by: the network decides
    EMPTY = "empty"
    WALKING = "walking"
    SETTLING = "settling"  # they walked into an empty room and stopped: they sat down, or left
    SEATED = "seated"  # somebody has stirred or breathed, and has not walked since


class Signs(NamedTuple):
    """One second's evidence."""

    present: float  # the network's logit, and what the lessons' profiles add to it
    walking: float
    as_before: bool | None  # whether the profile is the one from when it was last empty
    shifted: bool  # whether it has lately taken a lasting step
    links: int


class Presence:
    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self.restart()

    def restart(self) -> None:
        self.occupied = self.doubtful = self._sat = False
        self._seconds = self._walking_s = self._lively_s = self._calm_s = 0
        self._lingering, self._smoothed = -inf, 0.0
        self._enter(Occupancy.UNSURE)

    def sit(self) -> None:
        """Whoever sat here before a break in the signal still seems to."""
        self._enter(Occupancy.SETTLING)

    @property
    def warming_up(self) -> bool:
        return self._seconds < WARM_UP_S

    @property
    def chance(self) -> float:
        """That `occupied` is right."""
        return 1 / (1 + exp(-self._tuning.presence_sharpness * self._margin))

    def step(self, signs: Signs) -> None:
        tuning, lively = self._tuning, signs.present > self._tuning.arrival_logit
        walking = lively and signs.walking > 0
        # How fast this much quiet rules a sitter out. More links would more surely show one.
        silent = tuning.silent_logit + tuning.antennas_logit * (signs.links > 1)
        silence = exp(2 * (silent - signs.present))
        self._seconds += WARM_UP_S if walking else 1
        self._lively_s = self._lively_s + 1 if lively else 0
        self._walking_s = self._walking_s + 1 if walking else 0
        present = self._remember(signs, silence)
        self.doubtful = not lively and self._calm_s > 0

        if self._walking_s >= tuning.walk_s:
            self._enter(Occupancy.WALKING)
        elif self.state is Occupancy.WALKING:
            self._enter(Occupancy.UNSURE if signs.as_before is None else Occupancy.SETTLING)
        elif self.state is Occupancy.EMPTY:
            if self._has_stirred(present, signs):
                self._enter(Occupancy.UNSURE)
        elif self._lively_s >= tuning.sitting_s or (
            signs.shifted and self.state is Occupancy.SETTLING
        ):
            self._enter(Occupancy.SEATED)
        elif self._has_emptied(present, signs, silence):
            self._enter(Occupancy.EMPTY)
        self._weigh(self._smoothed if self.doubtful else present, signs)

    def _enter(self, state: Occupancy) -> None:
        self.state = state
        self._quiet_s = self._vacant_s = self._faint_s = self._margin = 0.0
        if state is Occupancy.WALKING:
            self._lively_s = 0
        elif state in (Occupancy.SEATED, Occupancy.EMPTY):
            self._sat = state is Occupancy.SEATED  # in this visit

    def _remember(self, signs: Signs, silence: float) -> float:
        """Presence, with what the last moments add: walkers pause, or pass out of reach."""
        tuning, present = self._tuning, signs.present
        if signs.shifted and self.state is not Occupancy.EMPTY:
            present += tuning.shift_logit
        self._lingering -= tuning.fading_logit + silence / PLAIN_SILENCE
        if self._walking_s:
            self._lingering = max(self._lingering, min(present, tuning.pause_logit))
        if self._lingering > tuning.found_logit:
            self._calm_s = 0
            return max(present, self._lingering)
        self._calm_s += 1
        # Faint presence needs averaging, and plain silence does not.
        seconds = min(self._calm_s, max(tuning.smoothing_s - silence / PLAIN_SILENCE, 1))
        self._smoothed += (present - self._smoothed) / seconds
        return present

    def _has_stirred(self, present: float, signs: Signs) -> bool:
        """Nobody appears without walking, or at least leaving the profile changed."""
        tuning = self._tuning
        if signs.as_before and signs.walking < tuning.counting_logit:
            return False
        self._faint_s = max(self._faint_s + present - tuning.found_logit, 0)
        return bool(self._lively_s) or self._faint_s > tuning.faint_s

    def _has_emptied(self, present: float, signs: Signs, silence: float) -> bool:
        tuning = self._tuning
        vacant = signs.as_before and present < tuning.leaving_logit
        self._vacant_s = self._vacant_s + 1 if vacant else 0
        if self.state is Occupancy.UNSURE:
            self._quiet_s = 0 if self.occupied else self._quiet_s + 1
            return self._quiet_s >= tuning.known_empty_s or self._vacant_s >= tuning.leaving_s
        # The room has changed: is it a person, or a chair? Signs of life take time off.
        life = signs.shifted or present > tuning.arrival_logit
        quiet = -tuning.life_s if life else (present < tuning.found_logit) + silence
        self._quiet_s = max(self._quiet_s + quiet, 0)
        if self.state is Occupancy.SEATED:
            return self._quiet_s > tuning.seated_s or self._vacant_s >= tuning.leaving_s
        patience_s = tuning.risen_s if self._sat else tuning.settling_s
        return self._quiet_s > patience_s or self._vacant_s >= 2

    def _weigh(self, present: float, signs: Signs) -> None:
        tuning, over = self._tuning, present - self._tuning.found_logit
        if self.state is not Occupancy.UNSURE:
            self.occupied = self.state is not Occupancy.EMPTY
        elif abs(over) > tuning.hysteresis or self._seconds <= WARM_UP_S:
            self.occupied = over > 0
        # How the room came to its state counts for it, and so does a profile that agrees.
        agrees = signs.as_before is (not self.occupied)
        history = (self.state is not Occupancy.UNSURE) * tuning.history_logit * (1 + agrees)
        self._margin = max((over if self.occupied else -over) + history, 0)
