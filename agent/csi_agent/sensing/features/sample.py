"""One second of signal from one receiver: the unit that sites store and front ends read."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

# People move too slowly for more packets to add much, and rooms echo too briefly for more tones.
MAX_PACKETS = 100
MAX_TONES = 64


@dataclass(frozen=True, eq=False)
class Sample:
    """At least one packet, all from one sender and of one layout, thinned evenly to the limits."""

    csi: np.ndarray  # complex64 [packet, tone, rx, tx], C order: usable tones only, unscaled
    t: np.ndarray  # float32 [packet]: ascending, 0 to 1 within the second
    rssi: np.ndarray  # float32 [packet]: dBm, NaN when unknown
    tones: np.ndarray  # float32 [tone]: ascending, in steps of 312.5 kHz from the centre


Features = dict[str, np.ndarray]
Second = dict[str, Features]  # by receiver; a silent receiver is left out


class FrontEnd(Protocol):
    """Holds one receiver's recent past. A new one is made whenever the layout changes."""

    def push(self, sample: Sample | None) -> Features | None:
        """Take the next second (None if silent). Gives None while there is too little signal."""


class HasFrontEnd(Protocol):
    def front_end(self) -> FrontEnd: ...
