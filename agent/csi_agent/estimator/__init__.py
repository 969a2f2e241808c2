"""Our method: a meta-trained encoder under closed-form heads, for counts, zones and positions."""

import json
from collections.abc import Sequence

import numpy as np

from csi_agent.estimator.encoder import encode_lesson
from csi_agent.estimator.head import fit_view, flatten, unflatten
from csi_agent.estimator.prior import Prior
from csi_agent.estimator.tracker import MetaTracker
from csi_agent.features.window import Window
from csi_agent.label import Label
from csi_agent.methods.contract import Head, Lesson
from csi_agent.model import Model


class MetaMethod:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._prior = Prior(**{name: array.astype(float) for name, array in model.arrays.items()})

    def front_end(self) -> Window:
        return Window()

    def fit(self, lessons: Sequence[Lesson]) -> Head:
        taught: dict[Label, list] = {}
        for lesson in lessons:
            taught.setdefault(lesson.label, []).extend(lesson.seconds)
        receivers = sorted({name for lesson in lessons for s in lesson.seconds for name in s})
        about = {"labels": [label.to_map() for label in taught], "receivers": receivers}
        head = {"about": np.array(json.dumps(about))}
        for index, name in enumerate(receivers):
            heard = [encode_lesson(self.model, seconds, name) for seconds in taught.values()]
            head |= flatten(fit_view(self._prior, list(taught), heard), str(index))
        return head

    def tracker(self, head: Head | None) -> MetaTracker:
        head = head or self.fit([])
        about = json.loads(head["about"].item())
        labels = [Label.from_map(fields) for fields in about["labels"]]
        views = {name: unflatten(head, str(i)) for i, name in enumerate(about["receivers"])}
        return MetaTracker(
            self.model, labels, views, fit_view(self._prior, labels, [None] * len(labels))
        )
