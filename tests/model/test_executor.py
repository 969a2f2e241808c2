import numpy as np
import pytest
import torch
from torch import nn

from csi_agent.model import Model
from csi_agent.model.executor import OPERATIONS, Executor
from csi_agent.model.graph import OPERATORS, read_graph
from csi_agent.model.runtime import TFLite, open_runtime
from csi_training.export import export


class Convolutional(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolve = nn.Sequential(
            nn.Conv2d(3, 8, 5, padding=2),
            nn.ReLU(),
            nn.MaxPool2d((2, 1)),
            nn.Conv2d(8, 6, 3, padding=1),
            nn.MaxPool2d(2),
        )
        self.flatten = nn.Flatten()

    def forward(self, x):
        return self.flatten(self.convolve(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.left, self.right = nn.Linear(4, 8), nn.Linear(5, 8)

    def forward(self, x):
        gates = self.left(x[:, :4]) + self.right(x[:, 4:9])
        return torch.cat([torch.sigmoid(gates[:, :4]) * torch.tanh(gates[:, 4:]), x[:, 2:5]], 1)


NETWORKS = {
    "dense": (lambda: nn.Sequential(nn.Linear(200, 64), nn.ReLU(), nn.Linear(64, 16)), (200,)),
    "convolutional": (Convolutional, (11, 5, 3)),
    "gated": (Gated, (9,)),
    "empty": (nn.Identity, (1,)),
}


def exported(name):
    torch.manual_seed(0)
    make, shape = NETWORKS[name]
    metadata = {"method": "meta", "front_end": "window", "tasks": ["count"]}
    return export(make(), torch.randn(300, *shape), metadata).content


@pytest.mark.parametrize("batch", [1, 50])
@pytest.mark.parametrize("name", [*NETWORKS, "shipped"])
def test_agrees_with_litert(name, batch):
    content = Model.load().content if name == "shipped" else exported(name)
    graph, litert = read_graph(content), open_runtime(content)
    assert isinstance(litert, TFLite)
    shape = (batch, *graph.tensors[graph.input].shape[1:])
    x = np.random.default_rng(0).normal(0, 50, shape).clip(-128, 127).astype(np.int8)
    ours, theirs = Executor(graph).run(x), litert(x)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    error = abs(ours.astype(int) - theirs)
    assert error.max() <= 2
    assert error.mean() < 0.1


def test_every_operator_of_the_format_is_implemented_and_compared():
    compared = {op.name for name in NETWORKS for op in read_graph(exported(name)).operators}
    assert compared == set(OPERATIONS) == {name for name, _ in OPERATORS.values()}
