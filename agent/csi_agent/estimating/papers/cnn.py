"""The Meta paper on a device: its CNN embeds each packet, and the site fits the output layer."""

from collections.abc import Sequence

import numpy as np

from csi_agent.estimating.contract import Head, Lesson, Second
from csi_agent.estimating.papers import linear
from csi_agent.estimating.papers.receivers import always_heard
from csi_agent.estimating.papers.voting import VotingMethod
from csi_agent.sensing.features.grid import evenly
from csi_agent.sensing.features.packet import PacketFrontEnd


class CnnMethod(VotingMethod):
    """Packets are the voters. Each receiver has its own layers, and their outputs are averaged."""

    def front_end(self) -> PacketFrontEnd:
        return PacketFrontEnd(self.settings["sanitise"])

    def learn(self, lessons: Sequence[Lesson]) -> Head:
        names = always_heard(lessons)
        embedded = [[self._embed(lesson, name) for lesson in lessons] for name in names]
        return {
            "receivers": np.array(names),
            "classifiers": np.stack([linear.discriminant(classes) for classes in embedded]),
            "locators": np.stack([_locator(lessons, classes) for classes in embedded]),
        }

    def judge(self, head: Head, second: Second) -> Head | None:
        scores, places = [], []
        for index, name in enumerate(head["receivers"].tolist()):
            if name in second:
                embedded = self.model.run(second[name]["packets"])
                scores.append(linear.apply(head["classifiers"][index], embedded))
                places.append(linear.apply(head["locators"][index], embedded).mean(0))
        if not scores:
            return None
        voters = max(map(len, scores))
        return {
            "scores": np.mean([rows[evenly(len(rows), voters)] for rows in scores], axis=0),
            "places": _mean_places(np.reshape(places, (-1, 2, 2, 2))),
        }

    def _embed(self, lesson: Lesson, receiver: str) -> np.ndarray:
        seconds = [second[receiver]["packets"] for second in lesson.seconds if receiver in second]
        return self.model.run(np.concatenate(seconds))


def _locator(lessons: Sequence[Lesson], classes: Sequence[np.ndarray]) -> np.ndarray:
    """One layer whose outputs are [people - 1, person, xy]; those not taught stay 0."""
    layer = np.zeros((classes[0].shape[1] + 1, 2, 4))
    for people in (1, 2):
        if chosen := [i for i, x in enumerate(lessons) if len(x.label.positions) == people]:
            spots = np.array([lessons[i].label.positions for i in chosen])
            layer[:, people - 1, : 2 * people] = linear.locator([classes[i] for i in chosen], spots)
    return layer.reshape(-1, 8)


def _mean_places(places: np.ndarray) -> np.ndarray:
    """The mean over receivers, with each one's two people put in the first one's order."""
    pairs = places[:, 1]
    kept, swapped = (np.square(p - pairs[0]).sum((1, 2)) for p in (pairs, pairs[:, ::-1]))
    pairs[swapped < kept] = pairs[swapped < kept, ::-1]
    return places.mean(0)
