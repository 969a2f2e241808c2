"""One receiver's part in the tracker: its network's memory, and what it learns in use."""

from collections import deque
from math import exp, log

import numpy as np

from csi_agent.estimator import network
from csi_agent.estimator.crowds import Evidence, Heard
from csi_agent.estimator.head import LEVEL, View
from csi_agent.estimator.presence import Occupancy, Presence, Signs
from csi_agent.estimator.profile import Follower, Strangeness
from csi_agent.estimator.tuning import Tuning
from csi_agent.methods.contract import State
from csi_agent.native import lib

SIGNAL_S = 10
LEVEL_S = 3
QUIET_BLOCK_S = 120
SHIFT_S = 30  # how long a shift of the profile counts as a sign of life


class Listener:
    heard: Heard  # its latest second
    reading: network.Reading
    weak: bool

    def __init__(self, view: View, tuning: Tuning) -> None:
        self._view, self._tuning, self.links = view, tuning, view.links
        self.stream = network.Stream(view.summary)
        self.walkers = Evidence(view.walkers, tuning)
        self.sitters = view.sitters and Evidence(view.sitters, tuning)
        self.profile = Follower(view.empty, view.hidden, tuning)
        self._strangeness = None if view.echoes is None else Strangeness(view.echoes, tuning)
        self.changed = False
        self._learned_s = 0.0
        self.forget()

    def forget(self) -> None:
        self.stream.forget()
        self.profile.break_off()
        self._level = 0.0
        self._quiet: list[np.ndarray] = []
        self._packets: deque[float] = deque(maxlen=SIGNAL_S)
        self._moments: deque[float] = deque(maxlen=SIGNAL_S)

    def hear(self, motion: np.ndarray, shape: np.ndarray, outputs: np.ndarray) -> None:
        tuning, reading = self._tuning, self.stream.read(outputs)
        self.reading, self.heard = (
            reading,
            Heard(motion, shape, reading.embeddings, reading.walking),
        )
        # Plenty of packets a moment ago make up for nothing.
        self._packets.append(
            exp(min(motion.item(lib.MOTION_PACKETS), log(2 * tuning.least_packets)))
        )
        self._moments.append(motion.item(lib.MOTION_MOMENTS))
        seconds = len(self._packets)
        few = sum(self._packets) < tuning.least_packets * seconds
        self.weak = few or sum(self._moments) < tuning.least_moments * seconds
        self._level += (motion.item(LEVEL) - self._level) / min(seconds, LEVEL_S)

    @property
    def walking_margin(self) -> float:
        """Above 0 if people are best counted as walkers: by the lessons, or else the network."""
        if self._view.walking_level is None:
            return self.reading.walking - self._tuning.counting_logit
        return self._level - self._view.walking_level

    def signs(self) -> Signs:
        tuning, profile, (present, walking, *_) = self._tuning, self.profile, self.reading
        if self._view.echoes is None:  # No lesson has shown how strongly this link feels people.
            present -= tuning.untaught_logit
        changed = False if profile.baseline else None
        if walking > tuning.arrival_logit:
            profile.disturb()
            return Signs(present, walking, changed, False, self.links)
        empty, hidden, baseline = profile.compare(self.heard.shape)
        if hidden < min(empty, tuning.match_ratio):
            return Signs(present + tuning.hidden_logit, walking, changed, False, self.links)
        present -= tuning.match_logit * (empty < tuning.match_ratio)
        as_before = min(empty, baseline) < tuning.same_ratio or changed
        return Signs(present, walking, as_before, profile.since_shift_s < SHIFT_S, self.links)

    def learn(self, presence: Presence) -> None:
        """Follow the room, now that the tracker has said what is in it."""
        state, view, (motion, shape, *_) = presence.state, self._view, self.heard
        # What was in doubt before a walk is as good a baseline: if it returns, nobody has come.
        if not presence.occupied or (state is Occupancy.UNSURE and presence.doubtful):
            self.profile.follow_baseline(shape)
        else:
            self.profile.hold_baseline()
        empty, walking = state is Occupancy.EMPTY, state is Occupancy.WALKING
        if self._strangeness and ((empty and view.empty) or (walking and len(view.walkers.taught))):
            self._strangeness.follow(shape, empty)
            self.changed = self._strangeness.changed
        if empty:
            self._learn_level(motion)
        else:
            self._quiet = []

    def _learn_level(self, motion: np.ndarray) -> None:
        """The network is told the empty room's level by its quiet hours, as by a lesson."""
        self._quiet.append(motion)
        if len(self._quiet) < QUIET_BLOCK_S:
            return
        quiet, self._quiet = np.array(self._quiet[:-10]), []  # Somebody may be coming in.
        self._learned_s = min(self._learned_s + QUIET_BLOCK_S, self._tuning.learning_s)
        # A lesson counts for as much as a few blocks.
        share = QUIET_BLOCK_S / (self._learned_s + 3 * QUIET_BLOCK_S * bool(self._view.empty))
        level = self.stream.site[0]
        level += share * (network.summary(network.scaled(quiet), 0) - level)

    def save(self) -> State:
        view, drift = self._view, self.walkers.drift
        state = self.profile.save() | {
            "links": np.array(view.links),
            "empty": view.summary[0],
            "walkers": view.walkers.means,
            "level": self.stream.site[0].copy(),
            "learned_s": np.array(self._learned_s),
        }
        if drift:
            state |= {"offset": drift.offset, "offset_s": np.array(drift.seconds)}
        return state

    def restore(self, state: State) -> None:
        """What was learned on top of a lesson goes when that lesson is taught anew."""
        view, drift = self._view, self.walkers.drift
        if state["links"] != view.links:
            return
        if np.array_equal(state["empty"], view.summary[0]):
            self.stream.site[0], self._learned_s = state["level"], float(state["learned_s"])
            self.profile.restore(state)
        if drift and "offset" in state and np.array_equal(state["walkers"], view.walkers.means):
            drift.take(state["offset"], float(state["offset_s"]))
