"""The streaming network, and the loss on what it says of each second of a spell."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from csi_agent.estimator import network
from csi_agent.estimator.network import CODES, MEMORY_WIDTH, MOST_PEOPLE, SECOND_WIDTH, SITE_WIDTH
from csi_training.meta.episodes import SPELL_S, Episodes

LOGIT_GAIN = 4  # lets small weights reach sure answers early in training
# Walkers are embedded by the complex channel's change alone. More fits the simulator better, and
# real rooms no better.
CHANGE_WIDTH = 13
RELATIVE_WIDTH = SECOND_WIDTH + SITE_WIDTH


def _layers(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class Streaming(nn.Module):
    """One second's row to its outputs, as `estimator.network` lays both out."""

    def __init__(self) -> None:
        super().__init__()
        self.walkers = _layers(CHANGE_WIDTH, 64, 64, 1)
        self.sitters = _layers(SECOND_WIDTH, 1)  # Deeper ones learn nothing of the fewest.
        self.encode = _layers(RELATIVE_WIDTH, 64, 48, CODES)
        self.judge = nn.Sequential(*_layers(RELATIVE_WIDTH + MEMORY_WIDTH, 96, 64), nn.ReLU())
        self.present, self.describe = nn.Linear(64, 1), nn.Linear(64, 1 + MOST_PEOPLE)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        judged, code = self.judge(x), torch.tanh(self.encode(x[:, :RELATIVE_WIDTH]))
        embeddings = self.walkers(x[:, :CHANGE_WIDTH]), self.sitters(x[:, :SECOND_WIDTH])
        return torch.cat([self.present(judged), *embeddings, self.describe(judged), code], 1)


class Spells(nn.Module):
    """Runs the network over whole spells at once."""

    recall: torch.Tensor
    age: torch.Tensor

    def __init__(self, streaming: Streaming) -> None:
        super().__init__()
        self.network = streaming
        # Running means are linear, so one product gives those of every second.
        shares = network.following(np.arange(1.0, SPELL_S + 1))
        recall = np.zeros((SPELL_S, len(network.MEMORY_S), SPELL_S), np.float32)
        for now in range(1, SPELL_S):
            recall[now] = recall[now - 1] * (1 - shares[now - 1, :, None])
            recall[now, :, now - 1] = shares[now - 1]
        self.register_buffer("recall", torch.tensor(recall).flatten(0, 1))
        self.register_buffer("age", torch.tensor(network.ages(np.arange(SPELL_S))).float()[:, None])

    def rows(self, episodes: Episodes) -> torch.Tensor:
        """[episode, second, input], as the agent builds them one by one."""
        seconds, site = self._tensor(episodes.seconds), self._tensor(episodes.site)
        relative = torch.cat([seconds, site[:, None].expand(-1, SPELL_S, -1)], -1)
        memory = self.recall @ torch.tanh(self.network.encode(relative))
        age = self.age.expand(len(site), -1, -1)
        return torch.cat([relative, memory.reshape(len(site), SPELL_S, -1), age], -1)

    def loss(self, episodes: Episodes) -> torch.Tensor:
        walking, people = map(self._tensor, (episodes.people[..., 0], episodes.people.sum(-1)))
        judged, present = self.network.judge(self.rows(episodes)), (people > 0).float()
        presence = LOGIT_GAIN * self.network.present(judged)[..., 0]
        described = LOGIT_GAIN * self.network.describe(judged)
        # Most rooms are empty most of the time, so an empty second weighs double.
        state = cross_entropy(presence, 0.998 * present + 0.001, 2 - present)
        state = state + cross_entropy(described[..., 0], 0.998 * (walking > 0) + 0.001)
        return 3 * state + 0.7 * (miscounts(described[..., 1:], people) * present).mean()

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.age.device)


def miscounts(logits: torch.Tensor, people: torch.Tensor) -> torch.Tensor:
    """The log score, and the ranked probability score: it knows that 5 is nearer 6 than 1."""
    counts = torch.arange(1, MOST_PEOPLE + 1, device=logits.device)
    odds = logits.log_softmax(-1)
    below = odds.exp().cumsum(-1) - (counts >= people[..., None]).float()
    return below.square().sum(-1) - (odds * (counts == people[..., None])).sum(-1)
