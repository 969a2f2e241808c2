"""A room's inputs and targets as tensors, and the losses on them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from csi_agent.errors import UserError
from csi_agent.estimating.contract import Lesson
from csi_agent.estimating.papers.voting import truth
from csi_agent.sensing.features.sample import FrontEnd
from csi_training import scenes
from csi_training.job import Job
from csi_training.loop import device
from csi_training.recordings import Recording, grouped

BATCH = 64
STEPS_A_ROOM, MAX_ROOMS = 25, 12  # a short run needs few simulated rooms
CALIBRATION_ROWS = 256


class Examples:
    """Targets are classes, or for regression two people's [x, y, x, y] (one person twice)."""

    def __init__(self, inputs: Sequence[tuple[Any, np.ndarray]], regression: bool = False) -> None:
        """`inputs` are (truth, rows) in order of time."""
        values = sorted({value for value, _ in inputs})
        blocks = [np.concatenate([x for v, x in inputs if v == value]) for value in values]
        sizes = [len(block) for block in blocks]
        self.x = torch.from_numpy(np.concatenate(blocks, dtype=np.float16))
        self.y = torch.from_numpy(np.repeat(np.arange(len(values)), sizes))
        self.outputs = 4 if regression else len(values)
        if regression:  # Centred and scaled, so that one learning rate suits any room and unit.
            spots = np.array([(value * 2)[:2] for value in values], np.float32)
            spots -= spots.mean((0, 1))
            self.y = torch.from_numpy(spots / spots.std()).flatten(1)[self.y]
        late = np.concatenate([np.arange(size) >= size // 2 for size in sizes])
        self.halves = np.flatnonzero(~late), np.flatnonzero(late)  # of each class, by time

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        return self.x[rows].to(device(), torch.float32), self.y[rows].to(device())


def losses(outputs: Tensor, targets: Tensor) -> Tensor:
    """Of each row of `outputs` [..., row, output]: the Meta paper's equation 13 or 14."""
    if not targets.is_floating_point():
        return -outputs.log_softmax(-1)[..., torch.arange(len(targets)), targets]
    # People have no order, so the nearer of the two counts.
    kept, swapped = ((outputs - t).square().mean(-1) for t in (targets, targets.roll(2, -1)))
    return torch.minimum(kept, swapped)


def rooms(job: Job, steps: int) -> Iterable[Sequence[Recording]]:
    if job.recordings is None:
        return scenes.training_rooms(job.task, job.seed, min(steps // STEPS_A_ROOM + 1, MAX_ROOMS))
    known = [r for r in job.recordings if truth(r.label, job.task) is not None]
    found = grouped(known, lambda r: r.room).values()
    usable = [room for room in found if len({truth(r.label, job.task) for r in room}) > 1]
    if not usable:
        raise UserError(
            f"no room to learn from has two different values of {job.task}. Add labels, or use a "
            "model for another task."
        )
    return usable


def lessons(room: Sequence[Recording], front_end: FrontEnd) -> list[Lesson]:
    """The papers' front ends have no memory, so one serves every receiver."""
    return [
        Lesson(
            r.label, [{name: front_end.push(s) or {} for name, s in x.items()} for x in r.seconds]
        )
        for r in room
    ]


def calibration(examples: Sequence[Examples]) -> Tensor:
    each = max(CALIBRATION_ROWS // len(examples), 8)
    return torch.cat([room[np.linspace(0, len(room) - 1, each, dtype=int)][0] for room in examples])
