"""What a real radio does to the channel: timing, offsets, gain steps, noise and rounding."""

from dataclasses import dataclass

import numpy as np

from csi_agent.common.batch import Batch, Layout
from csi_agent.input.simulator.conditions import Conditions
from csi_agent.input.simulator.propagation import gaussian, spells, turn

SENDER = 0x020000C51A01  # a locally administered address
MOST_SWITCHES = 5


@dataclass(frozen=True)
class Radio:
    tones: np.ndarray
    antennas: int
    streams: int
    level: float  # the typical magnitude that the gain control aims at
    limit: int  # the largest stored value
    snr_db: tuple[float, float]
    gain_per_chain: bool = False


def _either_side(last: int) -> np.ndarray:
    return np.r_[-last:0, 1 : last + 1].astype(np.int16)


_GROUPED = np.r_[-28:-1:2, -1, 1:28:2, 28].astype(np.int16)
RADIOS = {
    "intel5300": Radio(_GROUPED, 3, 2, level=36, limit=127, snr_db=(24, 36)),
    "ath9k": Radio(_either_side(28), 3, 3, 150, 511, (22, 36), gain_per_chain=True),
    "iwlwifi": Radio(_either_side(28), 2, 1, 150, 32767, (24, 36), gain_per_chain=True),
    "nexmon": Radio(_either_side(26), 1, 1, level=800, limit=8191, snr_db=(20, 34)),
    "esp32": Radio(_either_side(26), 1, 1, level=20, limit=127, snr_db=(15, 28)),
}


class Traffic:
    """When packets are sent: on a jittery beat, or in bursts with gaps between."""

    def __init__(self, rng: np.random.Generator, rate_hz: float, bursty: bool) -> None:
        self._rng, self.rate_hz, self._bursty = rng, rate_hz, bursty
        self._jitter = rng.uniform(0.05, 0.6)
        self._queued = rng.uniform(0, 0.25) * (rng.random() < 0.7)  # sent right behind another
        self._planned = np.zeros(1)

    def until(self, end: float) -> np.ndarray:
        while self._planned[-1] < end:
            gaps = self._gaps(int((end - self._planned[-1]) * self.rate_hz) + 16) / self.rate_hz
            self._planned = np.r_[self._planned, self._planned[-1] + np.cumsum(gaps + 1e-5)]
        sent, self._planned = np.split(self._planned, [np.searchsorted(self._planned, end)])
        return sent

    def _gaps(self, count: int) -> np.ndarray:
        """Gaps with a mean of 1."""
        rng = self._rng
        if self._bursty:
            return rng.exponential(np.where(rng.random(count) < 0.2, 4.8, 0.05))
        gaps = rng.gamma(self._jitter**-2, self._jitter**2, count) / (1 - self._queued)
        return np.where(rng.random(count) < self._queued, 0.02, gaps)


class Receiver:
    def __init__(
        self,
        rng: np.random.Generator,
        radio: Radio,
        layout: Layout,
        streams: int,
        power: float,
        conditions: Conditions,
    ) -> None:
        self.conditions = conditions
        self._rng, self._radio, self._layout = rng, radio, layout
        self._shape = (len(layout.tones), len(layout.antennas), streams)
        self._across = (layout.tones / np.abs(layout.tones).max())[:, None, None]
        chains = (1, *self._shape[1:])
        cyclic_shift = turn(-0.39 * layout.tones[:, None, None] * np.arange(streams))
        band_edge = 1 - rng.uniform(0, 0.35) * self._across**4
        gains = rng.lognormal(0, 0.15, chains) * turn(rng.uniform(0, 7, chains))
        self._response = (gains * band_edge * cyclic_shift / power**0.5).astype(np.complex64)
        self.detune(1.0)
        self._noise = 10 ** (-rng.uniform(*radio.snr_db) / 20)
        self._interfered = rng.choice([0.0, 0.01, 0.04])
        self._gain_wander = rng.uniform(0.005, 0.06)
        self._tilt = (
            self._noise * conditions.noise * rng.uniform(0, 0.9)
        )  # filters differ a little with each gain
        self._dbm = rng.uniform(-65, -35)
        own = np.random.default_rng(int(-self._dbm * 2**32))
        self._ripples = np.cos(np.pi / 2 * np.arange(1, 7)[:, None] * (self._across.ravel() + 1))
        self._settings = [self._other_setting(own) for _ in range(MOST_SWITCHES)]

    def _other_setting(self, rng: np.random.Generator) -> tuple[np.ndarray, float]:
        """How its response differs across the tones, and the share of time in which it is used."""
        weights = rng.normal(0, 1, (2, 6)) / np.arange(1, 7) ** rng.uniform(0, 2)
        shape = (weights / np.linalg.norm(weights)).T @ [1, 1j] @ self._ripples
        return shape, rng.uniform(0.05, 0.5)

    def switch(self, t: np.ndarray, csi: np.ndarray) -> None:
        """Give each packet the response of the settings that are in use at its time."""
        for index, (ripple, dwell_s) in enumerate(self.conditions.switches):
            shape, share = self._settings[index]
            other = spells(t, dwell_s, self._dbm + index) < share
            csi[other] *= (1 + ripple * shape).astype(np.complex64)[:, None, None]

    def detune(self, ripple_db: float) -> None:
        """Change each chain's response across the band, as heat and knocks do."""
        phase, turns = self._rng.uniform(0, 7, (2, *self._shape[1:]))
        ripple = ripple_db / 20 * np.sin(turns * 0.7 * self._across + phase)
        self._response *= (10**ripple).astype(np.float32)

    def measure(self, t: np.ndarray, channel: np.ndarray) -> Batch:
        rng, radio, count, faults = self._rng, self._radio, len(t), self.conditions
        csi = np.ascontiguousarray(channel) * self._response
        self.switch(t, csi)
        if faults.phase_ripple:
            ripple = rng.normal(0, faults.phase_ripple, (count, 6)) @ self._ripples
            csi *= turn(ripple)[:, :, None, None]
        power = (csi.real**2 + csi.imag**2).mean((1, 3), keepdims=True)
        total = power.mean(2, keepdims=True)
        jammed = spells(t, 6, -self._dbm) < faults.interference
        hit = rng.random(count) < np.where(jammed, 0.6, self._interfered)
        noise = self._noise * faults.noise * np.where(hit, rng.uniform(2, 6, count), 1)
        csi += gaussian(rng, *csi.shape) * noise.astype(np.float32)[:, None, None, None]

        chains = (count, 1, csi.shape[2], 1)
        wanted = radio.level / np.sqrt(power if radio.gain_per_chain else total)
        gain = 1.12 ** np.rint(np.log(wanted) / np.log(1.12))  # steps of 1 dB
        gain = gain * rng.lognormal(0, self._gain_wander, chains)
        gain = gain * (1 + self._tilt * rng.standard_normal(chains) * self._across)
        carrier = rng.uniform(0, 7, (count, 1, 1, 1)) + np.pi / 2 * rng.integers(0, 4, chains)
        timing = rng.normal(0, 0.06, (count, 1, 1, 1)) * self._layout.tones[:, None, None]
        csi *= turn(carrier + timing) * gain.astype(np.float32)
        parts = csi.view(np.float32)
        np.clip(np.rint(parts), -radio.limit, radio.limit, out=parts)
        if faults.amplitude_only:
            csi = np.abs(csi).astype(np.complex64)
        rssi = np.rint(self._dbm + 10 * np.log10(total.ravel()) + rng.normal(0, 0.4, count))
        sender = np.full(count, SENDER, np.uint64)
        return Batch(self._layout, csi, t, rssi.astype(np.float32), sender)
