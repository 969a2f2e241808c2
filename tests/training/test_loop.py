import pytest
import torch
from torch import nn

from csi_agent.errors import UserError
from csi_training import loop


def train(checkpoint=None, stop_at=None, seed=0):
    torch.manual_seed(0)
    network, calls = nn.Sequential(nn.Linear(3, 8), nn.Dropout(0.2), nn.Linear(8, 1)), []

    def loss(rng):
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        x = torch.tensor(rng.normal(size=(16, 3)), dtype=torch.float32)
        calls.append((network(x) - x[:, :1]).square().mean())
        return calls[-1]

    loop.optimise(network, loss, steps=60, rate=0.05, seed=seed, checkpoint=checkpoint)
    return nn.utils.parameters_to_vector(network.parameters()), calls


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)
    checkpoint = loop.Checkpoint(tmp_path / "m.checkpoint", "one job")
    with pytest.raises(KeyboardInterrupt):
        train(checkpoint, stop_at=50)
    return checkpoint


def test_it_learns_and_the_seed_decides_how():
    weights, losses = train()
    assert losses[-1] < losses[0] / 4
    assert torch.equal(weights, train()[0])
    assert not torch.equal(weights, train(seed=1)[0])


def test_a_resumed_run_ends_where_an_unbroken_one_does(interrupted):
    weights, losses = train(interrupted)
    assert len(losses) == 10
    assert torch.equal(weights, train()[0])


def test_a_checkpoint_of_another_run_or_a_damaged_one_is_refused_and_kept(interrupted):
    content = interrupted.path.read_bytes()
    with pytest.raises(UserError, match=r"another run \(one job\)"):
        train(loop.Checkpoint(interrupted.path, "another job"))
    for damaged in (b"", b"text", content[:-200]):
        interrupted.path.write_bytes(damaged)
        with pytest.raises(UserError, match="not a usable checkpoint"):
            train(interrupted)
        assert interrupted.path.read_bytes() == damaged
