"""How well the taught labels can be told apart: fit on the start of each, try on its end."""

from collections import Counter
from collections.abc import Sequence
from math import dist, inf

from csi_agent.label import Label, Position
from csi_agent.methods.contract import Answer, Lesson, Method

MIN_SECONDS = 8
FITTED_SHARE = 0.6
GAP_S = 2  # not scored: the tracker warms up, and a window may still reach back over the split
MAX_TRIED_S = 20
POOR = 0.7


def assess(method: Method, lessons: Sequence[Lesson]) -> tuple[str, list[str]]:
    """A sentence for the installer, and warnings."""
    labels = [lesson.label for lesson in lessons]
    long = [lesson for lesson in lessons if len(lesson.seconds) >= MIN_SECONDS]
    if len(long) < 2:
        short = "There are too few samples to test how well the labels are told apart."
        return short if len(lessons) > 1 else "", []
    splits = {lesson.label: round(FITTED_SHARE * len(lesson.seconds)) for lesson in long}
    head = method.fit([Lesson(x.label, x.seconds[: splits.get(x.label)]) for x in lessons])
    right: Counter[Label] = Counter()
    tried: Counter[Label] = Counter()
    for lesson in long:
        tracker = method.tracker(head)
        later = lesson.seconds[splits[lesson.label] :][-GAP_S - MAX_TRIED_S :]
        for answer in [tracker.step(second) for second in later][GAP_S:]:
            if answer.state == "ok":
                tried[lesson.label] += 1
                right[lesson.label] += _is_right(answer, lesson.label, labels)
    if not tried:
        return "The model gave no answers to test the labels with.", []
    poor = [f"{x} ({right[x] / n:.0%})" for x, n in tried.items() if right[x] < POOR * n]
    advice = f"often mistaken: {', '.join(poor)}. More samples or a better-placed receiver help"
    return (
        f"The labels are told apart in {right.total() / tried.total():.0%} of "
        f"{tried.total()} later seconds, held out from a trial fit.",
        [advice] if poor else [],
    )


def _is_right(answer: Answer, label: Label, labels: list[Label]) -> bool:
    """Each part of the label counts if the model answers it; a position must be the nearest."""
    verdicts = []
    if label.count is not None and answer.count is not None:
        verdicts.append(answer.count == label.count)
    if label.zone is not None and answer.zone is not None:
        verdicts.append(answer.zone == label.zone)
    if label.positions and (found := answer.positions):
        nearest = min(labels, key=lambda other: _distance(found, other.positions))
        verdicts.append(nearest.positions == label.positions)
    return bool(verdicts) and all(verdicts)


def _distance(a: Sequence[Position], b: Sequence[Position]) -> float:
    if len(a) != len(b):
        return inf
    return min(sum(map(dist, a, order)) for order in (b, b[::-1]))
