"""Runs the int8 network on each receive chain's motion statistics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi_agent.features.sample import Features
from csi_agent.methods.contract import Second
from csi_agent.model import Model
from csi_agent.native import lib

INPUTS = lib.MOTION_WIDTH
SECONDS_ALIKE = 3  # people stay in one place for a while, so three seconds are worth about one

# Brings every statistic to about -1 to 1, so that they can share one int8 grid.
_CENTRE, _SCALE = np.full(INPUTS, -4, np.float32), np.full(INPUTS, 1 / 4, np.float32)
_CENTRE[lib.MOTION_MEASURED : lib.MOTION_SLOW_CHANGE] = 0
_CENTRE[lib.MOTION_SMOOTHNESS :] = 0.5, 3, 0, -2
_SCALE[lib.MOTION_SMOOTHNESS] = 1


def inputs(motion: np.ndarray) -> np.ndarray:
    return (motion - _CENTRE) * _SCALE


class Encoded(NamedTuple):
    """One receiver's second. Each field gains a first axis of seconds in a lesson."""

    presence: np.ndarray  # the network's logit that somebody moves
    embedding: np.ndarray  # [dimension]: the network's view of the crowd
    shape: np.ndarray  # [link, profile, term]
    stir: np.ndarray  # (change, noise)
    log_packets: np.ndarray


def encode(model: Model, features: Features) -> Encoded:
    motion = features["motion"]
    mean = np.add.reduce(model.run(inputs(motion))) / len(motion)
    packets = motion[0, lib.MOTION_PACKETS]
    return Encoded(mean[0], mean[1:], features["shape"], features["stir"], packets)


def encode_lesson(model: Model, seconds: Sequence[Second], receiver: str) -> Encoded | None:
    heard = [second[receiver] for second in seconds if receiver in second]
    if len(heard) < 3:
        return None
    motion, shape, stir = (np.array([f[key] for f in heard]) for key in ("motion", "shape", "stir"))
    outputs = model.run(inputs(motion).reshape(-1, INPUTS))
    mean = outputs.reshape(*motion.shape[:2], -1).mean(1)
    return Encoded(mean[:, 0], mean[:, 1:], shape, stir, motion[:, 0, lib.MOTION_PACKETS])
