"""Trains an embedding that grows with the crowd, through the solve that a site's head makes."""

import numpy as np
import torch
from torch import nn

from csi_agent.estimator.crowds import CORRELATED_S
from csi_agent.estimator.network import MOST_PEOPLE
from csi_agent.estimator.prior import TERMS, Prior
from csi_agent.label import ACTIVITIES
from csi_training.meta.days import LESSON_S
from csi_training.meta.episodes import Episodes
from csi_training.meta.streaming import miscounts

VISIT_S = 12


class Curve(nn.Module):
    """The prior over how `tower`'s output follows the count, for one activity."""

    def __init__(self, tower: nn.Sequential, activity: str) -> None:
        super().__init__()
        self.tower, self._activity = tower, ACTIVITIES.index(activity)
        self.mean = nn.Parameter(torch.zeros(TERMS))
        self.root = nn.Parameter(torch.eye(TERMS))
        self.log_visit = nn.Parameter(torch.full([1], -3.0))

    def prior(self) -> Prior:
        root = self.root.tril()
        covariance = root @ root.T + 1e-3 * torch.eye(len(root), device=root.device)
        return Prior(self.mean, torch.linalg.inv(covariance), self.log_visit.exp())

    def noise(self, episodes: Episodes) -> torch.Tensor:
        """The embedding's deviation in one second, as a long mean sees it."""
        visits, people = self._visits(episodes)
        weights = (people > 0) + 1e-6
        return ((visits.var(-1) * weights).sum() / weights.sum() * CORRELATED_S).sqrt()

    def loss(self, episodes: Episodes) -> torch.Tensor:
        """The error on each visit. A tower that is still learning is kept at unit noise."""
        learning = next(self.tower.parameters()).requires_grad
        noise = self.noise(episodes) if learning else torch.ones(())
        visits, people = self._visits(episodes)
        lessons = self._embed(episodes.lessons[:, self._activity]).mean(2) / noise
        taught = self._tensor(episodes.taught[:, self._activity])
        counts = torch.arange(1.0, MOST_PEOPLE + 1, device=visits.device)
        mean, variance = self.prior().expect(
            torch, taught.clamp(min=1), lessons, (taught > 0) * LESSON_S, counts
        )
        mean, variance = mean.transpose(1, 2), variance.transpose(1, 2) + 1 / VISIT_S
        fit = -((visits.mean(-1, keepdim=True) / noise - mean) ** 2 / variance + variance.log()) / 2
        # A little likelihood keeps the prior honest about where embeddings lie, not only in order.
        honesty = (fit * (counts == people[..., None])).sum(-1)
        errors = (miscounts(fit, people) - 0.1 * honesty) * (people > 0)
        return errors.sum() / ((people > 0).sum() + 10) + 1e-3 * noise.log().square()

    def _visits(self, episodes: Episodes) -> tuple[torch.Tensor, torch.Tensor]:
        """Runs of embeddings, and the count of each: 0 unless all of it shows this activity."""
        people = episodes.people[..., self._activity] * (episodes.people.min(-1) == 0)
        if self._activity:  # Sitters' level says nothing of their count until some are taught.
            people = people * episodes.taught[:, self._activity].any(-1, keepdims=True)
        runs = self._tensor(people).unfold(1, VISIT_S, 4)
        visits = self._embed(episodes.seconds)[..., 0].unfold(1, VISIT_S, 4)
        return visits, runs[..., 0] * (runs == runs[..., :1]).all(-1)

    def _embed(self, seconds: np.ndarray) -> torch.Tensor:
        return self.tower(self._tensor(seconds[..., : self.tower[0].in_features]))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.mean.device)
