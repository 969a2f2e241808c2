"""The Meta paper's CNN: trained as `pretrain`, `transfer` or `maml`, and tuned on a site."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from csi_agent.estimating.papers.receivers import always_heard
from csi_agent.estimating.papers.voting import truth
from csi_agent.model import Model
from csi_agent.sensing.features.packet import LINKS, TONES, PacketFrontEnd
from csi_training.export.restore import restore
from csi_training.job import Job, Trained
from csi_training.papers import examples, maml
from csi_training.papers.examples import Examples
from csi_training.papers.supervised import supervise
from csi_training.recordings import Recording

FILTERS, KERNEL, UNITS = 64, 5, 256
DENSE_LAYERS = {"count": 2, "zone": 4, "position": 4}
# After each of the five convolutions. The paper says only that about 256 values are left.
POOLS = ((4, 3), (2, 3), (2, 1), None, None)
# The paper's 20 epochs of 10,000 packets. A step of MAML takes four batches.
STEPS = {"pretrain": 3200, "transfer": 3200, "maml": 800}
RATE = 1e-3  # Adam's usual: the paper gives none for pre-training
TUNING_STEPS = 60


class Cnn(nn.Module):
    """Packets [batch, tone, link, 3] to the last hidden layer. A site fits the output layer."""

    def __init__(self, task: str) -> None:
        super().__init__()
        self.convolutions, self.dense = nn.Sequential(), nn.Sequential(nn.Flatten())
        channels, size = 3, np.array([TONES, LINKS])
        for pool in POOLS:
            self.convolutions.extend(
                [nn.Conv2d(channels, FILTERS, KERNEL, padding=KERNEL // 2), nn.ReLU()]
            )
            channels = FILTERS
            if pool:
                self.convolutions.append(nn.MaxPool2d(pool))
                size //= pool
        for width in [FILTERS * int(size.prod())] + [UNITS] * (DENSE_LAYERS[task] - 1):
            self.dense.extend([nn.Linear(width, UNITS), nn.ReLU()])
        for layer in self.weighted():
            nn.init.kaiming_normal_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(self.convolutions(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))

    def weighted(self) -> list:
        return [layer for layer in self.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]


def train(job: Job) -> Trained:
    steps = job.steps or STEPS[job.method]
    rooms = _examples(job, steps)
    network, output = _start(job, rooms)
    if job.method == "maml":
        learner = maml.Learner(network, output)
        maml.meta_train(learner, rooms, job, steps)
        output = learner.output
    else:
        (output,) = supervise(network, output[None], rooms, job, steps, RATE)
    metadata = {
        "front_end": "packet",
        "tasks": [job.task],
        "training": {"steps": steps},
        "settings": {"sanitise": job.sanitise},
    }
    return Trained(network, examples.calibration(rooms), metadata, {"output": output})


def fine_tune(model: Model, taught: Sequence[Recording]) -> Trained:
    """All layers by Adam (pretrain), the dense ones by Adam (transfer), or all by SGD (maml)."""
    about = model.metadata
    job = Job(about["method"], about["tasks"][0], taught, init=model).with_settings_of(model)
    rooms = _examples(job, TUNING_STEPS)
    network, output = _start(job, rooms)
    if job.method == "maml":
        maml.adapt(maml.Learner(network, output), rooms, TUNING_STEPS)
    else:
        network.convolutions.requires_grad_(job.method == "pretrain")
        supervise(network, output[None], rooms, job, TUNING_STEPS, RATE)
    return Trained(network, examples.calibration(rooms), about, dict(model.arrays))


def _examples(job: Job, steps: int) -> list[Examples]:
    """One set for each receiver of each room."""
    found = []
    for room in examples.rooms(job, steps):
        lessons = examples.lessons(room, PacketFrontEnd(job.sanitise))
        for name in always_heard(lessons):
            inputs = [
                (truth(lesson.label, job.task), second[name]["packets"])
                for lesson in lessons
                for second in lesson.seconds
                if name in second
            ]
            found.append(Examples(inputs, regression=job.task == "position"))
    return found


def _start(job: Job, rooms: Sequence[Examples]) -> tuple[Cnn, Tensor]:
    """The network, and an output layer that is wide enough for every room."""
    network, output = Cnn(job.task), torch.zeros(UNITS + 1, 0)
    if job.init:
        restore(network, job.init)
        output = torch.tensor(job.init.arrays["output"])
    missing = max(room.outputs for room in rooms) - output.shape[1]
    return network, nn.functional.pad(output, (0, max(missing, 0)))
