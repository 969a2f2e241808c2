"""Where a day's packets come from: the simulator, or recordings that it plays over."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from csi_agent.estimating.meta.belief import EMPTY, STILL, WALKING
from csi_agent.input.simulator import Simulation
from csi_agent.input.simulator.propagation import gaussian
from csi_agent.sensing.features.grid import evenly
from csi_agent.sensing.features.sample import Sample
from csi_training.meta.rooms import any_of

Takes = Sequence[Sequence[Sample]]


class Stage:
    """Simulated people, in a simulated room."""

    def __init__(self, room: Simulation) -> None:
        self.room = room

    def play(self, state: int, seconds: int) -> Sequence[Sample | None]:
        start, (batch,) = self.room.now, self.room.advance(seconds)
        t, tones = batch.t - start, batch.layout.tones.astype(np.float32)
        within = (t % 1).astype(np.float32)
        return [
            Sample(batch.csi[a:b], within[a:b], batch.rssi[a:b], tones) if b > a else None
            for a, b in pairwise(np.searchsorted(t, range(seconds + 1)))
        ]


class RecordedStage(Stage):
    """A real link's noise and, mostly, its real people. The simulator adds doors, fans and pets.

    `takes` has those of the empty room, of walkers and of people who keep still. Where there are
    none of a kind, simulated people are played over the empty room.
    """

    def __init__(self, room: Simulation, takes: Sequence[Takes], rng: np.random.Generator) -> None:
        super().__init__(room)
        self._rng, self._takes = rng, list(takes)
        if not takes[EMPTY]:  # Shuffled packets keep a link's noise, and lose all signs of life.
            self._takes[EMPTY] = [_shuffled(rng, take) for take in takes[STILL] or takes[WALKING]]
        if rng.random() < 0.5 and takes[EMPTY]:
            self._takes[STILL] = []
        self._stride = int(rng.choice([1, 1, 2, 4]))
        self._noise = np.float32(rng.lognormal(np.log(0.03), 0.7) * (rng.random() < 0.5))
        room.change(draught=0)
        (self._unchanged,) = room.channels(np.zeros(1))
        self._state, self._playing = EMPTY, self._some_take(EMPTY)
        self._backdrop = self._playing

    def play(self, state: int, seconds: int) -> Sequence[Sample | None]:
        room, real_people = self.room, state != EMPTY and self._takes[state]
        if state != self._state:
            if state == EMPTY and self._rng.random() < 0.5:
                self._backdrop = self._some_take(EMPTY)
            self._playing = self._some_take(state) if real_people else self._backdrop
        self._state, sensitivity = state, room.conditions.sensitivity
        samples = [self._thinned(sample) for sample in islice(self._playing, seconds)]
        t = np.concatenate([room.now + at + x.t.astype(float) for at, x in enumerate(samples)])
        room.change(sensitivity=0 if real_people else sensitivity)
        (channel,) = room.channels(t)
        room.change(sensitivity=sensitivity)
        room.now += seconds
        gains = 1 + (channel - self._unchanged) / np.abs(self._unchanged).mean()
        room.switch(t, gains)
        gains = gains[:, evenly(gains.shape[1], len(samples[0].tones))]
        ends = np.cumsum([len(x.t) for x in samples])[:-1]
        return list(map(self._changed, samples, np.split(gains, ends)))

    def _some_take(self, state: int) -> Iterator[Sample]:
        """Forwards and backwards for ever, from anywhere in it."""
        take = any_of(self._rng, self._takes[state])
        at = int(self._rng.integers(2 * len(take)))
        while True:
            at = (at + 1) % (2 * len(take))
            yield take[at] if at < len(take) else _reversed(take[2 * len(take) - 1 - at])

    def _thinned(self, sample: Sample) -> Sample:
        kept = slice(None, None, min(self._stride, len(sample.t) // 8 + 1))
        return Sample(sample.csi[kept], sample.t[kept].copy(), sample.rssi[kept], sample.tones)

    def _changed(self, sample: Sample, gains: np.ndarray) -> Sample:
        noise = gaussian(self._rng, *sample.csi.shape) * self._noise * np.abs(sample.csi).mean()
        csi = sample.csi * gains + noise
        return replace(
            sample, csi=(csi if sample.csi.imag.any() else np.abs(csi)).astype("c8", "C")
        )


def _reversed(sample: Sample) -> Sample:
    return Sample(
        sample.csi[::-1], 0.999 - sample.t[::-1].clip(max=0.999), sample.rssi, sample.tones
    )


def _shuffled(rng: np.random.Generator, take: Sequence[Sample]) -> list[Sample]:
    start = int(rng.integers(max(len(take) - 60, 1)))
    take = take[start : start + 60]
    packets = rng.permutation(np.concatenate([x.csi for x in take]))
    ends = np.cumsum([len(x.t) for x in take])[:-1]
    return [replace(x, csi=csi) for x, csi in zip(take, np.split(packets, ends), strict=True)]
