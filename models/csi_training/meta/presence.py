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

from csi_agent.estimating.meta import inputs, neural
from csi_agent.estimating.meta.belief import EMPTY, KINDS, STILL, WALKING
from csi_agent.estimating.meta.inputs import BLOCK_S
from csi_training.meta.days import DAY_S, Day
from csi_training.meta.rooms import any_of
from csi_training.meta.towers import OUTPUT_SCALE, Sensing

SKIPPED_S = DAY_S // 2  # of each day, so that a spell can start at any of several breaks
GAP_KEEPS = 0.9  # of the belief
UNLIKE_ROOM = 0.07  # Real rooms are not our simulator: shift each input by about this much.

# What a wrong second costs, where missing a sitter costs 1. An empty room's goes by sensitivity.
EMPTY_COSTS, CAT_COSTS, WALKER_COST = np.array([3.5, 0.9, 0.2]), np.array([8, 0, 0]), 4
LIFE_COST = 0.8  # of that, for a false sign of life
# Real rooms are empty for longer than these, and fewer of their restarts find a sitter.
JUST_LEFT_S, LONG_EMPTY_COST, JUST_STARTED_S, STARTED_COST = 90, 2, 48, 3
# On its first start, an untaught link cannot tell a sitter from a restless room. The sitter will
# get up and be seen, but the room would stay occupied.
FIRST_SITTER_COST = 0.25


class Spells(NamedTuple):
    """Stretches of days, each from a cold start. Arrays are as a day's, after an axis of spells."""

    motion: np.ndarray
    summaries: np.ndarray
    ages_s: np.ndarray
    states: np.ndarray
    cats: np.ndarray
    baselines: np.ndarray  # what each cold start begins with
    peaks: np.ndarray
    sensitivities: np.ndarray  # [spell]: -1, 0 or 1
    restarts: np.ndarray  # [spell, block]: whether a break before it is a cold start, or a gap
    corrections: np.ndarray  # [spell, block]: whether the user would put a false alarm right


def draw(rng: np.random.Generator, days: Sequence[Day]) -> Spells:
    """The days are of one length."""
    spells = [_spell(rng, day, any_of(rng, days)) for day in days]
    return Spells(*map(np.stack, zip(*spells, strict=True)))


