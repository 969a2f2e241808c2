"""Runs our int8 networks in plain NumPy, for machines that have no TFLite runtime.

Each operator works on real values and its result is rounded back to its int8 grid. TFLite does
the same in fixed point, so the two can differ by a rounding step.
"""

from collections.abc import Callable

import numpy as np

from csi_agent.model.graph import Graph, Tensor


def _fully_connected(x: np.ndarray, weights: np.ndarray, bias: np.ndarray, **_: int) -> np.ndarray:
    return x @ weights.T + bias


def _convolve(x: np.ndarray, weights: np.ndarray, bias: np.ndarray, **_: int) -> np.ndarray:
    """Stride 1 and SAME padding, one product for each place in the kernel."""
    kernel, (height, width) = weights.shape[1:3], x.shape[1:3]
    padded = np.pad(x, [(0, 0), *(((size - 1) // 2, size // 2) for size in kernel), (0, 0)])
    y = np.tile(bias, (*x.shape[:3], 1))
    for row, column in np.ndindex(kernel):
        shifted = padded[:, row : row + height, column : column + width]
        y += np.tensordot(shifted, weights[:, row, column], (3, 1))
    return y


def _max_pool(x: np.ndarray, filter_h: int, filter_w: int, **_: int) -> np.ndarray:
    """Windows that do not overlap; what is left over at the edges is dropped."""
    rows, columns = x.shape[1] // filter_h, x.shape[2] // filter_w
    whole = x[:, : rows * filter_h, : columns * filter_w]
    return whole.reshape(len(x), rows, filter_h, columns, filter_w, -1).max(axis=(2, 4))


def _slice(x: np.ndarray, begin: np.ndarray, size: np.ndarray) -> np.ndarray:
    spans = zip(begin, size, strict=True)
    return x[tuple(slice(at, None if length < 0 else at + length) for at, length in spans)]


OPERATIONS: dict[str, Callable[..., np.ndarray]] = {
    "ADD": lambda a, b, **_: a + b,
    "CONCATENATION": lambda *parts, axis: np.concatenate(parts, axis),
    "CONV_2D": _convolve,
    "FULLY_CONNECTED": _fully_connected,
    "LOGISTIC": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),  # This form cannot overflow.
    "MAX_POOL_2D": _max_pool,
    "MUL": lambda a, b, **_: a * b,
    "RESHAPE": lambda x, shape: x.reshape(shape),
    "SLICE": _slice,
    "TANH": np.tanh,
}


class Executor:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._constants = {
            index: _real(tensor.data, tensor)
            for index, tensor in enumerate(graph.tensors)
            if tensor.data is not None
        }

    def run(self, x: np.ndarray) -> np.ndarray:
        """int8 [batch, ...] to int8 [batch, ...]."""
        graph = self._graph
        steps = {graph.input: x}
        for operator in graph.operators:
            inputs = [
                _real(steps[at], graph.tensors[at]) if at in steps else self._constants[at]
                for at in operator.inputs
            ]
            y = OPERATIONS[operator.name](*inputs, **operator.options)
            if operator.options.get("activation"):
                y = np.maximum(y, 0)
            steps[operator.output] = _rounded(y, graph.tensors[operator.output])
        return steps[graph.output]


def _real(steps: np.ndarray, tensor: Tensor) -> np.ndarray:
    if not len(tensor.scale):  # a shape or an index
        return steps
    scale = tensor.scale.reshape(-1, *[1] * (steps.ndim - 1))
    return np.subtract(steps, tensor.zero_point, dtype=np.float32) * scale


def _rounded(values: np.ndarray, tensor: Tensor) -> np.ndarray:
    return (np.rint(values / tensor.scale) + tensor.zero_point).clip(-128, 127).astype(np.int8)
