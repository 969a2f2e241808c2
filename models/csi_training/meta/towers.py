"""The network: small towers side by side, each on its own part of a row of input."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from csi_agent.estimating.meta import inputs
from csi_agent.estimating.meta.inputs import CHANGE_AT, CONTEXT_AT, FAST, LEVELS_AT, SLOW, WANDER
from csi_agent.native import lib

OUTPUT_SCALE = 12  # Outputs are stored over this, so that a small step of training moves them.
# Walkers are embedded by the complex channel's change alone. More fits the simulator better, and
# real rooms no better.
CHANGE_WIDTH = 13


def _means(at: int, *names: str) -> np.ndarray:
    return at + np.array([inputs.MEANS.index(name) for name in names])


# Walking shows in the last seconds, and must be seen however the room has changed.
_WALKING = np.r_[
    : inputs.MOTION_WIDTH,
    LEVELS_AT + FAST : LEVELS_AT + WANDER,
    CONTEXT_AT:CHANGE_AT,
    CHANGE_AT + FAST : CHANGE_AT + WANDER,
    inputs.DISTANCES_AT - 1,
]
# Given more than these, a tower learns the simulator's quirks, and misses more real sitters.
_LIFE = np.r_[
    np.array([inputs.FOLLOWED[x] for x in ("level", "quick", "slow")]) - inputs.STATISTICS.start,
    inputs.MOTION_WIDTH - 1,  # the antennas
    LEVELS_AT + lib.SPECTRUM_BREATHING + 1 : LEVELS_AT + FAST,
    _means(LEVELS_AT + FAST, "level", "quick", "slow", "packets", "level jitter"),
    _means(LEVELS_AT + SLOW, "level jitter"),
    LEVELS_AT + WANDER,
    CONTEXT_AT:CHANGE_AT,
    CHANGE_AT + lib.SPECTRUM_SWAY : CHANGE_AT + lib.SPECTRUM_CALM,
    _means(CHANGE_AT + FAST, "level", "slow", "noise"),
    _means(CHANGE_AT + SLOW, "slow"),
    CHANGE_AT + WANDER : inputs.DISTANCES_AT,
]
_STILL = np.r_[_LIFE, inputs.DISTANCES_AT : inputs.WIDTH]

# Where training starts: the weight of each [next state, state] of `neural.STATES`.
_FIRST_CHANCES = np.array(
    [
        [1, 1e-2, 3e-3, 1e-3, 1e-4],
        [3e-4, 1, 3e-2, 5e-3, 1e-4],
        [1e-3, 3e-3, 1, 1e-2, 1e-2],
        [1e-4, 5e-3, 4e-2, 1, 3e-4],
        [1e-4, 1e-3, 3e-3, 1e-2, 1],
    ]
)


def _layers(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def _tower(columns: np.ndarray, widths: tuple[int, ...], first_odds: Any) -> nn.Sequential:
    """Its weights for other columns start at zero and stay there."""
    tower: Any = _layers(inputs.WIDTH, *widths, len(first_odds))
    used = torch.zeros(inputs.WIDTH)
    used[columns] = 1
    tower[0].weight.data *= used
    tower[0].weight.register_hook(lambda gradient: gradient * used)
    tower[-1].weight.data *= 0.1
    tower[-1].bias.data = torch.tensor(first_odds).float().log() / OUTPUT_SCALE
    return tower


class Sensing(nn.Module):
    """The odds of each state, and the logit of life."""

    def __init__(self) -> None:
        super().__init__()
        odds = _FIRST_CHANCES[1:] / _FIRST_CHANCES[0]
        self.empty = _tower(_STILL, (24,), odds[0])
        self.walking = _tower(_WALKING, (48, 32), odds[1])
        self.still = _tower(_STILL, (48, 32), odds[2:].ravel())
        self.life = _tower(_LIFE, (24,), [1])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([tower(x) for tower in self.children()], 1)


def _mean_of(towers: Sequence[Any]) -> nn.Sequential:
    """One wide tower that gives the mean of these."""
    first, *middle, last = zip(*(tower[::2] for tower in towers), strict=True)
    weights = [
        torch.cat([layer.weight for layer in first]),
        *(torch.block_diag(*(layer.weight for layer in layers)) for layers in middle),
        torch.cat([layer.weight for layer in last], 1) / len(towers),
    ]
    biases = [torch.cat([layer.bias for layer in layers]) for layers in (first, *middle)]
    biases.append(torch.stack([layer.bias for layer in last]).mean(0))
    mean: Any = _layers(inputs.WIDTH, *map(len, weights))
    for layer, weight, bias in zip(mean[::2], weights, biases, strict=True):
        layer.weight.data, layer.bias.data = weight.detach(), bias.detach()
    return mean


def embedders() -> dict[str, nn.Sequential]:
    """Sitters go by how much the channel changes over seconds. A learned mix fits no real room."""
    sitters: Any = _layers(inputs.MOTION_WIDTH, 1)
    slow = np.r_[lib.MOTION_SLOW_CHANGE + np.arange(2), lib.MOTION_AMPLITUDE + np.arange(4, 6)]
    sitters[0].weight.data[:] = 0
    sitters[0].weight.data[0, slow - inputs.STATISTICS.start] = 1
    sitters[0].weight.register_hook(torch.zeros_like)
    return {"walkers": _layers(CHANGE_WIDTH, 64, 64, 1), "sitters": sitters}


class Towers(nn.Module):
    """A row of input to its outputs, as the agent's `neural` lays them out."""

    def __init__(self, ensemble: Sequence[Sensing], walkers: nn.Module, sitters: nn.Module) -> None:
        super().__init__()
        alike = zip(*(member.children() for member in ensemble), strict=True)
        self.sensing = nn.ModuleList(map(_mean_of, alike))
        self.walkers, self.sitters = walkers, sitters

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        embeddings = self.walkers(x[:, :CHANGE_WIDTH]), self.sitters(x[:, : inputs.MOTION_WIDTH])
        return torch.cat([*(tower(x) for tower in self.sensing), *embeddings], 1)
