"""The rooms that our model trains on, as the motion statistics of each visit to them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from csi_agent.features.sample import Sample
from csi_agent.features.window import Window
from csi_agent.label import Label
from csi_agent.simulator import Simulation
from csi_training.recordings import Recording
from csi_training.scenes import TRAINING_SEEDS, listen

VISIT_S = 12
MOST_PEOPLE = 10
STILL = Label(zone="someone stands still")
RADIO_SHARES = {"intel5300": 0.45, "ath9k": 0.1, "iwlwifi": 0.15, "nexmon": 0.15, "esp32": 0.15}
RATE_SHARES = {10: 0.2, 25: 0.2, 50: 0.45, 100: 0.15}

Room = dict[Label, list[np.ndarray]]  # each visit is [VISIT_S, chain, statistic]


def simulated(seed: Sequence[int]) -> Room:
    """Two visits by each size of crowd, on one radio at one packet rate."""
    rng = np.random.default_rng(seed)
    radio = rng.choice(list(RADIO_SHARES), p=list(RADIO_SHARES.values()))
    simulation = Simulation(
        int(rng.integers(TRAINING_SEEDS, 2**62)),
        str(radio),
        rate_hz=rng.choice(list(RATE_SHARES), p=list(RATE_SHARES.values())) * rng.uniform(0.8, 1.1),
        streams=int(rng.integers(1, 3)) if radio == "ath9k" or rng.random() < 0.3 else None,
        channel=int(rng.choice([1, 6, 11, 36, 149])),
        bursty=rng.random() < 0.15,
    )
    room: Room = defaultdict(list)
    for _ in range(2):
        simulation.drift(rng.uniform(0, 0.3))
        for count in range(MOST_PEOPLE + 1):
            simulation.walk(count)
            room[Label(count)].append(_visit(simulation))
    simulation.stand([tuple(rng.uniform(0.2, 0.8, 2) * simulation.size_m)])
    return {**room, STILL: [_visit(simulation)]}


def recorded(recordings: Sequence[Recording]) -> list[Room]:
    """Each receiver's view of each room, with its recordings cut into visits."""
    rooms: dict[tuple[str, str], Room] = defaultdict(lambda: defaultdict(list))
    for recording in recordings:
        for receiver in {name for second in recording.seconds for name in second}:
            motion = _motion([second.get(receiver) for second in recording.seconds])
            for at in range(0, len(motion) - VISIT_S + 1, VISIT_S):
                rooms[recording.room, receiver][recording.label].append(motion[at : at + VISIT_S])
    return [dict(rooms[key]) for key in sorted(rooms)]


def _visit(simulation: Simulation) -> np.ndarray:
    motion = _motion([second.get("1") for second in listen(simulation, VISIT_S + 2)])
    return motion[np.arange(-VISIT_S, 0) % len(motion)]  # bursty traffic leaves seconds out


def _motion(samples: Sequence[Sample | None]) -> np.ndarray:
    return np.array([features["motion"] for features in map(Window().push, samples) if features])
