"""Teaches a method one room and scores its answers, in the same way for every method."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, permutations
from typing import Any

import numpy as np

from csi_agent.estimating.contract import Answer, Head, Lesson, Method
from csi_agent.estimating.papers.voting import truth
from csi_agent.sensing.features.recent import each_second, featurise
from csi_agent.sensing.features.sample import Sample
from csi_training.recordings import Recording

BLOCK_S, GRACE_S = 30, 10
TEST_PACKETS = 100  # of each recording, when single packets are scored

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
    answers = _streamed if unit == "second" else _one_by_one
    return [
        (truth(recording.label, task), getattr(answer, "positions" if task == "position" else task))
        for recording, answer in answers(method, head, asked)
    ]


def figures(scored: Sequence[Outcome], task: str) -> dict[str, Any]:
    """A missing answer scores as the worst that could have been given."""
    truths = sorted({true for true, _ in scored})
    found: dict[str, Any] = {
        "answers": len(scored),
        "missing": sum(answer is None for _, answer in scored),
    }
    if task == "position":
        spots = np.concatenate(truths)
        apart = [_apart(true, answer, spots) for true, answer in scored]
        errors = [distances.mean() for distances in apart]  # equation 42
        return found | {
            "rmse": float(np.sqrt(np.mean([np.square(d).mean() for d in apart]))),  # equation 41
            "error_90": float(np.percentile(errors, 90)),
            "error_percentiles": np.percentile(errors, np.arange(101)).round(4).tolist(),
        }
    classes = sorted({*truths, *(answer for _, answer in scored if answer is not None)})
    confusion = np.zeros((len(classes), len(classes)), int)
    for true, answer in scored:
        if answer is not None:
            confusion[classes.index(true), classes.index(answer)] += 1
    found |= {
        "accuracy": float(confusion.trace() / len(scored)),
        "classes": classes,
        "confusion": confusion.tolist(),
    }
    if task == "count":
        off = [max(n, truths[-1] - n) if got is None else abs(got - n) for n, got in scored]
        found |= {"mean_error": float(np.mean(off)), "rmse": float(np.mean(np.square(off)) ** 0.5)}
    return found


def summary(found: dict[str, Any]) -> str:
    if "error_90" in found:
        return f"RMSE {found['rmse']:.2f}, 90% of errors under {found['error_90']:.2f}"
    error = f", mean error {found['mean_error']:.2f}" if "mean_error" in found else ""
    return f"accuracy {found['accuracy']:.3f}{error}"


def _streamed(
    method: Method, head: Head, test: Sequence[Recording]
) -> Iterator[tuple[Recording, Answer]]:
    """Blocks in a shuffled order make one stream, in which the label keeps changing."""
    blocks = [r[at : at + BLOCK_S] for r in test for at in range(0, len(r.seconds), BLOCK_S)]
    grace = min(GRACE_S, max(len(block.seconds) for block in blocks) * 2 // 3)
    blocks = [blocks[index] for index in np.random.default_rng(0).permutation(len(blocks))]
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


def _apart(true: Any, answer: Any, spots: np.ndarray) -> np.ndarray:
    """Each person's distance from the answer, in the order that fits best."""
    if answer is None or len(answer) != len(true):
        return np.linalg.norm(np.array(true)[:, None] - spots, axis=2).max(1)
    orders = [np.linalg.norm(np.subtract(true, order), axis=1) for order in permutations(answer)]
    return min(orders, key=lambda distances: np.square(distances).sum())
