"""Plain supervised training of one network, or of an ensemble's members side by side."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from csi_agent.estimating.papers import linear
from csi_training.job import Job
from csi_training.loop import device, optimise
from csi_training.papers.examples import BATCH, Examples, losses

ROOMS_A_STEP = 4


def supervise(
    network: nn.Module, start: Tensor, rooms: Sequence[Examples], job: Job, steps: int, rate: float
) -> Tensor:
    """Train `network` under output layers that begin as `start` [member, unit + 1, output].

    "Sector 3" of one room has nothing to do with that of another, so each room has its own output
    layers; their mean is returned. Each member of an ensemble sees its own bootstrap sample.
    """
    members = len(start)
    layers = nn.Parameter(start.repeat(len(rooms), 1, 1, 1).to(device()))
    learner = nn.ModuleList([network, nn.ParameterList([layers])]).to(device())
    bags = [_bootstrap_counts(len(room), members, job.seed) for room in rooms]

    def loss(rng: np.random.Generator) -> Tensor:
        chosen = rng.permutation(len(rooms))[:ROOMS_A_STEP]
        rows = rng.integers(
            [len(rooms[i]) for i in chosen], size=(BATCH // len(chosen), len(chosen))
        ).T
        batches = [rooms[index][some] for index, some in zip(chosen, rows, strict=True)]
        hidden = network(torch.cat([x for x, _ in batches])).unflatten(1, (members, -1))
        parts = hidden.transpose(0, 1).chunk(len(chosen), dim=1)
        weighted = [
            losses(linear.apply(layers[index, ..., : rooms[index].outputs], part), y)
            * bags[index][:, some]
            for index, some, part, (_, y) in zip(chosen, rows, parts, batches, strict=True)
        ]
        return torch.stack(weighted).mean()

    optimise(learner, loss, steps=steps, rate=rate, seed=job.seed, checkpoint=job.checkpoint)
    return layers.detach().mean(0)


def _bootstrap_counts(rows: int, members: int, seed: int) -> Tensor:
    """How often each member drew each row, [member, row]. A lone network takes each row once."""
    if members == 1:
        return torch.ones(1, rows, device=device())
    drawn = np.random.default_rng(seed).multinomial(rows, np.full(rows, 1 / rows), members)
    return torch.tensor(drawn, dtype=torch.float32, device=device())
