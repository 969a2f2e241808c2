"""The other way: a model file's int8 weights back into a torch module."""

import numpy as np
import torch
from torch import fx, nn

from csi_agent.errors import UserError
from csi_agent.model import Model
from csi_agent.model.graph import Tensor, read_graph


def restore(network: nn.Module, model: Model) -> None:
    """Give `network` the file's weights. Hidden layers take the widths that the file has."""
    traced, graph = fx.symbolic_trace(nn.Sequential(network)), read_graph(model.content)
    called = (traced.get_submodule(n.target) for n in traced.graph.nodes if n.op == "call_module")
    layers = [layer for layer in called if isinstance(layer, nn.Linear | nn.Conv2d)]
    stored = [op.inputs[1:] for op in graph.operators if op.name in ("CONV_2D", "FULLY_CONNECTED")]
    if len(layers) != len(stored) or not _has_the_same_ends(network, model):
        raise UserError(
            f"{model.name} holds another network than this csi-agent trains for the task: it is "
            f"for {', '.join(model.metadata['tasks'])}, or from another version. Choose its "
            "task, or train a new model."
        )
    for layer, (weight, bias) in zip(layers, stored, strict=True):
        layer.weight.data = _floats(graph.tensors[weight]).movedim(-1, 1).contiguous()
        if layer.bias is not None:
            layer.bias.data = _floats(graph.tensors[bias])


def _has_the_same_ends(network: nn.Module, model: Model) -> bool:
    first, last = model.row_shapes
    try:
        return network(torch.zeros(1, *first)).shape[1:] == last
    except RuntimeError:  # The input has another shape.
        return False


def _floats(tensor: Tensor) -> torch.Tensor:
    return torch.tensor((np.asarray(tensor.data).T * tensor.scale).T, dtype=torch.float32)
