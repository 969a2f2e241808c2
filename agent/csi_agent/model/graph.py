"""The network inside a `.tflite`, as plain data."""

from dataclasses import dataclass

import numpy as np

from csi_agent.model.flatbuffer import Table

# All that the exporter writes: schema code -> name, and (slot, type) of each option that it sets.
# Padding is 0 for SAME and 1 for VALID; activation is 0 for none and 1 for ReLU.
_STRIDED = {"padding": (0, "b"), "stride_w": (1, "i"), "stride_h": (2, "i")}
OPERATORS: dict[int, tuple[str, dict[str, tuple[int, str]]]] = {
    0: ("ADD", {"activation": (0, "b")}),
    2: ("CONCATENATION", {"axis": (0, "i")}),
    3: ("CONV_2D", {**_STRIDED, "activation": (3, "b")}),
    9: ("FULLY_CONNECTED", {"activation": (0, "b")}),
    14: ("LOGISTIC", {}),
    17: ("MAX_POOL_2D", {**_STRIDED, "filter_w": (3, "i"), "filter_h": (4, "i")}),
    18: ("MUL", {"activation": (0, "b")}),
    22: ("RESHAPE", {}),
    28: ("TANH", {}),
    65: ("SLICE", {}),
}
DTYPES = {2: "<i4", 9: "i1"}


@dataclass(frozen=True, eq=False)
class Tensor:
    """An integer q stands for (q - zero_point) * scale."""

    shape: tuple[int, ...]  # activations have a first axis of 1, which stands for any batch
    scale: np.ndarray  # float32: one per output channel for weights and biases, else one or none
    zero_point: int
    data: np.ndarray | None  # int8 or int32 for constants, None for activations


@dataclass(frozen=True)
class Operator:
    name: str
    inputs: tuple[int, ...]  # indices of tensors
    output: int
    options: dict[str, int]


@dataclass(frozen=True)
class Graph:
    tensors: list[Tensor]
    operators: list[Operator]  # in the order in which they run
    input: int
    output: int


def read_graph(content: bytes) -> Graph:
    root = Table(content)
    buffers = root.tables(4)
    codes = [code.number(0, "b") for code in root.tables(1)]
    (graph,) = root.tables(2)
    return Graph(
        tensors=[_tensor(tensor, buffers) for tensor in graph.tables(0)],
        operators=[_operator(operator, codes) for operator in graph.tables(3)],
        input=graph.array(1, "<i4").item(),
        output=graph.array(2, "<i4").item(),
    )


def read_ends(content: bytes) -> tuple[Tensor, Tensor]:
    """The input and the output alone: all that is needed when a TFLite runtime does the rest."""
    root = Table(content)
    (graph,) = root.tables(2)
    tensors, buffers = graph.tables(0), root.tables(4)
    first, last = (tensors[graph.array(slot, "<i4").item()] for slot in (1, 2))
    return _tensor(first, buffers), _tensor(last, buffers)


def _tensor(table: Table, buffers: list[Table]) -> Tensor:
    shape = tuple(table.array(0, "<i4").tolist())
    raw = buffers[table.number(2, "I")].array(0, "u1")
    data = raw.view(DTYPES[table.number(1, "b")]).reshape(shape) if len(raw) else None
    if quantisation := table.table(4):
        zero_point = int(quantisation.array(3, "<i8")[0])
        return Tensor(shape, quantisation.array(2, "<f4"), zero_point, data)
    return Tensor(shape, np.empty(0, np.float32), 0, data)


def _operator(table: Table, codes: list[int]) -> Operator:
    name, fields = OPERATORS[codes[table.number(0, "I")]]
    stored = table.table(4)
    options = {key: stored.number(*field) if stored else 0 for key, field in fields.items()}
    inputs = tuple(table.array(1, "<i4").tolist())
    return Operator(name, inputs, table.array(2, "<i4").item(), options)
