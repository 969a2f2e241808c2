"""Trains an embedding that grows with the crowd, through the solve that a site's head makes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from csi_agent.estimating.meta import inputs
from csi_agent.estimating.meta.crowds import CORRELATED_S
from csi_agent.estimating.meta.neural import MOST_PEOPLE
from csi_agent.estimating.meta.prior import TERMS, Prior
from csi_agent.native import lib
from csi_training.meta.crowds import LESSON_S, VISIT_S, Crowds

LESSONS = 3
# Real rooms are not our simulator, and no day is the day of teaching: shift each input this much.
UNLIKE_ROOM, UNLIKE_DAY = 0.05, 0.012
# Which inputs are the absolute level of a change, or of noise.
LEVELS = inputs.scaled(np.zeros(lib.MOTION_WIDTH)) >= 1


class Episodes(NamedTuple):
    """The lessons that an installer happened to teach, and later visits. Each is [episode, ...]."""

    lessons: torch.Tensor  # [lesson, second, statistic]
    taught: torch.Tensor  # [lesson]: its count, or 0 if it was not taught
    visits: torch.Tensor  # [visit, second, statistic]
    people: torch.Tensor  # [visit]


def draw(rng: np.random.Generator, rooms: Sequence[Crowds], least_taught: int) -> Episodes:
    parts = zip(*(_episode(rng, room, least_taught) for room in rooms), strict=True)
    return Episodes(*(torch.tensor(np.stack(part), dtype=torch.float32) for part in parts))


def _episode(rng: np.random.Generator, room: Crowds, least_taught: int) -> tuple:
    shift = rng.normal(0, UNLIKE_ROOM, inputs.MOTION_WIDTH)
    most = max(rng.choice([0, 1, 2, MOST_PEOPLE], p=[0.38, 0.12, 0.2, 0.3]), least_taught)
    lessons, taught = np.zeros((LESSONS, LESSON_S, len(shift))), np.zeros(LESSONS)
    for index, count in enumerate([n for n in room.lessons if n <= most][-LESSONS:]):
        lessons[index], taught[index] = room.lessons[count] + shift, count
    shift += rng.normal(0, UNLIKE_DAY, len(shift))
    shift += LEVELS * rng.standard_t(3) * 0.04 / room.links  # Cheap radios' levels come and go.
    return lessons, taught, room.visits + shift, room.people


class Curve(nn.Module):
    """The prior over how `tower`'s output follows the count."""

    def __init__(self, tower: nn.Sequential, bends: bool) -> None:
        super().__init__()
        self.tower, self._used = tower, torch.tensor([1.0, 1.0, bends])
        self.mean = nn.Parameter(torch.zeros(TERMS))
        self.root = nn.Parameter(torch.eye(TERMS))
        self.log_visit = nn.Parameter(torch.full([1], -3.0))

    def prior(self) -> Prior:
        root = self.root.tril() * self._used[:, None]
        covariance = root @ root.T + 1e-3 * torch.eye(len(root))
        return Prior(self.mean * self._used, torch.linalg.inv(covariance), self.log_visit.exp())

    def noise(self, episodes: Episodes) -> torch.Tensor:
        """The embedding's deviation in one second, as a long mean sees it."""
        return (self._embed(episodes.visits).var(2).mean() * CORRELATED_S).sqrt()

    def loss(self, episodes: Episodes) -> torch.Tensor:
        """The error on each visit. A tower that is still learning is kept at unit noise."""
        learning = next(self.tower.parameters()).requires_grad
        noise = self.noise(episodes) if learning else torch.ones(())
        lessons, visits = (self._embed(x).mean(2) / noise for x in episodes[::2])
        counts, taught = torch.arange(1.0, MOST_PEOPLE + 1), episodes.taught
        mean, variance = self.prior().expect(
            torch, taught.clamp(min=1), lessons, (taught > 0) * LESSON_S, counts
        )
        mean, variance = mean.transpose(1, 2), variance.transpose(1, 2) + 1 / VISIT_S
        fit = -((visits - mean) ** 2 / variance + variance.log()) / 2
        # A little likelihood keeps the prior honest about where embeddings lie, not only in order.
        honesty = (fit * (counts == episodes.people[..., None])).sum(-1)
        errors = _miscounts(fit, episodes.people) - 0.1 * honesty
        return errors.mean() + 1e-3 * noise.log().square()

    def _embed(self, seconds: torch.Tensor) -> torch.Tensor:
        return self.tower(seconds[..., : self.tower[0].in_features])


def _miscounts(logits: torch.Tensor, people: torch.Tensor) -> torch.Tensor:
    """The log score, and the ranked probability score: it knows that 5 is nearer 6 than 1."""
    counts = torch.arange(1, MOST_PEOPLE + 1)
    odds = logits.log_softmax(-1)
    below = odds.exp().cumsum(-1) - (counts >= people[..., None]).float()
    return below.square().sum(-1) - (odds * (counts == people[..., None])).sum(-1)
