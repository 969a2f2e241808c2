"""Two people at spots that were never taught together, as a blend of lessons that were."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from csi_agent.label import Position

MOST_SPOTS = 40  # beyond which only taught pairs are offered
Spots = tuple[Position, ...]


def untaught_pairs(taught: Sequence[Spots]) -> tuple[list[Spots], np.ndarray]:
    """The pairs, and the weights [pair, lesson] that give each one's features.

    To a first approximation each body adds its own change to the channel.
    """
    spots = sorted({spot for lesson in taught for spot in lesson})
    wanted = any(len(lesson) == 2 for lesson in taught) and len(spots) <= MOST_SPOTS
    pairs: list[Spots] = [p for p in combinations(spots, 2) if wanted and p not in taught]

    def occupancy(lessons: Sequence[Spots]) -> np.ndarray:
        rows = [[spot in lesson for spot in spots] for lesson in lessons]
        return np.array(rows, float).reshape(-1, len(spots))

    known, asked = occupancy(taught), occupancy(pairs)
    usual = known.mean(0)
    known -= usual
    ridge = np.linalg.solve(known.T @ known + 0.3 * np.eye(len(spots)), known.T)
    return pairs, ((asked - usual) @ ridge + 1 / len(taught)).astype(np.float32)
