"""Our default method: presence, and embeddings that are meta-trained on what sites teach."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import nn

from csi_agent.common.label import STILL, WALKING
from csi_agent.estimating.meta.tuning import Tuning
from csi_training import loop
from csi_training.job import Job, Trained
from csi_training.meta import crowds, days, embedding, presence, resume
from csi_training.meta.embedding import Curve
from csi_training.meta.presence import Filter
from csi_training.meta.rooms import any_of, one_of
from csi_training.meta.towers import OUTPUT_SCALE, Sensing, Towers, embedders

T = TypeVar("T")
Sets = Sequence[Sequence[T]]  # simulated rooms, then any recorded ones

STEPS = 1200  # More learns the simulator better, and real rooms no better.
RATE = 3e-3
MEMBERS = 3  # Runs differ in real rooms, so the outputs of several are averaged.
CURVE_STEPS = 481  # at most: training an embedding for longer fits real rooms worse
EPISODES_PER_STEP = 32
RECORDED_SHARE = 0.2  # of the days, and of each step's spells and episodes
# From a model's weights: fewer and smaller steps, with more of the recordings in each.
RESUMED_STEPS, RESUMED_RATE, RESUMED_SHARE = 100, 5e-4, 0.5
INPUT_LIMIT = 2.5  # A rare outlier should not set the int8 range.

# Each prior: its tower, activity, learning rate, whether its radios have several antennas, and its
# rooms for each step. The first prior of a tower trains that tower too.
CURVES = {
    "walking": ("walkers", WALKING, 6e-3, True, 0.8),
    "alone": ("walkers", WALKING, 4e-2, False, 0.3),
    "still": ("sitters", STILL, 2e-2, False, 0.3),
}


class KindOfDay(NamedTuple):
    pace: int
    rooms: float  # that are simulated for each step
    share: float  # of the steps
    spells: int  # in each of those


# What presence is trained on.
DAYS = {"days": KindOfDay(1, 1.7, 0.88, 48), "nights": KindOfDay(days.NIGHT_PACE, 0.17, 0.12, 12)}


def train(job: Job) -> Trained:
    """One model serves every task."""
    steps, rate = (RESUMED_STEPS, RESUMED_RATE) if job.init else (STEPS, RATE)
    steps = job.steps or steps
    towers = resume.fixed_embedders(job.init) if job.init else embedders()
    arrays = (job.init.arrays if job.init else {}) | _train_curves(towers, steps, job)

    sets: dict[str, list[list[days.Day]]] = {}
    for index, (name, kind) in enumerate(DAYS.items(), len(CURVES)):
        simulate = partial(days.simulated, pace=kind.pace)
        sets[name] = [_made(name, simulate, index, int(kind.rooms * steps) + 1, job), []]
    if links := days.links_of(job.recordings or ()):
        recorded = int(_recorded_share(job) * DAYS["days"].rooms * steps) + 1
        seeds = ([job.seed, i] for i in range(recorded))
        loop.say("playing days over the recordings")
        sets["days"][1] = [days.recorded(seed, links[seed[-1] % len(links)]) for seed in seeds]
    fresh = (Filter(Sensing()) for _ in range(MEMBERS))
    learners: Any = nn.ModuleList([resume.ResumedFilter(job.init)] if job.init else fresh)

    def spells(rng: np.random.Generator) -> presence.Spells:
        shares = {name: kind.share for name, kind in DAYS.items()}
        name = one_of(rng, shares) if job.simulated else "days"
        return presence.draw(rng, _some(rng, sets[name], DAYS[name].spells, job))

    def loss(rng: np.random.Generator) -> torch.Tensor:
        return torch.stack([learner.loss(spells(rng)) for learner in learners]).mean()

    options: Any = {"seed": job.seed, "weight_decay": 0.3, "checkpoint": job.checkpoint}
    loop.optimise(learners, loss, steps=steps, rate=rate, **options)
    learners.requires_grad_(False)
    for embedder in towers.values():
        _scale(embedder.requires_grad_(False), 1 / OUTPUT_SCALE)
    rng = np.random.default_rng(job.seed)
    some = _some(rng, sets["days"], min(steps, 200), job)
    typical = learners[0].roll(presence.draw(rng, some)).rows
    simulated_days, recorded_days = (sum(map(len, x)) for x in zip(*sets.values(), strict=True))
    metadata = {
        "method": "meta",
        "front_end": "window",
        "tasks": ["count", "presence", "zone", "position"],
        "training": {
            "steps": steps,
            "simulated_days": simulated_days,
            "recorded_days": recorded_days,
        },
        "settings": {"output_scale": OUTPUT_SCALE, "tuning": Tuning().table()},
    }
    if job.init:
        metadata["settings"] = job.init.metadata["settings"]
    calibration = typical.flatten(0, 1).clamp(-INPUT_LIMIT, INPUT_LIMIT)
    arrays["start"] = torch.stack([learner.start for learner in learners]).mean(0)
    network = Towers([learner.sensing for learner in learners], **towers)
    return Trained(network, calibration, metadata, arrays)


def _train_curves(towers: Mapping[str, Any], steps: int, job: Job) -> dict[str, Any]:
    """Each prior's arrays. Of a model's own, only those that the recordings bear on."""
    arrays: dict[str, Any] = {}
    for index, (name, (tower, activity, rate, several, share)) in enumerate(CURVES.items()):
        own = crowds.recorded(job.recordings or (), activity, job.seed)
        own = [room for room in own if activity == STILL or (room.links > 1) == several]
        if job.init and not own:
            continue
        # Left free to bend, the sitters' curve turns round between one and two, and parts neither.
        curve = Curve(towers[tower], bends=activity != STILL)
        if job.init:
            resume.start_curve(curve, job.init, name)
        simulate = partial(crowds.simulated, still=activity == STILL, several_antennas=several)
        sets = [_made(f"{name} crowds", simulate, index, int(share * steps) + 4, job), own]
        if any(sets):
            _train_curve(curve, sets, activity, rate, job)
        else:
            loop.say(f"warning: the count's prior {name!r} is untrained: no recording suits it")
        arrays |= {f"{name}.{part}": x.detach() for part, x in vars(curve.prior()).items()}
    return arrays


def _train_curve(curve: Curve, sets: Sets, activity: str, rate: float, job: Job) -> None:
    def episodes(rng: np.random.Generator, count: int = EPISODES_PER_STEP) -> embedding.Episodes:
        # Sitters' level says nothing of their count until some are taught.
        rooms = _some(rng, sets, count, job)
        return embedding.draw(rng, rooms, least_taught=int(activity == STILL))

    steps, tower = min(CURVE_STEPS, 10 * (job.steps or STEPS)), curve.tower
    options: Any = {"steps": steps, "rate": rate, "seed": job.seed, "weight_decay": 0.1}
    loop.optimise(curve, lambda rng: curve.loss(episodes(rng)), **options)
    if tower[-1].weight.requires_grad:
        tower.requires_grad_(False)
        _scale(tower, 1 / curve.noise(episodes(np.random.default_rng(job.seed), 300)))


def _made(what: str, make: Callable[[list[int]], T], kind: int, count: int, job: Job) -> list[T]:
    """Each from a seed of its own, so that the number of cores changes nothing."""
    if not job.simulated:
        return []
    loop.say(f"simulating {count} rooms for {what}")
    with ProcessPoolExecutor(os.cpu_count(), get_context("fork")) as pool:
        return list(pool.map(make, ([job.seed, kind, i] for i in range(count)), chunksize=4))


def _recorded_share(job: Job) -> float:
    if not job.simulated:
        return 1
    return RESUMED_SHARE if job.init else RECORDED_SHARE


def _some(rng: np.random.Generator, sets: Sets[T], count: int, job: Job) -> list[T]:
    simulated, recorded = sets
    own = int(_recorded_share(job) * count) if recorded else 0
    chosen = [simulated] * (count - own) + [recorded] * own
    return [any_of(rng, rooms) for rooms in chosen]


def _scale(tower: Any, factor: Any) -> None:
    tower[-1].weight.mul_(factor)
    tower[-1].bias.mul_(factor)
