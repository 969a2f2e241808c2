"""Our default method: presence, and embeddings that are meta-trained on what sites teach."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any, TypeVar

import numpy as np
import torch
from torch import nn

from csi_agent.common.label import STILL, WALKING
from csi_agent.estimating.meta.tuning import Tuning
from csi_training import loop
from csi_training.job import Job, Trained
from csi_training.meta import crowds, days, embedding, presence
from csi_training.meta.embedding import Curve
from csi_training.meta.presence import Filter
from csi_training.meta.rooms import any_of, one_of
from csi_training.meta.towers import OUTPUT_SCALE, Sensing, Towers, embedders

T = TypeVar("T")
Sets = Sequence[Sequence[T]]  # simulated rooms, then any recorded ones

STEPS = 1200  # More learns the simulator better, and real rooms no better.
MEMBERS = 3  # Runs differ in real rooms, so the outputs of several are averaged.
CURVE_STEPS = 481  # at most: training an embedding for longer fits real rooms worse
EPISODES_PER_STEP = 32
RECORDED_SHARE = 0.2  # of the days, and of each step's spells and episodes
INPUT_LIMIT = 2.5  # A rare outlier should not set the int8 range.

# Each prior: its tower, activity, learning rate, whether its radios have several antennas, and its
# rooms for each step. The first prior of a tower trains that tower too.
CURVES = {
    "walking": ("walkers", WALKING, 6e-3, True, 0.8),
    "alone": ("walkers", WALKING, 4e-2, False, 0.3),
    "still": ("sitters", STILL, 2e-2, False, 0.3),
}

# What presence is trained on: how each kind is simulated, its rooms for each step, its share of
# the steps, and its spells in one.
DAYS = {
    "days": (days.simulated, 1.7, 0.7, 48),
    "nights": (partial(days.simulated, pace=days.NIGHT_PACE), 0.17, 0.1, 12),
    "boards": (partial(days.simulated, boards=3), 0.17, 0.2, 14),
}


def train(job: Job) -> Trained:
    """One model serves every task."""
    steps, towers = job.steps or STEPS, embedders()
    arrays: dict[str, Any] = {}
    for index, (name, (tower, activity, rate, several, share)) in enumerate(CURVES.items()):
        simulate = partial(crowds.simulated, still=activity == STILL, several_antennas=several)
        simulated = _made(f"{name} crowds", simulate, [job.seed, index], int(share * steps) + 4)
        own = crowds.recorded(job.recordings or (), activity, job.seed)
        own = [room for room in own if activity == STILL or (room.links > 1) == several]
        prior = _train_curve(towers[tower], [simulated, own], activity, rate, job)
        arrays |= {f"{name}.{part}": x.detach() for part, x in vars(prior).items()}

    sets = {
        name: [_made(name, simulate, [job.seed, index], int(rooms * steps) + 1), []]
        for index, (name, (simulate, rooms, _, _)) in enumerate(DAYS.items(), len(CURVES))
    }
    if links := days.links_of(job.recordings or ()):
        seeds = ([job.seed, i] for i in range(int(RECORDED_SHARE * len(sets["days"][0])) + 1))
        loop.say("playing days over the recordings")
        sets["days"][1] = [days.recorded(seed, links[seed[-1] % len(links)]) for seed in seeds]
    learners: Any = nn.ModuleList(Filter(Sensing()) for _ in range(MEMBERS))

    def spells(rng: np.random.Generator) -> presence.Spells:
        name = one_of(rng, {name: share for name, (_, _, share, _) in DAYS.items()})
        return presence.draw(rng, _some(rng, sets[name], DAYS[name][-1]))

    def loss(rng: np.random.Generator) -> torch.Tensor:
        return torch.stack([learner.loss(spells(rng)) for learner in learners]).mean()

    options: Any = {"seed": job.seed, "weight_decay": 0.3, "checkpoint": job.checkpoint}
    loop.optimise(learners, loss, steps=steps, rate=3e-3, **options)
    learners.requires_grad_(False)
    for embedder in towers.values():
        _scale(embedder, 1 / OUTPUT_SCALE)
    rng = np.random.default_rng(job.seed)
    typical = learners[0].roll(presence.draw(rng, _some(rng, sets["days"], min(steps, 200)))).rows
    simulated_days, recorded_days = (sum(map(len, x)) for x in zip(*sets.values(), strict=True))
    metadata = {
        "method": "meta",
        "front_end": "window",
        "tasks": ["count", "zone", "position"],
        "training": {
            "steps": steps,
            "simulated_days": simulated_days,
            "recorded_days": recorded_days,
        },
        "settings": {"output_scale": OUTPUT_SCALE, "tuning": Tuning().table()},
    }
    calibration = typical.flatten(0, 2).clamp(-INPUT_LIMIT, INPUT_LIMIT)
    for name in ("start", "pooling"):
        arrays[name] = torch.stack([getattr(learner, name) for learner in learners]).mean(0)
    network = Towers([learner.sensing for learner in learners], **towers)
    return Trained(network, calibration, metadata, arrays)


def _train_curve(tower: Any, sets: Sets, activity: str, rate: float, job: Job) -> Any:
    def episodes(rng: np.random.Generator, count: int = EPISODES_PER_STEP) -> embedding.Episodes:
        # Sitters' level says nothing of their count until some are taught.
        return embedding.draw(rng, _some(rng, sets, count), least_taught=int(activity == STILL))

    # Left free to bend, the sitters' curve turns round between one and two, and parts neither.
    curve, steps = (
        Curve(tower, bends=activity != STILL),
        min(CURVE_STEPS, 10 * (job.steps or STEPS)),
    )
    options: Any = {"steps": steps, "rate": rate, "seed": job.seed, "weight_decay": 0.1}
    loop.optimise(curve, lambda rng: curve.loss(episodes(rng)), **options)
    if tower[-1].weight.requires_grad:
        tower.requires_grad_(False)
        _scale(tower, 1 / curve.noise(episodes(np.random.default_rng(job.seed), 300)))
    return curve.prior()


def _made(what: str, make: Callable[[list[int]], T], seed: list[int], count: int) -> list[T]:
    """Each from a seed of its own, so that the number of cores changes nothing."""
    loop.say(f"simulating {count} rooms for {what}")
    with ProcessPoolExecutor(os.cpu_count(), get_context("fork")) as pool:
        return list(pool.map(make, ([*seed, index] for index in range(count)), chunksize=4))


def _some(rng: np.random.Generator, sets: Sets[T], count: int) -> list[T]:
    simulated, recorded = sets
    own = int(RECORDED_SHARE * count) if recorded else 0
    chosen = [simulated] * (count - own) + [recorded] * own
    return [any_of(rng, rooms) for rooms in chosen]


def _scale(tower: Any, factor: Any) -> None:
    tower[-1].weight.mul_(factor)
    tower[-1].bias.mul_(factor)
