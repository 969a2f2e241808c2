"""Our counting head across real days, on a set that keeps only window statistics.

The network needs packets, so the mean log deviation of the amplitude stands in for its embedding,
under a flat prior. Fitted on 50 windows of each count on one day; tested on each other day, in
shuffled visits of 30 windows, of which the first 10 are not scored.
"""

from itertools import permutations

import numpy as np
from recordings import DATA
from scipy.fft import dct

from csi_agent.estimating.meta.counting import Counter
from csi_agent.estimating.meta.crowds import CrowdModel, Heard, fit_crowds
from csi_agent.estimating.meta.neural import MOST_PEOPLE
from csi_agent.estimating.meta.prior import TERMS, Prior
from csi_agent.estimating.meta.tuning import Tuning
from csi_agent.native import lib

TAUGHT, VISIT, GRACE = 50, 30, 10
TUNING = Tuning()
FLAT = Prior(np.zeros(TERMS), np.eye(TERMS) / 100, np.array([0.05]))


def encoded(statistics):
    """From [window, link, (deviation, min, max, quartiles, mean, range between them), tone]."""
    logs = np.log(np.maximum(statistics, 0, dtype=np.float32) + 0.5)  # filtering left some below 0
    mean = logs[:, :, 5:6]
    relative = logs[:, :, [0, 1, 2, 3, 6]] - mean
    profiles = np.concatenate([mean, mean, mean, relative], 2)  # counting skips the first two
    shape = dct(profiles, norm="ortho")[..., : lib.POOL_TERMS]
    embedding = 4 * relative[:, :, 0].mean((1, 2))[:, None]
    return Heard(np.zeros(len(shape)), shape, embedding)


def window(seconds, index):
    return Heard(*(field[index] for field in seconds))


def visits(day):
    starts = range(0, len(day[0].shape) - VISIT + 1, VISIT)
    found = [(count, at) for count in range(len(day)) for at in starts]
    return [found[index] for index in np.random.default_rng(0).permutation(len(found))]


def ours(taught, day):
    """Counts are raised by one, so that the empty room is a crowd like any other."""
    lessons = {count + 1: window(x, slice(TAUGHT)) for count, x in enumerate(taught)}
    model = CrowdModel(fit_crowds(FLAT, max(MOST_PEOPLE, *lessons), lessons, False, TUNING), TUNING)
    counter = Counter(list(lessons), max(lessons), TUNING)
    counter.reach(several_antennas=True)
    for count, at in visits(day):
        for index in range(VISIT):
            now = window(day[count], at + index)
            answer = counter.answer(counter.walking({model: now})).people
            if index >= GRACE:
                yield min(answer, len(day)) - 1 - count


def ridge(taught, day, smoothed):
    x = np.vstack([seconds.shape[:TAUGHT, :, 2:].reshape(TAUGHT, -1) for seconds in taught])
    y, mean, scale = np.repeat(np.arange(len(taught)), TAUGHT), x.mean(0), x.std(0)
    x = (x - mean) / scale
    weights = np.linalg.solve(x.T @ x + 100 * np.eye(x.shape[1]), x.T @ (y - y.mean()))
    for count, at in visits(day):
        seen = day[count].shape[at : at + VISIT, :, 2:].reshape(VISIT, -1)
        raw = (seen - mean) / scale @ weights + y.mean()
        steady = np.convolve(raw, np.ones(smoothed) / smoothed)[GRACE:VISIT]
        yield from np.clip(np.rint(steady), 0, len(day) - 1) - count


HEADS = {
    "ridge, each window alone": lambda taught, day: ridge(taught, day, 1),
    "ridge, mean of 8 windows": lambda taught, day: ridge(taught, day, 8),
    "ours": ours,
}

if __name__ == "__main__":
    for room in ("small", "medium"):
        statistics = np.load(DATA / "three-days" / f"{room}.npz")["statistics"]
        days = [[encoded(count) for count in day] for day in statistics]
        for name, head in HEADS.items():
            errors = [error for pair in permutations(days, 2) for error in head(*pair)]
            print(f"{room:8}{name:36}mean error {np.abs(errors).mean():.2f}")
