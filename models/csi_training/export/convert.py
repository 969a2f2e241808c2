"""Maps each step of a traced torch module to an int8 TFLite operator.

It knows Linear, Conv2d (stride 1, padded to keep its size), a ReLU straight after either,
MaxPool2d, Flatten, +, *, sigmoid, tanh, cat and x[:, a:b]. Images come and go as [batch, height,
width, channel], as TFLite wants them: a module permutes to torch's order and back, and those two
permutes are dropped.
"""

import operator
from typing import Any

import numpy as np
import torch
from torch import fx, nn

from csi_agent.errors import UserError
from csi_training.export.writer import Grid, Writer

SAME, VALID = 0, 1
# TFLite fixes the output grids of these two.
ACTIVATIONS: dict[Any, tuple[str, Grid]] = {
    torch.sigmoid: ("LOGISTIC", Grid(1 / 256, -128)),
    torch.tanh: ("TANH", Grid(1 / 128, 0)),
}
ARITHMETIC = {operator.add: "ADD", operator.mul: "MUL"}


class Converter(fx.Interpreter):
    def __init__(self, network: nn.Module) -> None:
        super().__init__(fx.symbolic_trace(nn.Sequential(network)))
        self.extra_traceback = False
        self._writer = Writer()
        self._seen: dict[fx.Node, tuple[tuple[int, ...], Grid]] = {}  # shape and range in floats
        self._made: dict[fx.Node, tuple[int, Grid]] = {}  # tensor and its grid in the file

    def convert(self, calibration: torch.Tensor) -> Writer:
        with torch.no_grad():
            self.run(calibration)
        for node in self.graph.nodes:
            self._convert(node)
        return self._writer

    def run_node(self, node: fx.Node) -> Any:
        value = super().run_node(node)
        low, high = value.min().item(), value.max().item()
        if not np.isfinite([low, high]).all():
            raise UserError(
                "training diverged: the network's output is not finite. Try another seed."
            )
        self._seen[node] = tuple(value.shape[1:]), Grid.covering(low, high)
        return value

    def _convert(self, node: fx.Node) -> None:
        step = self._step(node)
        sources = [self._made[source] for source in _sources(node)]
        inputs = [tensor for tensor, _ in sources]
        shape = self._seen[node][0]
        if node.op == "placeholder":
            grid = self._seen[node][1]
            self._made[node] = self._writer.activation(shape, grid), grid
        elif node.op == "output":
            self._writer.output = inputs[0]
        elif isinstance(step, nn.Identity | nn.Dropout) or step == "permute" or self._fused(node):
            self._made[node] = sources[0]
        elif isinstance(step, nn.Linear | nn.Conv2d):
            self._weighted(node, step, *sources[0])
        elif isinstance(step, nn.MaxPool2d):
            height, width = np.broadcast_to(step.kernel_size, 2).tolist()
            sizes = {"filterHeight": height, "filterWidth": width}
            strides = {"strideH": height, "strideW": width}
            self._emit(
                node, "MAX_POOL_2D", inputs, sources[0][1], padding=VALID, **sizes, **strides
            )
        elif isinstance(step, nn.Flatten):
            self._emit(node, "RESHAPE", [*inputs, self._integers(-1, *shape)], sources[0][1])
        elif step is operator.getitem:
            start = node.args[1][1].start or 0  # type: ignore
            bounds = [self._integers(0, start), self._integers(-1, *shape)]
            self._emit(node, "SLICE", inputs + bounds, sources[0][1])
        elif step is torch.cat:
            self._emit(node, "CONCATENATION", inputs, self._grid(node), axis=1)
        elif step in ACTIVATIONS:
            self._emit(node, ACTIVATIONS[step][0], inputs, ACTIVATIONS[step][1])
        elif step in ARITHMETIC:
            self._emit(node, ARITHMETIC[step], inputs, self._grid(node))
        else:
            raise NotImplementedError(f"no int8 operator for {step}")

    def _weighted(self, node: fx.Node, layer: nn.Linear | nn.Conv2d, x: int, grid: Grid) -> None:
        weight = layer.weight.detach().movedim(1, -1).numpy()
        bias = np.zeros(len(weight)) if layer.bias is None else layer.bias.detach().numpy()
        peaks = np.abs(weight).reshape(len(weight), -1).max(axis=1)
        # The floor keeps the bias of a nearly dead channel within int32.
        scales = np.maximum(peaks / 127, np.abs(bias) / grid.scale / 2**30 + 1e-9).astype("f4")
        steps = np.rint(weight.T / scales).T.astype(np.int8)
        bias_scales = scales * np.float32(grid.scale)
        inputs = [
            x,
            self._writer.constant(steps, scales),
            self._writer.constant(np.rint(bias / bias_scales).astype(np.int32), bias_scales),
        ]
        after = next(iter(node.users))
        relu = self._fused(after)
        options = {"fusedActivationFunction": int(relu)}
        kind = "FULLY_CONNECTED"
        if isinstance(layer, nn.Conv2d):
            kind, options = "CONV_2D", options | {"padding": SAME, "strideH": 1, "strideW": 1}
        self._emit(node, kind, inputs, self._grid(after if relu else node), **options)

    def _emit(
        self, node: fx.Node, kind: str, inputs: list[int], grid: Grid, **options: int
    ) -> None:
        shape = self._seen[node][0]
        if len(shape) == 3:
            shape = (*shape[1:], shape[0])
        output = self._writer.activation(shape, grid)
        self._writer.operator(kind, inputs, output, **options)
        self._made[node] = output, grid

    def _grid(self, node: fx.Node) -> Grid:
        """A concatenation's parts must share its grid, which a sigmoid or tanh fixes."""
        whole = next((user for user in node.users if user.target is torch.cat), node)
        parts = _sources(whole) if whole.target is torch.cat else []
        fixed = (ACTIVATIONS[part.target][1] for part in parts if part.target in ACTIVATIONS)
        return next(fixed, self._seen[whole][1])

    def _fused(self, node: fx.Node) -> bool:
        """Whether this is a ReLU that the layer before it applies."""
        if not isinstance(self._step(node), nn.ReLU):
            return False
        (source,) = _sources(node)
        return isinstance(self._step(source), nn.Linear | nn.Conv2d) and len(source.users) == 1

    def _step(self, node: fx.Node) -> Any:
        return self.fetch_attr(str(node.target)) if node.op == "call_module" else node.target

    def _integers(self, *values: int) -> int:
        return self._writer.constant(np.array(values, np.int32))


def _sources(node: fx.Node) -> list[fx.Node]:
    found: list[fx.Node] = []
    fx.map_arg(node.args, lambda source: found.append(source))
    return found
