"""The Dense paper's front end: CSI strength in dB, and its four moments in either domain.

Moments in the space domain run over the links of every receiver, so each receiver gives its
strengths, and the moments are taken once those are joined.
"""

import numpy as np

from csi_agent.sensing.features.grid import evenly
from csi_agent.sensing.features.sample import Features, Sample

FRAMES, TONES = 50, 30  # a second becomes the paper's T frames of K tones
MOMENTS = ("mean", "deviation", "skewness", "kurtosis")
# The axis of [frame, tone, link] that each domain runs over (equations 6, 7, 9 and 10).
DOMAINS = {"space": 2, "frequency": 1}
FLOOR = 1e-3  # of a packet's mean power: a value rounded to 0 still has a strength


class MomentsFrontEnd:
    def push(self, sample: Sample | None) -> Features | None:
        """`strength` is float32 [frame, tone, link], in dB over the packet's mean power."""
        if sample is None:
            return None
        packets, tones = sample.csi.shape[:2]
        csi = sample.csi.take(evenly(packets, FRAMES), 0).take(evenly(tones, TONES), 1)
        power = np.square(np.abs(csi)).reshape(FRAMES, TONES, -1)
        # A packet's own level is the gain control's doing, and its RSSI is too coarse to help.
        power /= np.maximum(power.mean((1, 2), keepdims=True), np.float32(1e-30))
        return {"strength": 10 * np.log10(np.maximum(power, FLOOR))}


def moments(strength: np.ndarray, axis: int) -> np.ndarray:
    """Equation 5 along one axis, as [moment, ...]. Values that are all alike have no shape: 0."""
    mean = strength.mean(axis, keepdims=True)
    centred = strength - mean
    deviation = np.sqrt(np.square(centred).mean(axis, keepdims=True))
    standard = centred / np.where(deviation > 1e-3, deviation, np.inf)
    squared = np.square(standard)
    shape = (squared * standard).mean(axis), np.square(squared).mean(axis)
    return np.stack([mean.squeeze(axis), deviation.squeeze(axis), *shape])
