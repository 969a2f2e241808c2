import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from csi_agent.input.simulator import Simulation
from csi_training import scenes, trainers
from csi_training.export.restore import restore
from csi_training.job import Job
from csi_training.papers import cnn, maml
from csi_training.papers.examples import losses


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("bound", [100, 0.1], ids=["plain step", "bounded step"])
def test_the_maml_gradient_matches_finite_differences(monkeypatch, regression, bound):
    monkeypatch.setattr(maml, "MAX_GRADIENT_NORM", bound)
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(1, 2, 2), nn.Tanh(), nn.Flatten(), nn.Linear(8, 3), nn.Tanh())
    learner = maml.Learner(network, torch.randn(4, 4)).double()
    taught, asked = (
        (
            torch.randn(6, 1, 3, 3).double(),
            torch.randn(6, 4).double() if regression else torch.arange(6) % 4,
        )
        for _ in range(2)
    )
    start = parameters_to_vector(learner.parameters()).detach()

    def loss(at):
        vector_to_parameters(at, learner.parameters())
        return maml.validation_loss(learner, taught, asked, 4)

    def slope(of):
        return parameters_to_vector(torch.autograd.grad(of, list(learner.parameters()))).numpy()

    nudges = 1e-6 * torch.eye(len(start)).double()
    expected = [
        (loss(start + nudge).item() - loss(start - nudge).item()) / 2e-6 for nudge in nudges
    ]
    np.testing.assert_allclose(slope(loss(start)), expected, atol=1e-7)
    stepped = maml.inner_step(learner, taught, 4, second_order=False)
    first_order = slope(torch.func.functional_call(learner, stepped, (asked, 4)))
    assert np.abs(first_order - expected).max() > 1e-4


def test_the_position_loss_ignores_the_order_of_people():
    said = torch.tensor([[1.0, 2, 5, 6], [5, 6, 1, 2], [1, 6, 5, 2]])
    assert losses(said, torch.tensor([[1.0, 2, 5, 6]] * 3)).tolist() == [0, 0, 8]


@pytest.mark.parametrize(
    ("method", "changed"),
    [("pretrain", [True] * 7), ("maml", [True] * 7), ("transfer", [False] * 5 + [True] * 2)],
)
def test_fine_tuning_changes_the_layers_that_the_paper_says(monkeypatch, method, changed):
    monkeypatch.setattr(cnn, "TUNING_STEPS", 3)
    room = scenes.visit(Simulation(1), scenes.walking(1), 2)
    model = trainers.train(Job(method, recordings=room, steps=1)).int8()
    restore(before := cnn.Cnn("count"), model)
    after = cnn.fine_tune(model, room).network
    pairs = zip(before.weighted(), after.weighted(), strict=True)
    assert [not torch.equal(a.weight, b.weight) for a, b in pairs] == changed
