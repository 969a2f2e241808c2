"""All that the tracker keeps for one receiver's link, and what of it outlives a restart."""

import numpy as np

from csi_agent.estimating.contract import State
from csi_agent.estimating.meta import neural
from csi_agent.estimating.meta.belief import Belief
from csi_agent.estimating.meta.crowds import CrowdModel, Heard
from csi_agent.estimating.meta.head import View
from csi_agent.estimating.meta.inputs import BLOCK_S, is_known
from csi_agent.estimating.meta.listener import Listener
from csi_agent.estimating.meta.presence import Presence
from csi_agent.estimating.meta.room_change import RoomChange
from csi_agent.estimating.meta.tuning import Tuning
from csi_agent.sensing.features.recent import HOLD_S
from csi_agent.sensing.features.sample import Features


class LinkTracker:
    heard: Heard  # its latest second

    def __init__(self, view: View, start: np.ndarray, tuning: Tuning) -> None:
        self.view, self._tuning, self.heard_at = view, tuning, -HOLD_S - 1
        self.listener = Listener(view.baseline, view.peak, tuning)
        self.belief = Belief(start)
        self.walkers = CrowdModel(view.walkers, tuning)
        self.sitters = view.sitters and CrowdModel(view.sitters, tuning)
        self.room_change = None if view.echoes is None else RoomChange(view.echoes, tuning)

    @property
    def changed(self) -> bool:
        return bool(self.room_change and self.room_change.changed)

    def take(self, features: Features, output: np.ndarray) -> None:
        """The latest second, and what the network made of it."""
        self.heard = Heard(features["motion"], features["shape"], output[neural.EMBEDDINGS])
        if self.view.seats is not None and self.listener.looks_like(self.view.seats):
            output[neural.STILL_ODDS] += self._tuning.profile_logit
        elif self.listener.is_as_when_empty:
            output[neural.STILL_ODDS] -= self._tuning.profile_logit
        self.belief.step(output)

    def miss(self, now: int) -> None:
        """A second in which it told nothing. What it believed grows stale."""
        self.belief.fade(1 - 1 / BLOCK_S)
        if now - self.heard_at == HOLD_S + 1:
            self.listener.restart()

    def follow(self, presence: Presence) -> None:
        """Learn from the latest second, now that the filter has said what was in it."""
        empty, view = not presence.occupied, self.view
        self.listener.follow(presence.occupied)
        if presence.moving:
            self.listener.take_as_walker()
        taught = is_known(view.baseline) if empty else presence.moving and len(view.walkers.taught)
        if self.room_change and taught:
            self.room_change.follow(self.heard.shape, empty)

    def save(self) -> State:
        view, drift = self.view, self.walkers.drift
        state = {
            "links": np.array(view.links),
            "empty": view.baseline,
            "walkers": view.walkers.means,
            "baseline": self.listener.baseline,
            "belief": self.belief.chances,
            "peak": np.array(self.listener.peak),
            "summary": self.listener.summary,
        }
        return state | (
            {"offset": drift.offset, "offset_s": np.array(drift.seconds)} if drift else {}
        )

    def restore(self, state: State) -> bool:
        """What was learned on top of a lesson goes when that lesson is taught anew.

        True if the empty room's lesson is the same.
        """
        view, drift, listener = self.view, self.walkers.drift, self.listener
        if state["links"] != view.links:
            return False
        if np.array_equal(state["walkers"], view.walkers.means):
            listener.peak = float(state["peak"])
            if drift and "offset" in state:
                drift.take(state["offset"], float(state["offset_s"]))
        if same := np.array_equal(state["empty"], view.baseline):
            listener.baseline, listener.summary = state["baseline"], state["summary"]
            self.belief.chances = state["belief"]
        return same
