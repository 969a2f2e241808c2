"""Second-order model-agnostic meta-learning: the Meta paper's equations 27 to 30."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call

from csi_agent.estimating.papers import linear
from csi_training.job import Job
from csi_training.loop import MAX_GRADIENT_NORM, device, optimise
from csi_training.papers.examples import BATCH, Examples, losses

INNER_RATE, OUTER_RATE = 1e-1, 1e-4
TASKS = 2  # in each outer step

Batch = tuple[Tensor, Tensor]
Parameters = dict[str, Tensor]


class Learner(nn.Module):
    """A network with its output layer [unit + 1, output]: all of the paper's parameters."""

    def __init__(self, network: nn.Module, output: Tensor) -> None:
        super().__init__()
        self.network = network
        self.output = nn.Parameter(output.clone())

    def forward(self, batch: Batch, outputs: int) -> Tensor:
        """Equation 27."""
        x, y = batch
        return losses(linear.apply(self.output[:, :outputs], self.network(x)), y).mean()


def inner_step(learner: Learner, batch: Batch, outputs: int, second_order: bool) -> Parameters:
    """Equations 28 and 30: the parameters after one step of SGD, with its length bounded."""
    start = dict(learner.named_parameters())
    slopes = torch.autograd.grad(
        learner(batch, outputs), list(start.values()), create_graph=second_order
    )
    norm = (
        torch.stack([slope.square().sum() for slope in slopes])
        .sum()
        .clamp(min=MAX_GRADIENT_NORM**2)
        .sqrt()
    )
    rate = INNER_RATE * MAX_GRADIENT_NORM / norm
    return {name: start[name] - rate * slope for name, slope in zip(start, slopes, strict=True)}


def validation_loss(learner: Learner, taught: Batch, asked: Batch, outputs: int) -> Tensor:
    """One term of equation 29. Its gradient runs back through the inner step."""
    adapted = inner_step(learner, taught, outputs, second_order=True)
    return functional_call(learner, adapted, (asked, outputs))


def meta_train(learner: Learner, rooms: Sequence[Examples], job: Job, steps: int) -> None:
    """A task is a room: it adapts on one half of each label's time, and is judged on the other."""

    def loss(rng: np.random.Generator) -> Tensor:
        terms = []
        for index in rng.integers(len(rooms), size=TASKS):
            room = rooms[index]
            taught, asked = (room[rng.choice(room.halves[h], BATCH)] for h in rng.permutation(2))
            terms.append(validation_loss(learner, taught, asked, room.outputs))
        return torch.stack(terms).sum()

    learner.to(device())
    optimise(learner, loss, steps=steps, rate=OUTER_RATE, seed=job.seed, checkpoint=job.checkpoint)


def adapt(learner: Learner, rooms: Sequence[Examples], steps: int) -> None:
    """Equation 30, on a site's samples. Each receiver is a task with its own output layer."""
    rng = np.random.default_rng(0)
    learners = [Learner(learner.network, learner.output).to(device()) for _ in rooms]
    for step in range(steps):
        room, own = rooms[step % len(rooms)], learners[step % len(rooms)]
        batch = room[rng.integers(len(room), size=BATCH)]
        own.load_state_dict(inner_step(own, batch, room.outputs, second_order=False))
