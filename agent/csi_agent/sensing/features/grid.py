"""Fits any radio's shape to the fixed one that a network takes."""

import numpy as np


def evenly(available: int, wanted: int) -> np.ndarray:
    """`wanted` indices spread over `available` items, repeating neighbours when there are few."""
    return ((np.arange(wanted) + 0.5) * (available / wanted)).astype(np.intp)
