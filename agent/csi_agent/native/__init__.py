"""The C helper's one binding. C does the work on single packets; Python handles batches."""

from typing import Any

import numpy as np

from csi_agent.native._helper import ffi, lib

__all__ = ["ffi", "floats", "lib"]


def floats(array: np.ndarray) -> Any:
    """A C-ordered float32 or complex64 array as `float *`."""
    return ffi.from_buffer("float[]", array)
