"""A model is one `.tflite` file: an int8 network, its metadata and any extra arrays."""

import threading
from functools import cached_property
from pathlib import Path

import numpy as np

from csi_agent.errors import UserError
from csi_agent.model import file
from csi_agent.model.graph import Tensor, read_ends
from csi_agent.model.runtime import Runtime, open_runtime
from csi_agent.native import ffi, floats, lib

SHIPPED = Path(__file__).with_name("default.tflite")
MAX_BATCH = 256  # rows per call of the runtime, which bounds its memory


class Model:
    """`metadata` has format, method, front_end, tasks, training and settings."""

    def __init__(self, content: bytes, name: str = "the model") -> None:
        self.metadata, self.arrays, self.digest = file.unpack(content, name)
        self.content = content
        self.name = name
        self._lock = threading.Lock()  # A site may be fitted while another thread tracks.

    def __repr__(self) -> str:
        return f"<Model {self.digest[:12]}>"

    @classmethod
    def load(cls, path: Path | str | None = None) -> "Model":
        """Open a model file, or (None) the shipped one."""
        path = SHIPPED if path is None else Path(path)
        try:
            with path.open("rb") as stream:
                return cls(stream.read(file.MAX_BYTES + 1), str(path))
        except OSError as error:
            raise UserError(f"cannot read the model {path}: {error.strerror}.") from error

    @property
    def row_shapes(self) -> list[tuple[int, ...]]:
        """Of one row of input, and of output."""
        return [tuple(end.shape[1:]) for end in self._ends]

    def run(self, x: np.ndarray) -> np.ndarray:
        """The network's float32 output for `x` [batch, ...], clipped to the calibrated range."""
        if len(x) > MAX_BATCH:
            starts = range(0, len(x), MAX_BATCH)
            return np.concatenate([self.run(x[at : at + MAX_BATCH]) for at in starts])
        first, last = self._ends
        if not len(x):
            return np.empty((0, *last.shape[1:]), np.float32)
        x, steps = np.ascontiguousarray(x, np.float32), np.empty(x.shape, np.int8)
        grid = first.scale.item(), first.zero_point
        lib.quantise(floats(x), x.size, *grid, ffi.from_buffer("signed char[]", steps))
        with self._lock:
            return self._values.take(self._runtime(steps))

    @cached_property
    def _values(self) -> np.ndarray:
        """What each int8 of the output stands for. A negative index counts from the end."""
        last, steps = self._ends[1], np.arange(256).astype(np.int8)
        return np.subtract(steps, last.zero_point, dtype=np.float32) * last.scale

    @cached_property
    def _ends(self) -> tuple[Tensor, Tensor]:
        return read_ends(self.content)

    @cached_property
    def _runtime(self) -> Runtime:
        return open_runtime(self.content)
