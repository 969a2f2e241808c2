"""What every method provides. The rest of the agent knows methods by this alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from csi_agent.common.controls import Controls
from csi_agent.common.label import Label, Position
from csi_agent.model import Model
from csi_agent.sensing.features.sample import FrontEnd, Second

Head = dict[str, np.ndarray]  # plain arrays, so that a site can store it without pickles
State = dict[str, np.ndarray]  # what a tracker has learned in use; as plain, and as small


@dataclass(frozen=True)
class Lesson:
    """One visit: its label and its seconds, in order. A label may have several."""

    label: Label
    seconds: Sequence[Second]


@dataclass(frozen=True)
class Answer:
    state: str = "ok"  # or why there is no answer: warming_up, weak_signal, room_changed, ...
    count: int | None = None
    confidence: float | None = None
    zone: str | None = None
    positions: tuple[Position, ...] | None = None
    moving: bool | None = None
    count_range: tuple[int, int] | None = None  # holds the true count 90% of the time
    changed: tuple[str, ...] = ()  # receivers that no longer hear the room that they were taught
    basis: str | None = None  # why it says occupied: moving, breathing or held
    at_least: bool = False  # `count` is only a floor, and `confidence` is about "or more"
    countable: int | None = None  # the highest count that it gives; larger crowds read alike
    reason: str | None = None  # for a state other than ok, in place of its usual sentence


class Tracker(Protocol):
    def step(self, second: Second) -> Answer:
        """Take the next second in which at least one receiver had features."""

    def resume(self, gap_s: float) -> None:
        """The signal is back after a long gap: forget recent answers, keep what was learned."""

    def adjust(self, controls: Controls) -> None:
        """Take the user's settings, from the next step on."""

    def correct(self, count: int) -> None:
        """The user says that so many people are there now. The next step answers accordingly.

        A tracker that cannot take it raises UserError, and says what to do instead.
        """

    def save(self) -> State:
        """What should outlive a restart or a new lesson. Empty if there is nothing."""

    def restore(self, state: State, age_s: float) -> None:
        """Before the first step, take what still applies of a state saved `age_s` ago."""


class Method(Protocol):
    """One instance serves many rooms; all state of a room is in its front ends and tracker."""

    model: Model

    def front_end(self) -> FrontEnd: ...

    def fit(self, lessons: Sequence[Lesson]) -> Head: ...

    def tracker(self, head: Head | None) -> Tracker:
        """A fresh tracker, for a fitted site or (None) a room that nobody has adapted."""
