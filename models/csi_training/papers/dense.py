"""The Dense paper's models: two bagged ensembles, and two that hold only their settings."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from csi_agent.estimating.papers.ensemble import WIDTH, taught_windows
from csi_agent.estimating.papers.voting import truth
from csi_agent.model import Model
from csi_agent.sensing.features.moments import MomentsFrontEnd
from csi_training.export.restore import restore
from csi_training.job import Job, Trained
from csi_training.papers import examples
from csi_training.papers.examples import Examples
from csi_training.papers.supervised import supervise
from csi_training.recordings import Recording

MEMBERS = 11
STEPS, RATE = 500, 3e-3
TUNING_STEPS = 200


class FeedForward(nn.Module):
    FRAMES, UNITS = 50, 10

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(self.FRAMES * WIDTH, self.UNITS)

    def forward(self, x: Tensor) -> Tensor:
        return torch.tanh(self.hidden(x))


class Lstm(nn.Module):
    """Written out step by step, so that it exports as plain int8 operators."""

    FRAMES, UNITS = 8, 100

    def __init__(self) -> None:
        super().__init__()
        self.from_frame = nn.Linear(WIDTH, 4 * self.UNITS)
        self.from_hidden = nn.Linear(self.UNITS, 4 * self.UNITS, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        units = self.UNITS
        hidden: Any = None
        cell: Any = None
        for frame in range(self.FRAMES):
            sums = self.from_frame(x[:, frame * WIDTH : (frame + 1) * WIDTH])
            if frame:
                sums = sums + self.from_hidden(hidden)
            written = torch.sigmoid(sums[:, :units]) * torch.tanh(sums[:, 2 * units : 3 * units])
            cell = written + torch.sigmoid(sums[:, units : 2 * units]) * cell if frame else written
            hidden = torch.sigmoid(sums[:, 3 * units :]) * torch.tanh(cell)
        return hidden


KINDS: dict[str, type[FeedForward | Lstm]] = {"ffnn-ensemble": FeedForward, "lstm-ensemble": Lstm}


class Ensemble(nn.Module):
    """The members take the views in turn, and their hidden layers come out side by side."""

    def __init__(self, kind: type[FeedForward | Lstm], views: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(kind() for _ in range(MEMBERS))
        self._views, self._size = views, kind.FRAMES * WIDTH

    def forward(self, x: Tensor) -> Tensor:
        views = [x[:, at * self._size : (at + 1) * self._size] for at in range(self._views)]
        return torch.cat([m(views[i % self._views]) for i, m in enumerate(self.members)], 1)


def train(job: Job) -> Trained:
    settings: dict[str, Any] = {"domains": list(job.domains)}
    metadata = {"front_end": "moments", "tasks": [job.task], "settings": settings}
    if job.method not in KINDS:
        return Trained(nn.Identity(), torch.zeros(1, 1), metadata)
    kind, steps = KINDS[job.method], job.steps or STEPS
    settings |= {"moments": list(job.moments), "members": MEMBERS, "frames": kind.FRAMES}
    rooms = []
    for room in examples.rooms(job, steps):
        _, inputs = taught_windows(examples.lessons(room, MomentsFrontEnd()), settings)
        truths = [truth(recording.label, job.task) for recording in room]
        rooms.append(Examples(list(zip(truths, inputs, strict=True))))
    network = Ensemble(kind, len(job.domains) * len(job.moments))
    if job.init:
        restore(network, job.init)
    output = torch.zeros(MEMBERS, kind.UNITS + 1, max(room.outputs for room in rooms))
    supervise(network, output, rooms, job, steps, RATE)
    return Trained(network, examples.calibration(rooms), metadata | {"training": {"steps": steps}})


def fine_tune(model: Model, taught: Sequence[Recording]) -> Trained:
    """The paper trains its ensembles in the room that they serve, from nothing."""
    about = model.metadata
    job = Job(about["method"], about["tasks"][0], taught, TUNING_STEPS)
    return train(job.with_settings_of(model)).stating(**about)
