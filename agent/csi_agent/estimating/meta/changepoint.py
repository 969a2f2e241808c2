"""Follows which class the room is in, when each visit to a class looks a little different.

A visit is a run of seconds in one class. Its observations are the class's mean, plus an offset
that lasts as long as the visit, plus noise of variance 1. The filter weighs every moment at which
the current visit might have begun (Bayesian change-point detection), so it averages for as long
as nothing changes and no longer, and a long visit cannot make it surer than the offsets allow.
"""

import numpy as np

from csi_agent.native import ffi, lib


class ChangePoints:
    def __init__(self, change_chance: float) -> None:
        self._change_chance = change_chance
        self._form: tuple[int, ...] = ()

    def expect(self, means: np.ndarray, variances: np.ndarray) -> None:
        """Set each class's mean and offset variance, [class, dimension]."""
        if self._form != means.shape:
            self._form = classes, width = means.shape
            runs = lib.runs_new(classes, width, self._change_chance)
            if not runs:
                raise MemoryError
            self._runs, self._chances = ffi.gc(runs, lib.runs_free), np.empty(classes)
            self._written = _doubles(self._chances)
        lib.runs_expect(self._runs, _doubles(means), _doubles(variances.reshape(self._form)))

    def forget(self) -> None:
        if self._form:
            lib.runs_forget(self._runs)

    def step(self, observed: np.ndarray) -> np.ndarray:
        """The chance of each class, after one more second. The next step overwrites it."""
        lib.runs_step(self._runs, _doubles(observed.reshape(self._form[1])), self._written)
        return self._chances


def _doubles(array: np.ndarray) -> object:
    return ffi.from_buffer("double[]", np.ascontiguousarray(array, float))
