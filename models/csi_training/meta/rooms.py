"""The simulated rooms that our model trains in: any size, radio and placement."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from csi_agent.input.simulator import Conditions, Simulation
from csi_training.scenes import TRAINING_SEEDS

T = TypeVar("T")
ONE_ANTENNA = {"esp32": 0.8, "nexmon": 0.2}
SEVERAL_ANTENNAS = {"intel5300": 0.72, "ath9k": 0.14, "iwlwifi": 0.14}
RATES_HZ = {3.5: 0.04, 5.5: 0.1, 10: 0.2, 28: 0.22, 50: 0.26, 100: 0.18}


def one_of(rng: np.random.Generator, shares: Mapping[T, float]) -> T:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]


def any_of(rng: np.random.Generator, items: Sequence[T]) -> T:
    return items[int(rng.integers(len(items)))]


def around(rng: np.random.Generator, median: float, sigma: float) -> float:
    return rng.lognormal(np.log(median), sigma)


def sometimes(rng: np.random.Generator, chance: float, value: float) -> float:
    return value * (rng.random() < chance)


def some_rate(rng: np.random.Generator) -> float:
    return one_of(rng, RATES_HZ) * rng.uniform(0.85, 1)


def some_room(rng: np.random.Generator, several_antennas: bool, careless: bool) -> Simulation:
    """`careless` radios are cheap ones that stand wherever there was a socket."""
    radio = one_of(rng, SEVERAL_ANTENNAS if several_antennas else ONE_ANTENNA)
    conditions = Conditions(
        neighbours=sometimes(rng, 0.45, around(rng, 0.02, 0.7)),
        draught_hz=around(rng, 0.15, 0.6),
        liveliness=around(rng, 1.2, 0.8),
        noise=around(rng, 0.55, 0.5),
    )
    scale = one_of(rng, {1: 0.8, 1.5: 0.2})
    fewer_streams = radio == "ath9k" or (radio == "intel5300" and rng.random() < 0.3)
    room = Simulation(
        int(rng.integers(TRAINING_SEEDS, 2**62)),
        radio,
        (scale * rng.uniform(3.5, 9), scale * rng.uniform(3.5, 7)),
        rate_hz=some_rate(rng),
        streams=int(rng.integers(1, 3)) if fewer_streams else None,
        channel=int(rng.choice([1, 6, 11, 36, 149] if radio != "esp32" else [1, 6, 11])),
        bursty=rng.random() < 0.1,
        conditions=_carelessly(rng, conditions) if careless else conditions,
    )
    room.gait = replace(room.gait, speed_m_s=min(around(rng, 0.33, 0.55), 1.3))
    if careless:  # At home people pause.
        room.gait = replace(room.gait, rest_s=around(rng, 0.5, 0.8))
    return room


def _carelessly(rng: np.random.Generator, conditions: Conditions) -> Conditions:
    # Radios that stand close together feel people little, but hear each other very clearly.
    close = rng.random() < 0.15
    sensitivity = min(around(rng, 0.2 if close else 0.9, 0.65), 3)
    switches = (
        (sometimes(rng, 0.5, around(rng, 0.02, 0.9)), 0.001),  # gain, from packet to packet
        (sometimes(rng, 0.5, around(rng, 0.007, 0.9)), around(rng, 5, 0.9)),
        (sometimes(rng, 0.4, around(rng, 0.007, 0.9)), around(rng, 10, 0.7)),
    )
    return replace(
        conditions,
        sensitivity=sensitivity,
        liveliness=around(rng, 0.7, 0.8),
        noise=conditions.noise * (rng.uniform(0.15, 0.7) if close else 0.8),
        line_of_sight=around(rng, 1.6, 0.7),
        reverberation=around(rng, 0.45, 0.5),
        draught=around(rng, 0.7, 0.6) * min(sensitivity, 1) ** 0.7,
        draught_hz=around(rng, 0.04, 0.7),
        drift_rate=sometimes(rng, 0.6, around(rng, 0.01, 1.2)),
        neighbours=conditions.neighbours * min(sensitivity, 1),
        switches=switches,
        interference=sometimes(rng, 0.2, rng.uniform(0.1, 0.4)),
        phase_ripple=sometimes(rng, 0.3, around(rng, 0.01, 1.3)),
        amplitude_only=rng.random() < 0.15,
    )
