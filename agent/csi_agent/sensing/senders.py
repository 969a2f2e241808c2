"""Picks one sender's packets out of a mixture that carries no addresses.

RuView measures every frame that its board overhears, and does not say whose it was. Left mixed,
a still room would look crowded.
"""

import numpy as np

from csi_agent.native import ffi, floats, lib
from csi_agent.sensing.features.sample import Sample


def is_mixed(radio: str, sender: int) -> bool:
    """Whether such a link's packets may come from several senders."""
    return radio == "esp32" and not sender


class Senders:
    """Takes the successive packets of one link."""

    def __init__(self) -> None:
        self._state = ffi.new("struct senders *")

    def busiest(self, csi: np.ndarray) -> np.ndarray:
        """bool [packet]: the busiest sender's. `csi` is [packet, tone, rx, tx], of valid tones."""
        chain, keep = np.ascontiguousarray(csi[:, :, 0, 0]), np.empty(len(csi), bool)
        lib.senders_sort(self._state, floats(chain), *chain.shape, ffi.from_buffer("bool[]", keep))
        return keep

    def unmixed(self, sample: Sample) -> Sample | None:
        keep = self.busiest(sample.csi)
        if keep.all():
            return sample
        kept = Sample(sample.csi[keep], sample.t[keep], sample.rssi[keep], sample.tones)
        return kept if keep.any() else None
