"""Our estimator: a meta-trained streaming network, heads fitted in closed form, and a tracker."""

import json
from collections.abc import Sequence
from functools import partial

import numpy as np

from csi_agent.estimator.crowds import Heard
from csi_agent.estimator.head import fit_view, flatten, unflatten
from csi_agent.estimator.network import Network, scaled
from csi_agent.estimator.prior import read_priors
from csi_agent.estimator.tracker import RoomTracker
from csi_agent.estimator.tuning import Tuning
from csi_agent.features.window import Window
from csi_agent.label import Label
from csi_agent.methods.contract import Head, Lesson
from csi_agent.model import Model

LEAST_SECONDS = 3


class MetaMethod:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.tuning = Tuning.from_table(model.metadata["settings"].get("tuning", {}))
        self._network = Network(model)
        self._priors = read_priors(model.arrays)

    def front_end(self) -> Window:
        return Window()

    def fit(self, lessons: Sequence[Lesson]) -> Head:
        labels = [lesson.label for lesson in lessons]
        receivers = sorted({name for lesson in lessons for s in lesson.seconds for name in s})
        about = {"labels": [label.to_map() for label in labels], "receivers": receivers}
        head = {"about": np.array(json.dumps(about))}
        for index, name in enumerate(receivers):
            heard = [self._heard(lesson, name) for lesson in lessons]
            links = next(len(s[name]["shape"]) for x in lessons for s in x.seconds if name in s)
            head |= flatten(fit_view(labels, heard, self._priors, self.tuning, links), str(index))
        return head

    def tracker(self, head: Head | None) -> RoomTracker:
        head = head or self.fit([])
        about = json.loads(head["about"].item())
        labels = [Label.from_map(fields) for fields in about["labels"]]
        views = {name: unflatten(head, str(i)) for i, name in enumerate(about["receivers"])}
        untaught = partial(fit_view, labels, [None] * len(labels), self._priors, self.tuning)
        return RoomTracker(self._network, self.tuning, labels, views, untaught)

    def _heard(self, lesson: Lesson, receiver: str) -> Heard | None:
        seconds = [second[receiver] for second in lesson.seconds if receiver in second]
        if len(seconds) < LEAST_SECONDS:
            return None
        motion, shape = (np.array([x[key] for x in seconds]) for key in ("motion", "shape"))
        return Heard(motion, shape, *self._network.each_alone(scaled(motion)))
