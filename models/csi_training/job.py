"""What `csi-agent train` asks of a method's trainer, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from csi_agent.model import Model
from csi_agent.sensing.features.moments import DOMAINS, MOMENTS
from csi_training.export import export
from csi_training.loop import Checkpoint
from csi_training.recordings import Recording


@dataclass(frozen=True)
class Job:
    method: str
    task: str = "count"  # or presence, zone or position
    recordings: Sequence[Recording] | None = None  # the user's own; None means the simulator
    steps: int | None = None  # None means the method's own budget
    seed: int = 0
    sanitise: bool = True  # the Meta paper's preprocessing, for its methods
    domains: Sequence[str] = tuple(DOMAINS)  # for the Dense paper's methods
    moments: Sequence[str] = MOMENTS  # for its ensembles
    simulated: bool = True  # whether `meta` mixes simulated rooms in with the recordings
    init: Model | None = None  # whose weights to start from
    checkpoint: Checkpoint | None = None

    def with_settings_of(self, model: Model) -> "Job":
        settings = model.metadata["settings"]
        keys = settings.keys() & {"sanitise", "domains", "moments"}
        return replace(self, **{key: settings[key] for key in keys})


@dataclass(frozen=True)
class Trained:
    """A network in floats, with all that its model file needs."""

    network: torch.nn.Module
    calibration: torch.Tensor | np.ndarray
    metadata: dict[str, Any]
    arrays: dict[str, Any] = field(default_factory=dict)

    def stating(self, **metadata: Any) -> "Trained":
        return replace(self, metadata=self.metadata | metadata)

    def int8(self) -> Model:
        return export(self.network, self.calibration, self.metadata, self.arrays)


class FloatModel(Model):
    """A model that runs its network before quantisation, to show what int8 costs."""

    def __init__(self, model: Model, network: torch.nn.Module) -> None:
        super().__init__(model.content, model.name)
        self._network = network.cpu().eval()

    def run(self, x: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return self._network(torch.tensor(x, dtype=torch.float32)).numpy()
