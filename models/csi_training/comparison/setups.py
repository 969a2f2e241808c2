"""Where the methods are compared: the real sets, and the papers' set-ups in the simulator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from csi_agent.input.simulator import Simulation
from csi_training import recordings, scenes
from csi_training.evaluation import SAMPLES
from csi_training.recordings import Recording
from csi_training.scoring import GRACE_S
from csi_training.splits import GAP_S, split

VISIT_S = GRACE_S + 5
TAUGHT_PAIRS, UNSEEN_PAIRS = 30, 15  # of the 120 pairs of 16 marks
# The Meta paper's rooms: size in metres, columns and rows of sectors, and the largest count.
ROOMS = {
    "3 x 5 m": ((5, 3), (4, 2), 5),
    "8 x 8 m": ((8, 8), (4, 4), 10),
    "open": ((14, 13), (4, 4), 15),
}

# What a site is taught, and what it is then tested on: one list for each column.
Site = tuple[Sequence[Recording], list[Sequence[Recording]]]


@dataclass(frozen=True)
class Setup:
    name: str
    task: str
    columns: tuple[str, ...]
    sites: Callable[[], list[Site]]


def real(data: Path) -> list[Setup]:
    def sites(folder: str, task: str) -> list[Site]:
        _, folds = split(recordings.read(data / folder / "labels.csv", task))
        return [(fold.teach, [fold.test]) for fold in folds]

    sets = [
        ("crowd-intel", "count"),
        ("home-atheros", "zone"),
        ("grid-esp32", "zone"),
        ("grid-esp32", "position"),
    ]
    return [
        Setup(f"{f} {task}", task, (f"{f}: {task}",), partial(sites, f, task)) for f, task in sets
    ]


def meta_paper(task: str) -> list[Setup]:
    names = list(ROOMS)[task == "position" :]
    tests = ("seen", "unseen") if task == "position" else ("same stay", "next visit")
    return [
        Setup(
            f"{name} {task}", task, tuple(f"{name}: {t}" for t in tests), partial(_room, name, task)
        )
        for name in names
    ]


def dense_paper() -> list[Setup]:
    def sites() -> list[Site]:
        room = Simulation(0, "intel5300", (6, 4), receivers=9, rate_hz=100, streams=1, channel=64)
        teach = scenes.visit(room, scenes.walking(5), SAMPLES)
        return [(teach, [scenes.visit(room, scenes.walking(5) * 2, 30)])]

    return [Setup("nine receivers count", "count", ("6 x 4 m, nine receivers",), sites)]


def _room(name: str, task: str) -> list[Site]:
    size, grid, most = ROOMS[name]
    room = Simulation(0, "ath9k", size, open_space=name == "open")
    rng, spots = np.random.default_rng(0), scenes.marks(room, *grid)
    if task == "position":
        every = scenes.pairs(spots, rng)
        seen, unseen = every[:TAUGHT_PAIRS], every[TAUGHT_PAIRS:][:UNSEEN_PAIRS]
        teach = scenes.visit(room, seen, SAMPLES)
        return [(teach, [scenes.visit(room, some, VISIT_S) for some in (seen, unseen)])]
    if task == "zone":
        shown = scenes.sectors(spots)
    else:
        shown = scenes.standing([spots[i] for i in rng.permutation(len(spots))[:most]], most, rng)
    stays = scenes.visit(room, shown, SAMPLES + GAP_S + VISIT_S)
    again = scenes.visit(room, shown * 2, VISIT_S)
    return [([r[:SAMPLES] for r in stays], [[r[-VISIT_S:] for r in stays], again])]
