"""What the network adds: the same heads and tracker over a linear rule, which sees one second.

Its presence is a logistic regression on simulated rooms. Its embedding is the mean change at 160
to 640 ms, with a prior fitted on the same rooms.
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
from recordings import score, score_rooms, show_rooms

from csi_agent.estimator.network import SECOND_WIDTH, STATISTICS
from csi_agent.native import lib
from csi_training import loop, meta
from csi_training.export import export
from csi_training.meta.embedding import Curve


def linear_rule(days):
    def draw(rng, among=days, count=32):
        return meta.episodes.draw(rng, [among[i] for i in rng.integers(len(among), size=count)])

    def missed(rng):
        episodes = draw(rng)
        present = torch.tensor(episodes.people.any(-1)).float()
        logits = 8 * presence(torch.tensor(episodes.seconds))[..., 0]
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, present, 2 - present)

    torch.manual_seed(0)
    presence, change, both = (torch.nn.Linear(SECOND_WIDTH, n) for n in (1, 1, 2))
    loop.optimise(presence, missed, steps=1500, rate=1e-2)
    change.requires_grad_(False)
    longest = lib.MOTION_SLOW_CHANGE - STATISTICS.start
    change.weight[:], change.bias[:] = 0, -1.5
    change.weight[0, longest - 3 : longest] = 1
    crowds = [day for day in days if day.links > 1 and day.most > 4 and day.strong]
    typical = draw(np.random.default_rng(0), crowds, 300)
    curve = Curve(torch.nn.Sequential(change), "walking")
    noise = curve.noise(typical)
    change.weight /= noise
    change.bias /= noise
    loop.optimise(curve, lambda rng: curve.loss(draw(rng, crowds)), steps=800, rate=2e-2)
    both.weight.data = torch.cat([8 * presence.weight, change.weight]).detach()
    both.bias.data = torch.cat([8 * presence.bias, change.bias]).detach()
    seconds = draw(np.random.default_rng(0), count=300).seconds.reshape(-1, SECOND_WIDTH)
    about = {"method": "meta", "front_end": "window", "tasks": ["count"]}
    return export(both, seconds.clip(-2.2, 2.2), about, vars(curve.prior()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "linear.tflite")
        model.write_bytes(linear_rule(meta.simulated_days(0, 600)).content)
        show_rooms("one antenna", score_rooms("--model", model))
        score("several antennas", "--model", model)