def _spell(rng: np.random.Generator, day: Day, elsewhere: Day) -> tuple:
    start = rng.choice(np.flatnonzero(day.ages_s[: SKIPPED_S + 1] == 1))
    span = slice(start, start + len(day.ages_s) - SKIPPED_S)
    blocks = len(day.ages_s[span]) // BLOCK_S
    shift, motion_shift = (
        rng.normal(0, UNLIKE_ROOM, width).astype(np.float32)
        for width in (inputs.SUMMARY_WIDTH, inputs.MOTION_WIDTH)
    )
    shift[inputs.PROFILE] = 0
    taught = rng.random()
    lesson = elsewhere if taught < 0.06 else day  # The boards have been moved since.
    return (
        day.motion[span] + motion_shift,
        day.summaries[span] + shift,
        day.ages_s[span],
        day.states[span],
        day.cats[span],
        (lesson.baseline + shift) * (taught < 0.65),
        lesson.peak if rng.random() < 0.55 else inputs.USUAL_PEAK,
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
    """The agent's `Belief` and `Listener`, for many spells at once."""

    def __init__(self, sensing: Sensing) -> None:
        super().__init__()
        self.sensing, self._start_logits = sensing, nn.Parameter(torch.zeros(len(neural.STATES)))

    @property
    def start(self) -> torch.Tensor:
        """The chance of each state at a cold start."""
        return (self._start_logits + torch.tensor([-1, 1, 0, 0.5, -2])).softmax(0)

    def roll(self, spells: Spells) -> Rollout:
        baselines, peaks, earlier, found = spells.baselines, spells.peaks, spells.baselines, []
        start, empty_blocks = self.start, np.zeros(len(peaks))
        belief, nobody = start.expand(len(peaks), -1), torch.eye(len(start))[neural.EMPTY]
        for block, at in enumerate(range(0, spells.states.shape[1], BLOCK_S)):
            span = slice(at, at + BLOCK_S)
            summaries, broke = spells.summaries[:, span], spells.ages_s[:, at] == 1
            cold = broke & (spells.restarts[:, block] | (block == 0))
            kept = torch.tensor(np.select([cold, broke], [0, GAP_KEEPS], 1)).float()[:, None]
            baselines = _where(cold, spells.baselines, baselines)
            ages = inputs.scaled_age(spells.ages_s[:, span])
            context = np.broadcast_arrays(ages, peaks[:, None], spells.sensitivities[:, None])
            rows = inputs.row(
                spells.motion[:, span], summaries, baselines[:, None], np.stack(context, -1)
            )
            found.append(self._block(torch.from_numpy(rows), kept * belief + (1 - kept) * start))

            belief, chances = found[-1].beliefs[:, -1], found[-1].beliefs.detach().numpy() @ KINDS
            empty = chances[..., EMPTY] >= 0.5
            moving = ~empty & (chances[..., WALKING] > chances[..., STILL])
            levels = np.where(moving, summaries[..., inputs.RECENT_LEVEL], -np.inf)
            peaks = inputs.follow_peak(peaks, levels.max(1), moving.sum(1))
            empty_blocks = (empty_blocks * ~broke + 1) * empty.all(1)
            baselines = _where(empty_blocks >= 2, inputs.follow(baselines, earlier), baselines)
            earlier = summaries[:, -1]
            false_alarm = ~empty[:, -1] & (spells.states[:, span] == EMPTY).all(1)
            told = false_alarm & spells.corrections[:, block]
            baselines = _where(told, earlier, baselines)
            belief = torch.where(torch.tensor(told[:, None]), nobody, belief)
        return Rollout(*(torch.cat(parts, 1) for parts in zip(*found, strict=True)))

    def loss(self, spells: Spells) -> torch.Tensor:
        _, outputs, beliefs = self.roll(spells)
        logs = (beliefs @ torch.tensor(KINDS).float() + 1e-30).log()
        costs, occupied = _costs(spells), spells.states != EMPTY
        # A sign of life only keeps the hold from running out, so it should be given readily.
        life_costs = np.where(occupied, 1, LIFE_COST * _empty_costs(spells))

        def error(logits: torch.Tensor, truth: np.ndarray, costs: np.ndarray) -> torch.Tensor:
            return cross_entropy(logits, torch.tensor(truth).float(), torch.tensor(costs).float())

        anybody = logs[..., [WALKING, STILL]].logsumexp(-1) - logs[..., EMPTY]
        walks = logs[..., WALKING] - logs[..., [EMPTY, STILL]].logsumexp(-1)
        return (
            error(anybody, occupied, costs)
            + error(walks, spells.states == WALKING, costs)
            + error(outputs[..., neural.LIFE], occupied, life_costs)
            + 0.1 * (outputs.abs() - OUTPUT_SCALE).relu().square().mean()  # for the int8 grid
        )

    def _block(self, rows: torch.Tensor, belief: torch.Tensor) -> Rollout:
        outputs = OUTPUT_SCALE * self.sensing(rows.flatten(0, 1)).unflatten(0, rows.shape[:2])
        odds = outputs[..., neural.ODDS].unflatten(-1, (-1, len(neural.STATES))).transpose(-1, -2)
        beliefs = []
        for chances in nn.functional.pad(odds, (1, 0)).softmax(-1).unbind(1):
            beliefs.append(belief := (belief[..., None] * chances).sum(1))
        return Rollout(rows, outputs, torch.stack(beliefs, 1))


def _where(spells: np.ndarray, these: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.where(spells[:, None], these, others)


def _empty_costs(spells: Spells) -> np.ndarray:
    setting = spells.sensitivities[:, None] + 1
    return np.where(spells.cats, CAT_COSTS[setting], EMPTY_COSTS[setting])


def _costs(spells: Spells) -> np.ndarray:
    seconds = np.arange(spells.states.shape[1])
    last_seen = np.maximum.accumulate(np.where(spells.states != EMPTY, seconds, -np.inf), 1)
    cases = [seconds - last_seen <= JUST_LEFT_S, spells.ages_s < JUST_STARTED_S]
    empty = _empty_costs(spells) * np.select(cases, [1, STARTED_COST], LONG_EMPTY_COST)
    walker = WALKER_COST * np.where(cases[1], STARTED_COST, 1)
    walked_in = np.maximum.accumulate(spells.states == WALKING, 1)
    sitter = np.where(walked_in | inputs.is_known(spells.baselines), 1, FIRST_SITTER_COST)
    return np.select([spells.states == EMPTY, spells.states == WALKING], [empty, walker], sitter)
