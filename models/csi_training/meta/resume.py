"""`train --init`: the parts of our model that training works on, back from a model file."""

from typing import Any

import torch

from csi_agent.estimating.meta.prior import read_priors
from csi_agent.model import Model
from csi_training.export.restore import restore
from csi_training.meta.embedding import Curve
from csi_training.meta.presence import Filter
from csi_training.meta.towers import OUTPUT_SCALE, Sensing, Towers, embedders


class ResumedFilter(Filter):
    """Its towers are the file's, each a whole ensemble. Its start stays fixed."""

    def __init__(self, model: Model) -> None:
        super().__init__(Sensing())
        self._start = torch.tensor(model.arrays["start"])
        names = dict(self.sensing.named_children())
        for name, tower in zip(names, _network(model).sensing, strict=True):
            self.sensing.add_module(name, tower)
        for parameter in self.sensing.parameters():  # Each tower keeps to its own inputs.
            parameter.register_hook((parameter != 0).mul)

    @property
    def start(self) -> torch.Tensor:
        return self._start


def fixed_embedders(model: Model) -> dict[str, Any]:
    """In training's scale. They stay fixed, since one embedder serves several curves."""
    network = _network(model).requires_grad_(False)
    towers = {name: getattr(network, name) for name in embedders()}
    for tower in towers.values():
        for parameter in tower[-1].parameters():
            parameter.mul_(OUTPUT_SCALE)
    return towers


def start_curve(curve: Curve, model: Model, name: str) -> None:
    prior = read_priors(model.arrays)[name]
    mean, precision, visit = (torch.tensor(x) for x in (prior.mean, prior.precision, prior.visit))
    curve.mean.data, curve.log_visit.data = mean.float(), visit.log().float()
    curve.root.data = torch.linalg.cholesky(precision.inverse()).float().contiguous()


def _network(model: Model) -> Towers:
    network = Towers([Sensing()], **embedders())
    restore(network, model)
    return network
