"""Teaches a method one room and scores its answers, in the same way for every method."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, permutations
from typing import Any

import numpy as np

from csi_agent.estimating.contract import Answer, Head, Lesson, Method
from csi_agent.estimating.papers.voting import truth
from csi_agent.sensing.features.recent import each_second, featurise
from csi_agent.sensing.features.sample import Sample
from csi_agent.teaching.scoring import GRACE_S
from csi_training.recordings import Recording

BLOCK_S = 30
TEST_PACKETS = 100  # of each recording, when single packets are scored
# How a summary words each score.
SCORES = {
    "accuracy": "accuracy {:.3f}",
    "majority": "the best constant answer {:.3f}",
    "occupied_right": "right when occupied {:.3f}",
    "empty_right": "when empty {:.3f}",
    "mean_error": "mean error {:.2f}",
    "rmse": "RMSE {:.2f}",
    "error_90": "90% of errors under {:.2f}",
}

Outcome = tuple[Any, Any]  # the truth, and the answer or None


def shortened(teach: Sequence[Recording], samples: int, unit: str = "second") -> list[Recording]:
    """The first samples of each label. With the unit `packet`, each holds a single packet."""
    if unit == "second":
        return [recording[:samples] for recording in teach]
    return [replace(r, seconds=list(islice(_packets(r), samples))) for r in teach]


def fit(method: Method, teach: Sequence[Recording]) -> Head:
    return method.fit([Lesson(r.label, featurise(method, r.seconds)) for r in teach])


def outcomes(
    method: Method, head: Head, test: Sequence[Recording], task: str, unit: str = "second"
) -> list[Outcome]:
    asked = [recording for recording in test if truth(recording.label, task) is not None]
    if unit == "packet":
        answers = _one_by_one(method, head, asked)
    elif task == "presence":  # Nobody vanishes without walking out, so each starts afresh.
        answers = chain.from_iterable(_streamed(method, head, [r]) for r in asked)
    else:
        answers = _streamed(method, head, _shuffled_blocks(asked))
    return [
        (truth(recording.label, task), _answer_to(answer, task)) for recording, answer in answers
    ]


def figures(scored: Sequence[Outcome], task: str) -> dict[str, Any]:
    """With a single true value a constant answer would be perfect, so the scores are None."""
    found = {"answers": len(scored), "missing": sum(answer is None for _, answer in scored)}
    truths = sorted({true for true, _ in scored})
    measured = _measured(scored, truths, task)
    undefined = SCORES.keys() & measured if len(truths) < 2 else ()
    return found | measured | dict.fromkeys(undefined)


def summary(found: dict[str, Any]) -> str:
    words = [text.format(found[key]) for key, text in SCORES.items() if found.get(key) is not None]
    return ", ".join(words) or "no score: the test holds only one true value"


def _measured(scored: Sequence[Outcome], truths: list, task: str) -> dict[str, Any]:
    """A missing answer scores as the worst that could have been given."""
    if task == "position":
        spots = np.concatenate(truths)
        apart = [_distances(true, answer, spots) for true, answer in scored]
        errors = [distances.mean() for distances in apart]  # equation 42
        return {
            "rmse": float(np.sqrt(np.mean([np.square(d).mean() for d in apart]))),  # equation 41
            "error_90": float(np.percentile(errors, 90)),
            "error_percentiles": np.percentile(errors, np.arange(101)).round(4).tolist(),
        }
    classes = sorted({*truths, *(answer for _, answer in scored if answer is not None)})
    confusion = np.zeros((len(classes), len(classes)), int)
    for true, answer in scored:
        if answer is not None:
            confusion[classes.index(true), classes.index(answer)] += 1
    totals = Counter(true for true, _ in scored)
    found = {
        "accuracy": float(confusion.trace() / len(scored)),
        "majority": max(totals.values()) / len(scored),
        "classes": classes,
        "confusion": confusion.tolist(),
    }
    if task == "count":
        off = [max(n, truths[-1] - n) if got is None else abs(got - n) for n, got in scored]
        found |= {"mean_error": float(np.mean(off)), "rmse": float(np.mean(np.square(off)) ** 0.5)}
    if task == "presence":
        for key, true in (("occupied_right", True), ("empty_right", False)):
            found[key] = scored.count((true, true)) / max(totals[true], 1)
    return found


def _answer_to(answer: Answer, task: str) -> Any:
    if task == "presence":
        return None if answer.count is None else answer.count > 0
    return getattr(answer, "positions" if task == "position" else task)


def _shuffled_blocks(test: Sequence[Recording]) -> list[Recording]:
    """So that the label keeps changing."""
    blocks = [r[at : at + BLOCK_S] for r in test for at in range(0, len(r.seconds), BLOCK_S)]
    return [blocks[index] for index in np.random.default_rng(0).permutation(len(blocks))]


def _streamed(
    method: Method, head: Head, blocks: Sequence[Recording]
) -> Iterator[tuple[Recording, Answer]]:
    """One tracker hears the blocks in turn. The start of each is not scored."""
    grace = min(GRACE_S, max(len(block.seconds) for block in blocks) * 2 // 3)
    stream = [(block, at, second) for block in blocks for at, second in enumerate(block.seconds)]
    tracker = method.tracker(head)
    features = each_second(method, (second for _, _, second in stream))
    for (block, at, _), second in zip(stream, features, strict=True):
        answer = tracker.step(second) if second else Answer("warming_up")
        if at >= grace:
            yield block, answer


def _one_by_one(
    method: Method, head: Head, test: Sequence[Recording]
) -> Iterator[tuple[Recording, Answer]]:
    """The Meta paper's test: each packet is answered alone."""
    tracker = method.tracker(head)
    for recording in test:
        packets = list(_packets(recording))
        for second in featurise(method, packets[:: len(packets) // TEST_PACKETS + 1]):
            tracker.resume(gap_s=np.inf)
            yield recording, tracker.step(second)


def _packets(recording: Recording) -> Iterator[dict[str, Sample]]:
    for second in recording.seconds:
        for at in range(min(len(sample.t) for sample in second.values())):
            one = slice(at, at + 1)
            yield {
                name: Sample(s.csi[one], s.t[one], s.rssi[one], s.tones)
                for name, s in second.items()
            }


def _distances(true: Any, answer: Any, spots: np.ndarray) -> np.ndarray:
    """Each person's distance from the answer, in the order that fits best."""
    if answer is None or len(answer) != len(true):
        return np.linalg.norm(np.array(true)[:, None] - spots, axis=2).max(1)
    orders = [np.linalg.norm(np.subtract(true, order), axis=1) for order in permutations(answer)]
    return min(orders, key=lambda distances: np.square(distances).sum())
