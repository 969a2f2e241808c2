"""Which receivers the papers' methods listen to, and their links side by side."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from csi_agent.errors import UserError
from csi_agent.estimating.contract import Head, Lesson, Second
from csi_agent.sensing.features.moments import FRAMES, TONES


def always_heard(lessons: Sequence[Lesson]) -> list[str]:
    """The receivers that have seconds under every label."""
    heard = [{name for second in lesson.seconds for name in second} for lesson in lessons]
    if not (names := set.intersection(*heard)):
        raise UserError(
            "no receiver was heard under every label, and this model needs at least one. "
            "Teach all labels with the same receivers."
        )
    return sorted(names)


def taught_strengths(lessons: Sequence[Lesson]) -> tuple[Head, list[np.ndarray]]:
    """A head that `joined` can use, and each lesson as [second, frame, tone, link]."""
    names = always_heard(lessons)
    seconds = [second for lesson in lessons for second in lesson.seconds]
    usual = []
    for name in names:
        heard = [second[name]["strength"] for second in seconds if name in second]
        ((shape, _),) = Counter(strength.shape for strength in heard).most_common(1)
        usual.append(np.mean([s.mean(0) for s in heard if s.shape == shape], axis=0))
    head = {
        "receivers": np.array(names),
        "links": np.array([mean.shape[1] for mean in usual]),
        "usual": np.concatenate(usual, axis=1),
    }
    return head, [np.stack([joined(head, s)[0] for s in lesson.seconds]) for lesson in lessons]


def joined(head: Head, second: Second) -> tuple[np.ndarray, np.ndarray]:
    """Strength [frame, tone, link], and which links were heard. The rest get their usual value."""
    strength = np.tile(head["usual"], (FRAMES, 1, 1))
    heard = np.zeros(strength.shape[2], bool)
    ends = head["links"].cumsum()
    for name, links, end in zip(head["receivers"], head["links"], ends, strict=True):
        if name in second and second[name]["strength"].shape == (FRAMES, TONES, links):
            strength[..., end - links : end] = second[name]["strength"]
            heard[end - links : end] = True
    return strength, heard
