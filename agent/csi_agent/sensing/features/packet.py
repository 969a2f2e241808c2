"""The Meta paper's front end: each packet is an image of amplitude, real and imaginary parts."""

from dataclasses import dataclass

import numpy as np

from csi_agent.sensing.features.grid import evenly
from csi_agent.sensing.features.sample import Features, Sample
from csi_agent.sensing.features.sanitise import sanitise

TONES, LINKS = 52, 9  # the paper's radio; others are stretched to it
PACKETS = 10  # of each second: their neighbours would cast the same votes
LIMIT = 4.0  # times the mean amplitude; a rare spike should not set the int8 range


@dataclass(frozen=True)
class PacketFrontEnd:
    sanitised: bool = True

    def push(self, sample: Sample | None) -> Features | None:
        """`packets` is float32 [packet, tone, link, 3]."""
        if sample is None:
            return None
        csi = sample.csi[evenly(len(sample.csi), min(PACKETS, len(sample.csi)))]
        if self.sanitised:
            amplitude, csi = sanitise(csi, sample.tones)
        else:  # One gain for the whole second brings radios to one scale and keeps their offsets.
            csi = csi / (np.abs(csi).mean() or 1)
            amplitude = np.abs(csi)
        image = np.stack([amplitude, csi.real, csi.imag], -1).reshape(*csi.shape[:2], -1, 3)
        image = image.take(evenly(image.shape[1], TONES), 1).take(evenly(image.shape[2], LINKS), 2)
        return {"packets": image.clip(-LIMIT, LIMIT)}
