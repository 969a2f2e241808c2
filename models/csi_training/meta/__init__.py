"""Our default method: a streaming network, meta-trained on what sites teach it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from csi_agent.estimator.tuning import Tuning
from csi_training import loop
from csi_training.job import Job, Trained
from csi_training.meta import days, episodes
from csi_training.meta.days import Day
from csi_training.meta.embedding import Curve
from csi_training.meta.streaming import LOGIT_GAIN, Spells, Streaming

STEPS = 12_000
STEPS_PER_DAY = 3
EPISODES_PER_STEP = 32
CURVE_STEPS = 481  # at most: training an embedding for longer fits real rooms worse
OUTPUT_SCALE = 12  # Logits share the int8 grid of the codes, which runs from -1 to 1.
INPUT_LIMIT = 2.2  # A rare outlier should not set the int8 range.

# Each prior: its tower, activity and learning rate, and the days that suit it. Faint links would
# teach an embedding to guess the link. The first prior of a tower trains that tower too.
CURVES: dict[str, tuple[str, str, float, Callable[[Day], bool]]] = {
    "walking": ("walkers", "walking", 6e-3, lambda x: x.links > 1 and x.most > 4 and x.strong),
    "alone": ("walkers", "walking", 4e-2, lambda x: x.links == 1 and x.most > 1 and x.strong),
    "still": ("sitters", "still", 2e-2, lambda x: x.most > 1),
}


def train(job: Job) -> Trained:
    """One model serves every task. Users' own rooms take half of the episodes."""
    steps = job.steps or STEPS
    simulated = simulated_days(job.seed, -(-steps // STEPS_PER_DAY))
    own = days.recorded(job.recordings or (), job.seed)
    return train_on([simulated, own] if own else [simulated], steps, job)


def simulated_days(seed: int, count: int) -> list[Day]:
    made = []
    for index in range(count):
        if index % 200 == 0:
            loop.say(f"simulating room {index + 1} of {count}")
        made.append(days.simulated([seed, index]))
    return made


def train_on(sets: list[list[Day]], steps: int, job: Job) -> Trained:
    torch.manual_seed(job.seed)
    network: Any = Streaming().to(loop.device())
    arrays: dict[str, torch.Tensor] = {}
    for name, (tower_name, activity, rate, suits) in CURVES.items():
        tower, draw = getattr(network, tower_name), _drawer(sets, suits)
        curve, length = Curve(tower, activity).to(loop.device()), min(CURVE_STEPS, 10 * steps)
        loop.optimise(
            curve, _on(curve, draw), steps=length, rate=rate, seed=job.seed, weight_decay=0.1
        )
        if tower[-1].weight.requires_grad:
            tower.requires_grad_(False)
            _scale(tower[-1], 1 / curve.noise(draw(np.random.default_rng(job.seed), 300)))
        arrays |= {f"{name}.{part}": x.detach() for part, x in vars(curve.prior()).items()}

    draw, spells = _drawer(sets, lambda _: True), Spells(network).to(loop.device())
    loop.optimise(
        spells,
        _on(spells, draw),
        steps=steps,
        rate=4e-3,
        seed=job.seed,
        weight_decay=0.4,
        checkpoint=job.checkpoint,
    )
    spells.cpu().requires_grad_(False)
    for layer in (network.walkers[-1], network.sitters[-1]):
        _scale(layer, 1 / OUTPUT_SCALE)
    for layer in (network.present, network.describe):
        _scale(layer, LOGIT_GAIN / OUTPUT_SCALE)
    typical = spells.rows(draw(np.random.default_rng(job.seed), 300)).flatten(0, 1)
    metadata = {
        "method": "meta",
        "front_end": "window",
        "tasks": ["count", "zone", "position"],
        "training": {"steps": steps, "rooms": sum(map(len, sets))},
        "settings": {"output_scale": OUTPUT_SCALE, "tuning": Tuning().table()},
    }
    return Trained(network, typical.clamp(-INPUT_LIMIT, INPUT_LIMIT), metadata, arrays)


Draw = Callable[[np.random.Generator, int], episodes.Episodes]


def _drawer(sets: list[list[Day]], suits: Callable[[Day], bool]) -> Draw:
    """Draws from each set in turn, among the days that suit, if any do."""
    sets = [among for days in sets if (among := list(filter(suits, days)))] or sets

    def draw(rng: np.random.Generator, count: int) -> episodes.Episodes:
        chosen = [sets[index % len(sets)] for index in range(count)]
        return episodes.draw(rng, [among[rng.integers(len(among))] for among in chosen])

    return draw


def _on(learner: Curve | Spells, draw: Draw) -> loop.Loss:
    return lambda rng: learner.loss(draw(rng, EPISODES_PER_STEP))


def _scale(layer: torch.nn.Linear, factor: Any) -> None:
    layer.weight.mul_(factor)
    layer.bias.mul_(factor)
