"""Our default method: an encoder meta-trained through the closed-form head that sites fit."""

from typing import Any

import numpy as np
import torch

from csi_training import loop
from csi_training.job import Job, Trained
from csi_training.meta import episodes, rooms
from csi_training.meta.learner import Learner, encoder, noise_of

STEPS = 1600  # Training for longer fits the simulator better, and real rooms worse.
STEPS_PER_ROOM = 2
EPISODES_PER_STEP = 12


def train(job: Job) -> Trained:
    """One model serves every task. Users' own rooms take half of the episodes."""
    steps = job.steps or STEPS
    simulated = simulated_rooms(job.seed, steps)
    own = rooms.recorded(job.recordings or ())
    torch.manual_seed(job.seed)
    return train_on(encoder(), [simulated, own] if own else [simulated], steps, job)


def simulated_rooms(seed: int, steps: int) -> list[rooms.Room]:
    count, made = -(-steps // STEPS_PER_ROOM), []
    for index in range(count):
        if index % 50 == 0:
            loop.say(f"simulating room {index + 1} of {count}")
        made.append(rooms.simulated([seed, index]))
    return made


def train_on(
    network: torch.nn.Sequential, sets: list[list[rooms.Room]], steps: int, job: Job
) -> Trained:
    def draw(rng: np.random.Generator, count: int) -> episodes.Episodes:
        chosen = [sets[index % len(sets)] for index in range(count)]
        return episodes.draw(rng, [among[rng.integers(len(among))] for among in chosen])

    learner = Learner(network).to(loop.device())
    loop.optimise(
        learner,
        lambda rng: learner.loss(draw(rng, EPISODES_PER_STEP)),
        steps=steps,
        rate=6e-3,
        seed=job.seed,
        weight_decay=0.02,
        checkpoint=job.checkpoint,
    )
    calibration = torch.tensor(draw(np.random.default_rng(job.seed), 100).inputs)
    with torch.no_grad():
        learner.cpu()
        noise = noise_of(network(calibration).mean(-2)[:, 1:, ..., 1:])
        last: Any = network[-1]
        last.weight[1:] /= noise[:, None]
        last.bias[1:] /= noise
        prior = {name: value.detach() for name, value in vars(learner.prior()).items()}
    metadata = {
        "method": "meta",
        "front_end": "window",
        "tasks": ["count", "zone", "position"],
        "training": {"steps": steps, "rooms": sum(map(len, sets))},
    }
    return Trained(network, calibration.flatten(0, -2), metadata, prior)
