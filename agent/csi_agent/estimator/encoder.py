"""Runs the int8 network on each receive chain's motion statistics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi_agent.features.sample import Features
from csi_agent.methods.contract import Second
from csi_agent.model import Model
from csi_agent.native import lib

SECONDS_ALIKE = 3  # People stay in one place for a while, so three seconds are worth about one.
SKIPPED = 2  # The shortest lags say more about the traffic than about the room.
INPUTS = lib.MOTION_WIDTH - SKIPPED

# Brings every statistic to about -1 to 1, so that they can share one int8 grid.
_CENTRE = np.array([-4] * (INPUTS - 4) + [0.5, 3, 0, -2], np.float32)
_SCALE = np.array([0.25] * (INPUTS - 4) + [1, 0.25, 0.25, 0.25], np.float32)


def inputs(motion: np.ndarray) -> np.ndarray:
    return (motion[..., SKIPPED:] - _CENTRE) * _SCALE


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
