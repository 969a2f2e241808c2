"""The Dense paper's bagged ensembles: each member reads one moment in one domain, and votes.

The model holds every member's hidden layer, side by side. The site fits their output layers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from csi_agent.estimating.contract import Head, Lesson, Second
from csi_agent.estimating.papers import linear
from csi_agent.estimating.papers.receivers import joined, taught_strengths
from csi_agent.estimating.papers.voting import VotingMethod
from csi_agent.sensing.features.grid import evenly
from csi_agent.sensing.features.moments import DOMAINS, MOMENTS, TONES, MomentsFrontEnd, moments

WIDTH = TONES  # values in a frame of any view; a site's links are resized to it
LIMIT = 4.0  # standard deviations, at which the input is clipped


def views(strength: np.ndarray, settings: dict[str, Any]) -> np.ndarray:
    """Strength [frame, tone, link] as [view, frame, WIDTH]: each chosen moment in each domain."""
    chosen = [MOMENTS.index(moment) for moment in settings["moments"]]
    series = [_resized(moments(strength, DOMAINS[d])[chosen]) for d in settings["domains"]]
    return np.stack(series, axis=1).reshape(-1, len(strength), WIDTH)


def windows(series: np.ndarray, head: Head, frames: int) -> np.ndarray:
    """Views [second, view, frame, WIDTH] as the network's input, [window, view x frame x WIDTH]."""
    seconds, count, length, _ = series.shape
    standard = ((series - head["centre"]) / head["spread"]).clip(-LIMIT, LIMIT)
    cut = standard[:, :, : length // frames * frames].reshape(seconds, count, -1, frames * WIDTH)
    return cut.swapaxes(1, 2).reshape(-1, count * frames * WIDTH)


def taught_windows(
    lessons: Sequence[Lesson], settings: dict[str, Any]
) -> tuple[Head, list[np.ndarray]]:
    """A head that `windows` can use, and each lesson's input to the network."""
    head, strengths = taught_strengths(lessons)
    series = [np.stack([views(second, settings) for second in seconds]) for seconds in strengths]
    together = np.concatenate(series)
    head["centre"] = together.mean((0, 2))[:, None]
    head["spread"] = together.std((0, 2))[:, None] + 1e-3
    return head, [windows(seconds, head, settings["frames"]) for seconds in series]


class EnsembleMethod(VotingMethod):
    def front_end(self) -> MomentsFrontEnd:
        return MomentsFrontEnd()

    def learn(self, lessons: Sequence[Lesson]) -> Head:
        head, inputs = taught_windows(lessons, self.settings)
        rng = np.random.default_rng(0)
        layers = [
            linear.discriminant([rng.choice(rows, len(rows)) for rows in classes])  # a bootstrap
            for classes in zip(*map(self._hidden, inputs), strict=True)
        ]
        return head | {"classifiers": np.stack(layers)}

    def judge(self, head: Head, second: Second) -> Head | None:
        strength, heard = joined(head, second)
        if not heard.any():
            return None
        x = windows(views(strength, self.settings)[None], head, self.settings["frames"])
        return {"scores": np.concatenate(linear.apply(head["classifiers"], self._hidden(x)))}

    def _hidden(self, x: np.ndarray) -> np.ndarray:
        """[member, window, unit]"""
        return self.model.run(x).reshape(len(x), self.settings["members"], -1).swapaxes(0, 1)


def _resized(series: np.ndarray) -> np.ndarray:
    """The last axis made WIDTH long: a few links are repeated, and many are averaged in groups."""
    links = series.shape[-1]
    if links <= WIDTH:
        return series[..., evenly(links, WIDTH)]
    return np.stack([group.mean(-1) for group in np.array_split(series, WIDTH, -1)], axis=-1)
