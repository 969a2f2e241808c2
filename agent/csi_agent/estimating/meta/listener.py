"""One link's row of input, its signal's quality, and what it keeps of the empty room."""

from collections import deque
from math import exp, log

import numpy as np

from csi_agent.common.controls import SENSITIVITIES
from csi_agent.estimating.meta import inputs
from csi_agent.estimating.meta.inputs import BLOCK_S
from csi_agent.estimating.meta.tuning import Tuning
from csi_agent.native import lib
from csi_agent.sensing.features.sample import Features

SIGNAL_S = 10


class Listener:
    def __init__(self, baseline: np.ndarray, peak: float, tuning: Tuning) -> None:
        self.baseline = baseline  # the summary of the room when it was last empty
        self.peak = peak  # the highest level of recent walkers, against which sitters are judged
        self.summary = baseline  # of the latest second
        self._tuning = tuning
        self.restart()

    def restart(self) -> None:
        """The signal broke off."""
        self._before_gap = self.summary[inputs.PROFILE]
        self._summariser = inputs.Summariser()
        self._empty_s, self._earlier = 0, self.summary  # which is that of a block ago
        self._packets: deque[float] = deque(maxlen=SIGNAL_S)
        self._moments: deque[float] = deque(maxlen=SIGNAL_S)
        self._noise: deque[float] = deque(maxlen=SIGNAL_S)

    @property
    def sparse(self) -> bool:
        """Whether too few packets arrive, or in too few bursts, to tell anything."""
        seconds, tuning = len(self._packets), self._tuning
        few = sum(self._packets) < tuning.least_packets * seconds
        return few or sum(self._moments) < tuning.least_moments * seconds

    @property
    def deaf(self) -> bool:
        """Whether the noise could hide a walker."""
        return min(self._noise) > self._tuning.most_noise

    def hear(self, features: Features, sensitivity: str) -> np.ndarray:
        """Take the next second, and give its row."""
        statistics, self._links = features["motion"], len(features["shape"])
        log_packets = statistics.item(lib.MOTION_PACKETS)
        # Capped, so that one busy second does not make up for several sparse ones.
        self._packets.append(exp(min(log_packets, log(2 * self._tuning.least_packets))))
        self._moments.append(statistics.item(lib.MOTION_MOMENTS))
        self._noise.append(statistics.item(lib.MOTION_NOISE_FLOOR) - log_packets)

        motion, summary = self._summariser.step(features)
        self.summary = summary
        self.level = summary.item(inputs.RECENT_LEVEL)
        age = inputs.scaled_age(self._summariser.age_s)
        context = age, self.peak, SENSITIVITIES.index(sensitivity) - 1
        return inputs.row(motion, summary, self.baseline, context)

    @property
    def is_as_when_empty(self) -> bool:
        """A sitter may leave a lone antenna's profile as it was, but hardly those of several."""
        baseline = self.baseline[inputs.PROFILE]
        return self._links > 1 and self._distance(baseline) < self._same_within()

    @property
    def has_been_left(self) -> bool:
        """Whether most of what set the profile apart from the baseline changed in the last gap."""
        apart = np.square(self._before_gap - self.baseline[inputs.PROFILE]).sum()
        return self._distance(self._before_gap) > apart / 2**2 + self._same_within()

    def looks_like(self, profiles: np.ndarray) -> bool:
        """Whether the profile is twice as near to one of these as to the baseline, beyond doubt."""
        nearest = self._distance(profiles) + self._same_within()
        return 2**2 * nearest < self._distance(self.baseline[inputs.PROFILE])

    def follow(self, occupied: bool) -> None:
        """The baseline takes a block only once the next was empty too, so no arrival is in it."""
        self._empty_s = 0 if occupied else self._empty_s + 1
        if self._summariser.age_s % BLOCK_S == 0:
            if self._empty_s >= 2 * BLOCK_S:
                self.baseline = inputs.follow(self.baseline, self._earlier)
            self._earlier = self.summary

    def take_as_walker(self) -> None:
        self.peak = inputs.follow_peak(self.peak, self.level)

    def take_as_empty(self) -> None:
        if self._summariser.age_s:
            self.baseline = self.summary

    def _same_within(self) -> float:
        """The squared distance by which the empty room's profile may stray by itself.

        A person would show on some of several links, so those are allowed more.
        """
        wander = inputs.unscaled_distance(self.baseline.item(inputs.WANDER))
        return self._tuning.same_ratio * self._links * wander

    def _distance(self, profiles: np.ndarray) -> float:
        """Squared, to the nearest."""
        return np.square(profiles - self.summary[inputs.PROFILE]).sum(-1).min()
