from itertools import pairwise

import numpy as np
import pytest
import torch
from torch import nn

from csi_agent.errors import UserError
from csi_agent.model.executor import Executor
from csi_agent.model.graph import read_graph
from csi_agent.model.runtime import open_runtime
from csi_training.export import export
from csi_training.export.restore import restore
from csi_training.papers import cnn, dense

ABOUT = {"method": "meta", "front_end": "window", "tasks": ["count"]}
NETWORKS = {
    "dense": (lambda: nn.Sequential(nn.Linear(20, 30), nn.ReLU(), nn.Linear(30, 5)), (20,)),
    "cnn": (lambda: cnn.Cnn("zone"), (52, 9, 3)),
    "ffnn": (lambda: dense.Ensemble(dense.FeedForward, 2), (3000,)),
    "lstm": (dense.Lstm, (240,)),
}


def exported(name):
    torch.manual_seed(0)
    make, shape = NETWORKS[name]
    network, x = make(), torch.randn(40, *shape)
    return export(network, x, ABOUT), x.numpy(), network(x).detach().numpy()


@pytest.mark.parametrize("name", NETWORKS)
def test_int8_follows_the_floats_on_either_runtime(name):
    model, x, y = exported(name)
    assert np.std(model.run(x) - y) < 0.08 * y.std()
    steps = np.random.default_rng(0).integers(-60, 60, x[:4].shape, np.int8)
    by_numpy = Executor(read_graph(model.content)).run(steps)
    assert np.abs(by_numpy.astype(int) - open_runtime(model.content)(steps)).mean() < 1.5


def test_a_small_channel_keeps_its_precision_beside_a_large_one():
    layer = nn.Linear(8, 2)
    layer.weight.data *= torch.tensor([[1], [1e-3]])
    graph = read_graph(export(layer, torch.randn(9, 8), ABOUT).content)
    weights = graph.tensors[graph.operators[0].inputs[1]]
    assert np.abs(weights.data).max(1).tolist() == [127, 127]


@pytest.mark.parametrize("name", NETWORKS)
def test_a_new_network_takes_the_weights_in_the_file(name):
    model, x, y = exported(name)
    restore(network := NETWORKS[name][0](), model)
    assert np.std(network(torch.from_numpy(x)).detach().numpy() - y) < 0.05 * y.std()


@pytest.mark.parametrize("widths", [(20, 5), (21, 30, 5), (20, 30, 6)])
def test_the_weights_of_another_network_are_refused(widths):
    other = nn.Sequential(*(nn.Linear(*pair) for pair in pairwise(widths)))
    with pytest.raises(UserError, match="another network"):
        restore(other, exported("dense")[0])


def test_the_file_keeps_its_metadata_and_arrays():
    arrays = {"prior": torch.eye(2, requires_grad=True), "noise": 3}
    model = export(nn.Identity(), torch.zeros(1, 1), ABOUT | {"settings": {"a": "é"}}, arrays)
    assert model.metadata == ABOUT | {"format": 1, "training": {}, "settings": {"a": "é"}}
    assert {k: v.tolist() for k, v in model.arrays.items()} == {
        "prior": [[1, 0], [0, 1]],
        "noise": 3,
    }


def test_a_diverged_network_is_not_exported():
    layer = nn.Linear(2, 2)
    layer.weight.data[0, 0] = np.nan
    with pytest.raises(UserError, match="diverged"):
        export(layer, torch.ones(1, 2), ABOUT)
