"""What the network adds: the same heads over no encoder, a random one and the trained one.

Each gets a prior trained on the same simulated rooms. The trained one is also run in floats.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from recordings import score

from csi_agent.estimator.encoder import INPUTS, SKIPPED
from csi_agent.native import lib
from csi_training import meta
from csi_training.job import Job


def no_encoder(_):
    """Presence from the change between seconds; the crowd from the change at 160 to 640 ms."""
    layer, slow = torch.nn.Linear(INPUTS, 2), lib.MOTION_SLOW_CHANGE - SKIPPED
    weight = torch.zeros(2, INPUTS)
    weight[0, slow : slow + 2], weight[1, slow - 3 : slow] = 4, 1
    layer.weight.data, layer.bias.data = weight, torch.tensor([4.0, -1.5])
    return torch.nn.Sequential(layer).requires_grad_(False)


def untrained(rooms):
    """Random weights. Only the embedding's mean is set, which the prior expects to be near 0."""
    network = meta.encoder().requires_grad_(False)
    seen = meta.episodes.draw(np.random.default_rng(0), rooms[:100]).inputs[:, 1:]
    network[-1].bias[1:] -= network(torch.tensor(seen))[..., 1:].mean()
    return network


ENCODERS = {
    "no encoder": no_encoder,
    "untrained encoder": untrained,
    "meta-trained encoder": lambda _: meta.encoder(),
}

if __name__ == "__main__":
    job = Job("meta")
    rooms = meta.simulated_rooms(job.seed, meta.STEPS)
    with tempfile.TemporaryDirectory() as folder:
        model, weights = Path(folder, "model.tflite"), Path(folder, "floats.npz")
        for name, encoder in ENCODERS.items():
            torch.manual_seed(job.seed)
            trained = meta.train_on(encoder(rooms), [rooms], meta.STEPS, job)
            model.write_bytes(trained.int8().content)
            score(name, "--model", model)
        np.savez(weights, *(values.numpy() for values in trained.network.state_dict().values()))
        in_floats = [sys.executable, Path(__file__).with_name("float_agent.py"), weights]
        score("the same in floats", "--model", model, "full", agent=in_floats)
