"""Our estimator: a meta-trained network, heads fitted in closed form, and a filter."""

import json
from collections.abc import Sequence
from functools import partial

import numpy as np

from csi_agent.common.label import Label
from csi_agent.estimating.contract import Head, Lesson
from csi_agent.estimating.meta.head import fit_view, flatten, unflatten
from csi_agent.estimating.meta.neural import NeuralNet
from csi_agent.estimating.meta.prior import read_priors
from csi_agent.estimating.meta.tracker import RoomTracker
from csi_agent.estimating.meta.tuning import Tuning
from csi_agent.model import Model
from csi_agent.sensing.features.window import Window


class MetaMethod:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._net = NeuralNet(model)
        self.tuning = Tuning.from_table(self._net.sensing.metadata["settings"].get("tuning", {}))
        self._fit_view = partial(fit_view, self._net, read_priors(model.arrays), self.tuning)

    def front_end(self) -> Window:
        return Window()

    def fit(self, lessons: Sequence[Lesson]) -> Head:
        labels = [lesson.label for lesson in lessons]
        receivers = sorted({name for lesson in lessons for s in lesson.seconds for name in s})
        about = {"labels": [label.to_map() for label in labels], "receivers": receivers}
        head = {"about": np.array(json.dumps(about))}
        for index, name in enumerate(receivers):
            heard = [[s[name] for s in lesson.seconds if name in s] for lesson in lessons]
            links = next(len(features["shape"]) for seconds in heard for features in seconds)
            head |= flatten(self._fit_view(labels, heard, links), str(index))
        return head

    def tracker(self, head: Head | None) -> RoomTracker:
        head = head or self.fit([])
        about = json.loads(head["about"].item())
        labels = [Label.from_map(fields) for fields in about["labels"]]
        views = {name: unflatten(head, str(i)) for i, name in enumerate(about["receivers"])}
        untaught = partial(self._fit_view, labels, [[]] * len(labels))
        return RoomTracker(self._net, self.tuning, labels, views, untaught)
