"""Trains the network's odds of presence through the filter that follows them.

The baseline follows the filter's own verdicts, as it does in use. So the network learns how far
to trust a baseline that may have been taken with somebody in the room.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from csi_agent.estimating.meta import inputs, network
from csi_agent.estimating.meta.presence import BLOCK_S, EMPTY, STILL, WALKING
from csi_training.meta.days import DAY_S, Day
from csi_training.meta.rooms import any_of
from csi_training.meta.towers import OUTPUT_SCALE, Sensing

SPELL_S = 24 * BLOCK_S
GAP_KEEPS = 0.9  # of the belief
UNLIKE_ROOM = 0.07  # Real rooms are not our simulator: shift each input by about this much.

# What a wrong second costs, where missing a sitter costs 1. An empty room's goes by sensitivity.
EMPTY_COSTS, CAT_COSTS, WALKER_COST = np.array([3.5, 0.9, 0.2]), np.array([8, 0, 0]), 4
LIFE_COST = 0.8  # of that, for a false sign of life
# Real rooms are empty for longer than these, and fewer of their restarts find a sitter.
JUST_LEFT_S, LONG_EMPTY_COST, JUST_STARTED_S, STARTED_COST = 90, 2, 48, 3


class Spells(NamedTuple):
    """Stretches of days, each from a cold start. Arrays are [spell, second, ...], or [spell]."""

    motion: np.ndarray
    summaries: np.ndarray
    ages_s: np.ndarray
    states: np.ndarray
    cats: np.ndarray
    baselines: np.ndarray  # what each cold start begins with
    peaks: np.ndarray
    sensitivities: np.ndarray  # -1, 0 or 1
    restarts: np.ndarray  # [spell, block]: whether a break before it is a cold start, or a gap
    corrections: np.ndarray  # [spell, block]: whether the user would put a false alarm right


def draw(rng: np.random.Generator, days: Sequence[Day]) -> Spells:
    spells = [_spell(rng, day, any_of(rng, days)) for day in days]
    return Spells(*map(np.stack, zip(*spells, strict=True)))


def _spell(rng: np.random.Generator, day: Day, elsewhere: Day) -> tuple:
    start = rng.choice(np.flatnonzero(day.ages_s[: DAY_S - SPELL_S + 1] == 1))
    span, blocks = slice(start, start + SPELL_S), SPELL_S // BLOCK_S
    shift = rng.normal(0, UNLIKE_ROOM, inputs.SUMMARY_WIDTH).astype(np.float32)
    shift[inputs.PROFILE] = 0
    motion_shift = rng.normal(0, UNLIKE_ROOM, inputs.MOTION_WIDTH).astype(np.float32)
    taught = rng.random()
    lesson = elsewhere if taught < 0.06 else day  # The boards have been moved since.
    return (
        day.motion[span] + motion_shift,
        day.summaries[span] + shift,
        day.ages_s[span],
        day.states[span],
        day.cats[span],
        (lesson.baseline + shift) * (taught < 0.65),
        lesson.peak if rng.random() < 0.55 else inputs.NO_PEAK,
        rng.choice([-1, 0, 0, 0, 1]),
        rng.random(blocks) < 0.5,
        rng.random(blocks) < 0.05,
    )


class Rollout(NamedTuple):
    """Each is [spell, second, value]."""

    rows: torch.Tensor
    outputs: torch.Tensor
    beliefs: torch.Tensor


class Filter(nn.Module):
    """`estimator.presence` and `estimator.listener`, for many spells at once."""

    def __init__(self, sensing: Sensing) -> None:
        super().__init__()
        self.sensing, self._start_logits = sensing, nn.Parameter(torch.zeros(3))

    @property
    def start(self) -> torch.Tensor:
        """The chance of each state at a cold start."""
        return (self._start_logits + torch.tensor([1.0, 0, 0.5])).softmax(0)

    def roll(self, spells: Spells) -> Rollout:
        baselines, peaks, earlier, found = spells.baselines, spells.peaks, spells.baselines, []
        belief, empty_blocks = self.start.expand(len(peaks), -1), np.zeros(len(peaks))
        for block, at in enumerate(range(0, spells.states.shape[1], BLOCK_S)):
            span = slice(at, at + BLOCK_S)
            summaries, broke = spells.summaries[:, span], spells.ages_s[:, at] == 1
            cold = broke & (spells.restarts[:, block] | (block == 0))
            kept = torch.tensor(np.select([cold, broke], [0, GAP_KEEPS], 1)).float()[:, None]
            baselines = np.where(cold[:, None], spells.baselines, baselines)
            levels = np.maximum.accumulate(summaries[..., inputs.RECENT_LEVEL], 1)
            peaks = np.maximum(levels, np.where(cold, spells.peaks, peaks)[:, None])
            sensitivities = np.broadcast_to(spells.sensitivities[:, None], peaks.shape)
            ages = inputs.scaled_age(spells.ages_s[:, span])
            context = np.stack([ages, peaks, sensitivities], -1)
            rows = inputs.row(spells.motion[:, span], summaries, baselines[:, None], context)
            found.append(self._block(torch.tensor(rows), kept * belief + (1 - kept) * self.start))

            belief, peaks = found[-1].beliefs[:, -1], peaks[:, -1]
            empty = found[-1].beliefs[..., EMPTY].detach().numpy() >= 0.5
            empty_blocks = (empty_blocks * ~broke + 1) * empty.all(1)
            followed = inputs.follow(baselines, earlier)
            baselines = np.where(empty_blocks[:, None] >= 2, followed, baselines)
            earlier = summaries[:, -1]
            false_alarm = ~empty[:, -1] & (spells.states[:, span] == EMPTY).all(1)
            told = (false_alarm & spells.corrections[:, block])[:, None]
            baselines = np.where(told, earlier, baselines)
            belief = torch.where(torch.tensor(told), torch.eye(3)[EMPTY], belief)
        return Rollout(*(torch.cat(parts, 1) for parts in zip(*found, strict=True)))

    def loss(self, spells: Spells) -> torch.Tensor:
        _, outputs, beliefs = self.roll(spells)
        costs, logs, occupied = _costs(spells), (beliefs + 1e-30).log(), spells.states != EMPTY
        # A sign of life only keeps the hold from running out, so it should be given readily.
        life_costs = np.where(occupied, 1, LIFE_COST * _empty_costs(spells))

        def error(logits: torch.Tensor, truth: np.ndarray, costs: np.ndarray) -> torch.Tensor:
            return cross_entropy(logits, torch.tensor(truth).float(), torch.tensor(costs).float())

        anybody = logs[..., [WALKING, STILL]].logsumexp(-1) - logs[..., EMPTY]
        walks = logs[..., WALKING] - logs[..., [EMPTY, STILL]].logsumexp(-1)
        return (
            error(anybody, occupied, costs)
            + error(walks, spells.states == WALKING, costs)
            + error(outputs[..., network.LIFE], occupied, life_costs)
            + 0.1 * (outputs.abs() - OUTPUT_SCALE).relu().square().mean()  # for the int8 grid
        )

    def _block(self, rows: torch.Tensor, belief: torch.Tensor) -> Rollout:
        outputs = OUTPUT_SCALE * self.sensing(rows.flatten(0, 1)).unflatten(0, rows.shape[:2])
        odds = outputs[..., network.ODDS].unflatten(-1, (2, 3)).transpose(-1, -2)
        beliefs = []
        for chances in nn.functional.pad(odds, (1, 0)).softmax(-1).unbind(1):
            beliefs.append(belief := (belief[:, None] @ chances)[:, 0])
        return Rollout(rows, outputs, torch.stack(beliefs, 1))


def _empty_costs(spells: Spells) -> np.ndarray:
    setting = spells.sensitivities[:, None] + 1
    return np.where(spells.cats, CAT_COSTS[setting], EMPTY_COSTS[setting])


def _costs(spells: Spells) -> np.ndarray:
    seconds = np.arange(SPELL_S)
    last_seen = np.maximum.accumulate(np.where(spells.states != EMPTY, seconds, -SPELL_S), 1)
    cases = [seconds - last_seen <= JUST_LEFT_S, spells.ages_s < JUST_STARTED_S]
    empty = _empty_costs(spells) * np.select(cases, [1, STARTED_COST], LONG_EMPTY_COST)
    walker = WALKER_COST * np.where(cases[1], STARTED_COST, 1)
    return np.select([spells.states == EMPTY, spells.states == WALKING], [empty, walker], 1)
