"""Runs an int8 network on the best runtime at hand: LiteRT, tflite-runtime, or plain NumPy."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from csi_agent.model.graph import read_graph

Runtime = Callable[[np.ndarray], np.ndarray]  # int8 [batch, ...] to int8 [batch, ...]


def open_runtime(content: bytes) -> Runtime:
    for package in ("ai_edge_litert", "tflite_runtime"):
        if find_spec(package):
            return TFLite(import_module(f"{package}.interpreter").Interpreter, content)
    return import_module("csi_agent.model.executor").Executor(read_graph(content)).run


class TFLite:
    def __init__(self, interpreter: Any, content: bytes) -> None:
        with _without_stderr():  # Both runtimes announce XNNPACK there, and have no switch for it.
            self._interpreter = interpreter(model_content=content, num_threads=1)
            self._interpreter.allocate_tensors()
        self._input = int(self._interpreter.get_input_details()[0]["index"])
        self._output = int(self._interpreter.get_output_details()[0]["index"])
        self._batch = 1

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if len(x) != self._batch:
            self._interpreter.resize_tensor_input(self._input, x.shape)
            self._interpreter.allocate_tensors()
            self._batch = len(x)
        self._interpreter.set_tensor(self._input, x)
        self._interpreter.invoke()
        return self._interpreter.get_tensor(self._output)


@contextmanager
def _without_stderr() -> Iterator[None]:
    kept, null = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(null)
