"""From a torch module to one full-int8 `.tflite` that both TFLite runtimes load."""

import copy
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from csi_agent.model import Model, file
from csi_training.export.convert import Converter


def export(
    network: torch.nn.Module,
    calibration: torch.Tensor | np.ndarray,
    metadata: Mapping[str, Any],
    arrays: Mapping[str, Any] | None = None,
) -> Model:
    """Quantise `network`.

    `calibration` is one large batch of typical input: each tensor's range is what it sees there.
    `metadata` has method, front_end and tasks, and may have training and settings.
    """
    converter = Converter(copy.deepcopy(network).cpu().float().eval())
    writer = converter.convert(torch.as_tensor(calibration).cpu().float())
    stored = {
        name: np.asarray(array.detach().cpu() if torch.is_tensor(array) else array, "<f4")
        for name, array in (arrays or {}).items()
    }
    shapes = {name: array.shape for name, array in stored.items()}
    described = {"format": file.FORMAT, "training": {}, "settings": {}, **metadata}
    entries = {
        file.METADATA: json.dumps(described | {"arrays": shapes}).encode(),
        file.CHECKSUM: bytes(32),
        **{file.ARRAY + name: array.tobytes() for name, array in stored.items()},
    }
    return Model(file.seal(writer.finish(entries)))
