"""The encoder and its prior, and the loss that trains them through the site's own solve."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from csi_agent.estimator.encoder import INPUTS, SECONDS_ALIKE
from csi_agent.estimator.prior import TERMS, Prior
from csi_training.meta.episodes import Episodes

HIDDEN = 64
# Of the embedding, which follows the logit of presence. Wider ones fit the simulator better and
# real rooms worse.
WIDTH = 1


def encoder() -> nn.Sequential:
    layers = nn.Linear(INPUTS, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN), nn.ReLU()
    return nn.Sequential(*layers, nn.Linear(HIDDEN, 1 + WIDTH))


class Learner(nn.Module):
    def __init__(self, network: nn.Sequential) -> None:
        super().__init__()
        self.network = network
        self.mean = nn.Parameter(torch.zeros(TERMS * WIDTH))
        self.root = nn.Parameter(torch.eye(TERMS * WIDTH))
        self.log_visit = nn.Parameter(torch.full([WIDTH], -3.0))

    def prior(self) -> Prior:
        root = self.root.tril()
        covariance = root @ root.T + 1e-3 * torch.eye(len(root), device=root.device)
        return Prior(self.mean, torch.linalg.inv(covariance), self.log_visit.exp())

    def loss(self, episodes: Episodes) -> torch.Tensor:
        def tensor(array: np.ndarray) -> torch.Tensor:
            return torch.as_tensor(array, dtype=torch.float32, device=self.mean.device)

        outputs = self.network(tensor(episodes.inputs)).mean(-2)
        counts, used = tensor(episodes.counts), tensor(episodes.used)
        presence, crowds = outputs[..., 0], outputs[:, 1:, ..., 1:]
        present = 0.998 * tensor(episodes.present)[..., None, None].expand_as(presence) + 0.001
        weight = used[..., None, None] * torch.where(present < 0.5, len(counts.T), 1.0)
        misses = functional.binary_cross_entropy_with_logits(presence, present, weight)

        # The site's head assumes noise of variance 1, and the export makes that so.
        noise = noise_of(crowds)
        lesson, visit = (crowds / noise).mean(-2).unbind(2)
        seconds = crowds.shape[-2]
        known = counts > 0  # an unknown count: the label is a zone or a position
        counts = counts.clamp(min=1)
        taught = tensor(episodes.taught) * seconds
        mean, variance = self.prior().expect(torch, counts, lesson, taught, counts)
        mean = torch.where(known[..., None], mean, lesson)
        variance = (variance + 1 / seconds)[:, None]
        fit = -((visit[:, :, None] - mean[:, None]) ** 2 / variance + variance.log()).sum(-1) / 2
        odds = (fit - 1e4 * (1 - used[:, None, 1:])).log_softmax(-1)
        off_by = (counts[:, :, None] - counts[:, None]).abs()
        errors = (odds.exp() * off_by).sum(-1) / 2 - odds.diagonal(dim1=1, dim2=2)
        # A little likelihood keeps the prior honest about where embeddings lie, not only in order.
        errors = errors - 0.1 * fit.diagonal(dim1=1, dim2=2)
        return (errors * used[:, 1:]).mean() + misses + 1e-3 * noise.log().square().sum()


def noise_of(embeddings: torch.Tensor) -> torch.Tensor:
    """The standard deviation per second of [..., second, dimension], as a long mean sees it."""
    return (embeddings.var(-2).flatten(0, -2).mean(0) * SECONDS_ALIKE).sqrt()
