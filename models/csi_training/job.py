"""What `csi-agent train` asks of a method's trainer, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from csi_agent.features.sample import Sample
from csi_agent.label import Label
from csi_agent.model import Model
from csi_training.export import export
from csi_training.loop import Checkpoint


@dataclass(frozen=True)
class Recording:
    """One label, recorded once: its seconds in order, each by receiver (empty when silent)."""

    label: Label
    seconds: Sequence[dict[str, Sample]]
    room: str = ""
    take: str = ""


@dataclass(frozen=True)
class Job:
    method: str
    task: str = "count"  # or zone, or position
    recordings: Sequence[Recording] | None = None  # the user's own; None means the simulator
    steps: int | None = None  # None means the method's own budget
    seed: int = 0
    sanitise: bool = True  # the Meta paper's preprocessing, for its methods
    checkpoint: Checkpoint | None = None


@dataclass(frozen=True)
class Trained:
    """A network in floats, with all that its model file needs."""

    network: torch.nn.Module
    calibration: torch.Tensor | np.ndarray
    metadata: dict[str, Any]
    arrays: dict[str, Any] = field(default_factory=dict)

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
