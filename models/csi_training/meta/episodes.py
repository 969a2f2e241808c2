"""Episodes: a room, the labels that an installer taught there, and later visits to judge."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csi_agent.estimator.encoder import inputs
from csi_agent.label import EMPTY, Label
from csi_training.meta.rooms import MOST_PEOPLE, STILL, Room

CHAINS = 3
UNLIKE_ROOM = 0.04  # real rooms are not our simulator: shift each input, in the encoder's units
UNLIKE_VISIT = 0.015


@dataclass(frozen=True)
class Episodes:
    """Slot 0 of each episode is the empty room (or someone standing still); the rest are labels."""

    inputs: np.ndarray  # [episode, slot, (lesson, visit), second, chain, input]
    present: np.ndarray  # [episode, slot]
    used: np.ndarray  # [episode, slot]: false where the room had too few labels
    counts: np.ndarray  # [episode, slot - 1]: 0 for a label without a count
    taught: np.ndarray  # [episode, slot - 1]


def draw(rng: np.random.Generator, rooms: Sequence[Room]) -> Episodes:
    return Episodes(*map(np.stack, zip(*(_episode(rng, room) for room in rooms), strict=True)))


def _episode(rng: np.random.Generator, room: Room) -> tuple[np.ndarray, ...]:
    places = [label for label in room if label != STILL and (label.zone or label.positions)]
    crowds = [label for label in room if label.count and label not in places]
    labels = places if len(places) > len(crowds) else crowds
    labels = [labels[i] for i in sorted(rng.permutation(len(labels))[:MOST_PEOPLE])]
    quiet = STILL if STILL in room and rng.random() < 0.15 else EMPTY
    slots: list[Label] = [quiet, *labels, *[STILL] * (MOST_PEOPLE - len(labels))]
    used = np.array([quiet in room] + [slot < len(labels) for slot in range(MOST_PEOPLE)])
    counts = np.array([label.count if label in crowds else 0 for label in slots[1:]])

    chains = np.resize(rng.permutation(CHAINS), 1 if rng.random() < 0.1 else CHAINS)
    visits = [room.get(label) or next(iter(room.values())) for label in slots]
    motion = [
        [visits[i].take(np.resize(chains, CHAINS), 1, mode="wrap") for i in np.resize(order, 2)]
        for visits in visits
        for order in [rng.permutation(len(visits))]
    ]
    x = inputs(np.array(motion))
    x += rng.normal(0, UNLIKE_ROOM, x.shape[-1])
    x += rng.normal(0, UNLIKE_VISIT, (*x.shape[:2], 1, 1, x.shape[-1]))
    most_taught = rng.choice([0, 1, 2, 3, np.inf], p=[0.25, 0.1, 0.35, 0.1, 0.2])
    taught = (counts > 0) & (counts <= most_taught)
    return x, np.array([label != EMPTY for label in slots]), used, counts, taught
