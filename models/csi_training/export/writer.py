"""Builds a `.tflite` from tensors and operators, with LiteRT's schema classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

# The version of each operator that first took int8, and the table that holds its options.
KINDS = {
    "ADD": (2, "AddOptions"),
    "CONCATENATION": (2, "ConcatenationOptions"),
    "CONV_2D": (3, "Conv2DOptions"),
    "FULLY_CONNECTED": (4, "FullyConnectedOptions"),
    "LOGISTIC": (2, None),
    "MAX_POOL_2D": (2, "Pool2DOptions"),
    "MUL": (2, "MulOptions"),
    "RESHAPE": (1, None),
    "SLICE": (2, "SliceOptions"),
    "TANH": (2, None),
}
TYPES = {"int8": schema.TensorType.INT8, "int32": schema.TensorType.INT32}


@dataclass(frozen=True)
class Grid:
    """The 256 values that an int8 activation can stand for."""

    scale: float
    zero_point: int

    @classmethod
    def covering(cls, low: float, high: float) -> "Grid":
        low, high = min(low, 0.0), max(high, 0.0)
        scale = max(high - low, 1e-3) / 255
        return cls(scale, round(-128 - low / scale))


class _AlignedBuffer(schema.BufferT):
    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.Prep(16, len(self.data))  # Runtimes read constants in place, with vector loads.
        return super().Pack(builder)


class Writer:
    """Tensors are known by their index. The first is the input, and `output` names the last."""

    def __init__(self) -> None:
        self.output = 0
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._kinds: list[str] = []
        self._buffers = {b"": 0}
        self._constants: dict[tuple, int] = {}  # so that an unrolled loop stores its weights once

    def activation(self, shape: Sequence[int], grid: Grid) -> int:
        """`shape` leaves out the batch."""
        return self._tensor(
            shape=[1, *shape],
            shapeSignature=[-1, *shape],  # Without it, tflite-runtime 2.14 overruns a SLICE.
            type=TYPES["int8"],
            quantization=_quantisation([grid.scale], grid.zero_point),
        )

    def constant(self, data: np.ndarray, scales: np.ndarray | None = None) -> int:
        """`scales` has one entry for each row of `data`."""
        content = data.tobytes()
        key = content, data.shape, None if scales is None else scales.tobytes()
        if key not in self._constants:
            self._constants[key] = self._tensor(
                shape=list(data.shape),
                type=TYPES[data.dtype.name],
                buffer=self._buffers.setdefault(content, len(self._buffers)),
                quantization=None if scales is None else _quantisation(scales, 0),
            )
        return self._constants[key]

    def operator(self, kind: str, inputs: Sequence[int], output: int, **options: int) -> None:
        if kind not in self._kinds:
            self._kinds.append(kind)
        operator = schema.OperatorT(self._kinds.index(kind), list(inputs), [output])
        if table := KINDS[kind][1]:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = getattr(schema, table + "T")(**options)
        self._operators.append(operator)

    def finish(self, entries: Mapping[str, bytes]) -> bytes:
        """The whole file, with these named metadata entries."""
        buffers = [*self._buffers, *entries.values()]
        model = schema.ModelT(
            version=3,
            description="csi-agent",
            operatorCodes=[_operator_code(kind) for kind in self._kinds],
            subgraphs=[schema.SubGraphT(self._tensors, [0], [self.output], self._operators)],
            buffers=[_AlignedBuffer(np.frombuffer(data, np.uint8)) for data in buffers],
            metadata=[
                schema.MetadataT(name, index)
                for index, name in enumerate(entries, start=len(self._buffers))
            ],
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _tensor(self, **fields: Any) -> int:
        self._tensors.append(schema.TensorT(name=str(len(self._tensors)), **fields))
        return len(self._tensors) - 1


def _quantisation(scales: Any, zero_point: int) -> Any:
    return schema.QuantizationParametersT(
        scale=np.asarray(scales, np.float32), zeroPoint=np.full(len(scales), zero_point, np.int64)
    )


def _operator_code(kind: str) -> Any:
    code = getattr(schema.BuiltinOperator, kind)
    return schema.OperatorCodeT(
        deprecatedBuiltinCode=code, builtinCode=code, version=KINDS[kind][0]
    )
