"""Labelled recordings from the simulator."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from csi_agent.common.label import STILL, Label, Position
from csi_agent.input.simulator import Simulation
from csi_agent.sensing.arrivals import Arrivals
from csi_agent.sensing.features.sample import Sample
from csi_agent.sensing.receiver import Receivers
from csi_training.recordings import Recording
from csi_training.scoring import GRACE_S
from csi_training.splits import Fold

SECTOR_M = 1.2
RADIOS = ("intel5300", "ath9k", "esp32", "intel5300", "ath9k", "iwlwifi")
# Seeds from here on make training rooms, and those below it make test rooms.
TRAINING_SEEDS = 1 << 32

Scene = tuple[Label, Sequence[Position] | None]  # where people stand, or None when they walk


def visit(
    room: Simulation, scenes: Sequence[Scene], seconds: int, name: str = "", take: str = ""
) -> list[Recording]:
    """People come in for each scene in turn, and stay for some seconds."""
    recordings = []
    for label, spots in scenes:
        if spots is None:
            room.walk(label.count or 0)
        else:
            room.stand(spots)
        recordings.append(Recording(label, list(listen(room, seconds)), name, take))
    return recordings


def listen(room: Simulation, seconds: int) -> Iterator[dict[str, Sample]]:
    """The next seconds in the room, as its receivers would take them."""
    receivers = Receivers(None)
    return (_second(room, receivers) for _ in range(seconds))


def marks(room: Simulation, columns: int, rows: int) -> list[Position]:
    """The centres of square sectors in the middle of the room."""
    x, y = (
        (side / 2 + SECTOR_M * (np.arange(count) - (count - 1) / 2)).round(2).tolist()
        for side, count in zip(room.size_m, (columns, rows), strict=True)
    )
    return [(across, along) for along in y for across in x]


def walking(most: int) -> list[Scene]:
    return [(Label(count), None) for count in range(most + 1)]


def standing(spots: Sequence[Position], most: int, rng: np.random.Generator) -> list[Scene]:
    """For each count, one choice of the marks."""
    chosen = [rng.permutation(len(spots))[:count] for count in range(most + 1)]
    return [(Label(len(some)), [spots[index] for index in some]) for some in chosen]


def sectors(spots: Sequence[Position]) -> list[Scene]:
    return [(Label(zone=f"sector {index + 1:02}"), [spot]) for index, spot in enumerate(spots)]


def pairs(spots: Sequence[Position], rng: np.random.Generator) -> list[Scene]:
    """Two people on every pair of marks, in a shuffled order."""
    every = list(combinations(spots, 2))
    return [(Label(positions=every[i]), every[i]) for i in rng.permutation(len(every))]


def training_rooms(task: str, seed: int, rooms: int) -> Iterator[list[Recording]]:
    """Varied rooms, each visited twice. In every other one, people to be counted stand still."""
    for index in range(rooms):
        room, scenes = _random_room(task, (seed + 1) * TRAINING_SEEDS + index, still=index % 2 == 1)
        yield [r for take in "12" for r in visit(room, scenes, 8, str(index), take)]


def unseen_rooms(task: str, rooms: int) -> list[Fold]:
    """Rooms that no network is trained on: taught in one visit, and tested in the next."""
    folds = []
    for index in range(rooms):
        room, scenes = _random_room(task, index, still=False)
        teach, test = visit(room, scenes, 50), visit(room, scenes, 2 * GRACE_S)
        folds.append(Fold(f"simulated room {index + 1}", [], teach, test))
    return folds


def _random_room(task: str, seed: int, still: bool) -> tuple[Simulation, list[Scene]]:
    rng = np.random.default_rng(seed)
    room = Simulation(
        seed, RADIOS[seed % TRAINING_SEEDS % len(RADIOS)], (rng.uniform(5, 9), rng.uniform(4, 8))
    )
    spots = marks(room, 4, 2)
    if task == "presence":
        return room, [*walking(1), *walking(0), (Label(1, activity=STILL), spots[:1])]
    if task == "count":
        return room, standing(spots, 8, rng) if still else walking(8)
    return room, sectors(spots) if task == "zone" else pairs(spots, rng)[:10]


def _second(room: Simulation, receivers: Receivers) -> dict[str, Sample]:
    start, heard = room.now, {}
    for number, batch in enumerate(room.advance(1), start=1):
        heard[str(number)] = arrivals = Arrivals()
        arrivals.add(replace(batch, t=(batch.t - start).astype(np.float32)))
    return {name: seen.sample for name, seen in receivers.observe(heard, {}).items() if seen.sample}
