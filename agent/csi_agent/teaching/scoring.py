"""Whether answers agree with a label: for a lesson's verdict, the walk test and `evaluate`."""

from collections import Counter
from collections.abc import Collection, Sequence
from math import dist
from statistics import fmean

from csi_agent.common.label import Label, Position
from csi_agent.estimating.contract import Head, Lesson, Method
from csi_agent.report import Occupancy, answered, no_answer

GRACE_S = 10  # An answer takes some seconds to settle, so a visit's first are not scored.
MIN_TRIED_S, MAX_TRIED_S = 10, 40
LEAST_CONFIDENCE = 0.8  # A count with less on its own lesson is often wrong on later visits.
NO_ANSWER = "no answer"


class Tally:
    """The answers that were given while one label was true."""

    def __init__(self, label: Label, taught: Collection[Label]) -> None:
        self.label = label
        self._spots = {other.positions for other in taught if other.positions}
        self._asks_zone = bool(label.zone) and any(other.zone for other in taught)
        self._asks_spot = bool(label.positions and self._spots)
        self.truth = self._words(label.count, label.zone, label.positions)
        self.answers: Counter[str] = Counter()  # in the same words as the truth

    @property
    def right(self) -> int:
        return self.answers[self.truth]

    @property
    def seconds(self) -> int:
        return self.answers.total()

    def add(self, answer: Occupancy) -> None:
        if answer["state"] != "ok":
            words = NO_ANSWER
        elif answer["occupied"] is False:
            words = str(Label(0))
        else:
            spot = tuple((x, y) for x, y in answer["positions"] or ())
            words = self._words(answer["count"], answer["zone"], spot)
        self.answers[words] += 1

    def usual_mistake(self) -> str:
        return max(
            (words for words in self.answers if words != self.truth), key=self.answers.__getitem__
        )

    def _words(self, count: int | None, zone: str | None, spot: tuple[Position, ...]) -> str:
        """An answer in words, cut to what the label states. A position snaps to a taught one."""
        alike = [other for other in self._spots if len(other) == len(spot) and self._asks_spot]
        nearest = min(alike, key=lambda other: _distance(spot, other), default=())
        stated = None if self.label.count is None else count
        return str(Label(stated, zone if self._asks_zone else None, nearest)) or "somebody"


def grace_s(seconds: int) -> int:
    return min(GRACE_S, seconds // 3)


def mistakes(
    method: Method, head: Head, lessons: Sequence[Lesson], taught: Collection[Label]
) -> list[str]:
    """Warnings about the lessons that the fitted site mostly gets wrong, or is unsure of.

    Getting a lesson's own seconds right shows nothing about another visit, so no share is given.
    """
    warnings = []
    for lesson in lessons:
        tracker, tally, confidences = method.tracker(head), Tally(lesson.label, taught), []
        for at, second in enumerate(lesson.seconds[: GRACE_S + MAX_TRIED_S]):
            answer = tracker.step(second)
            if at >= grace_s(len(lesson.seconds)):
                tally.add(answered(answer) if answer.state == "ok" else no_answer("", None))
                confidences.append(answer.confidence or 0)
        if tally.seconds < MIN_TRIED_S:
            continue
        if tally.right < tally.seconds / 2:
            warnings.append(
                f"Even in this lesson, the site mostly said {tally.usual_mistake()} for "
                f"{lesson.label}. Another visit, better-placed radios or another board may help."
            )
        elif _has_rivals(lesson.label, taught) and fmean(confidences) < LEAST_CONFIDENCE:
            warnings.append(
                f"To these radios, {lesson.label} looks much like other counts, so expect it to be "
                "miscounted. Add another board on another wall, and teach the counts again."
            )
    return warnings


def _has_rivals(label: Label, taught: Collection[Label]) -> bool:
    """Whether it is a plain count of people, and the site has another such count."""
    counts = {x for x in taught if x.count and x == Label(x.count, activity=label.activity)}
    return label in counts and len(counts) > 1


def _distance(a: Sequence[Position], b: Sequence[Position]) -> float:
    return min(sum(map(dist, a, order)) for order in (b, b[::-1]))
