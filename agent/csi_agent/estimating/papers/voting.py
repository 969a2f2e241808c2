"""What the papers' methods share: voters score each taught label, and the majority answers."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from csi_agent.common.controls import Controls
from csi_agent.common.label import Label, Position
from csi_agent.errors import UserError
from csi_agent.estimating.contract import Answer, Head, Lesson, Second, State
from csi_agent.model import Model

VOTE_S = 8  # an answer is the majority of this many seconds
EMPTY_WEIGHTS = {"low": 2.0, "normal": 1.0, "high": 0.5}  # of a vote for nobody, by sensitivity
TASKS = ("count", "zone", "position")


def truth(label: Label, task: str) -> Any:
    """What a label says about one task, or None. A zone alone means one person."""
    if task == "count":
        return label.people
    if task == "presence":
        return label.people > 0
    return label.zone if task == "zone" else tuple(sorted(label.positions)) or None


class VotingMethod(ABC):
    def __init__(self, model: Model) -> None:
        self.model = model
        self.settings = model.metadata["settings"]

    @abstractmethod
    def learn(self, lessons: Sequence[Lesson]) -> Head: ...

    @abstractmethod
    def judge(self, head: Head, second: Second) -> Head | None:
        """`scores` [voter, lesson], the higher the likelier; None if no taught receiver spoke.

        A method that places people between the taught spots adds `places`: [people - 1, person,
        xy], for one person and for two.
        """

    def fit(self, lessons: Sequence[Lesson]) -> Head:
        labels = [lesson.label for lesson in lessons]
        positions = np.full((len(labels), 2, 2), np.nan)
        for row, label in zip(positions, labels, strict=True):
            row[: len(label.positions)] = np.reshape(label.positions, (-1, 2))
        return self.learn(lessons) | {
            "counts": np.array([truth(label, "count") for label in labels]),
            "zones": np.array([label.zone or "" for label in labels]),
            "positions": positions,
        }

    def tracker(self, head: Head | None) -> "VotingTracker":
        return VotingTracker(self, head or {})


class Ballot:
    """One task's vote, among the lessons that say something about it."""

    def __init__(self, said: Sequence[Hashable]) -> None:
        self._lessons = [index for index, value in enumerate(said) if value is not None]
        self.values: list[Any] = list(dict.fromkeys(said[index] for index in self._lessons))
        self._value_of = np.array([self.values.index(said[index]) for index in self._lessons])
        self.recent: deque[np.ndarray] = deque(maxlen=VOTE_S)

    def cast(self, scores: np.ndarray, empty_weight: float) -> tuple[Any, float | None]:
        """The value with the most votes lately, and its share of them."""
        if not self.values:
            return None, None
        choices = self._value_of[scores[:, self._lessons].argmax(1)]
        self.recent.append(np.bincount(choices, minlength=len(self.values)) / len(choices))
        shares = np.mean(self.recent, axis=0)
        winner = np.argmax(shares * [empty_weight if value == 0 else 1 for value in self.values])
        return self.values[winner], float(shares[winner])


class VotingTracker:
    """These methods know only what was taught, so they need two labels or more."""

    def __init__(self, method: VotingMethod, head: Head) -> None:
        self._method, self._head = method, head
        labels = _labels(head) if head else []
        self._ready = len(labels) > 1
        self._ballots = [Ballot([truth(label, task) for label in labels]) for task in TASKS]
        self._places: deque[np.ndarray] = deque(maxlen=VOTE_S)
        self.adjust(Controls())

    def step(self, second: Second) -> Answer:
        if not self._ready:
            return Answer("needs_adapting")
        judged = self._method.judge(self._head, second)
        if judged is None:
            return Answer("warming_up")
        (count, share), (zone, zone_share), (spots, spot_share) = (
            ballot.cast(judged["scores"], self._empty_weight) for ballot in self._ballots
        )
        if len(self._ballots[0].values) == 1:  # Only one count was taught, so it is not known.
            count, share = None, zone_share or spot_share
        if spots and "places" in judged:
            self._places.append(judged["places"])
            spots = _positions(np.mean(self._places, axis=0)[len(spots) - 1, : len(spots)].round(3))
        if count == 0:
            zone = spots = None
        most = max(self._ballots[0].values)  # Any larger crowd gets the same votes.
        return Answer(
            count=count,
            confidence=share,
            zone=zone,
            positions=spots,
            at_least=count == most,
            countable=most,
        )

    def resume(self, gap_s: float) -> None:
        self._places.clear()
        for ballot in self._ballots:
            ballot.recent.clear()

    def adjust(self, controls: Controls) -> None:
        """These methods never hold an answer, so `hold_s` does not apply."""
        self._empty_weight = EMPTY_WEIGHTS[controls.sensitivity]

    def correct(self, count: int) -> None:
        raise UserError(
            "This model goes by its lessons alone, and cannot be corrected. "
            "Add a visit of that count instead."
        )

    def save(self) -> State:
        return {}

    def restore(self, state: State, age_s: float) -> None:
        """These methods learn nothing in use."""


def _labels(head: Head) -> list[Label]:
    columns = head["counts"].tolist(), head["zones"].tolist(), head["positions"]
    return [Label(n, zone or None, _positions(at)) for n, zone, at in zip(*columns, strict=True)]


def _positions(points: np.ndarray) -> tuple[Position, ...]:
    return tuple((x, y) for x, y in points[np.isfinite(points[:, 0])].tolist())
