"""A seeded room with a transmitter, receivers and people."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from csi_agent.common.batch import TONE_SPACING_HZ, Batch, Layout
from csi_agent.common.label import Position
from csi_agent.errors import UserError
from csi_agent.input.simulator import people as habits
from csi_agent.input.simulator.conditions import Conditions
from csi_agent.input.simulator.people import STANDING, Habit, Person, somewhere
from csi_agent.input.simulator.propagation import Channel, Space, Station
from csi_agent.input.simulator.radio import RADIOS, Receiver, Traffic

PLACING_M = 0.03  # nobody stands on a mark exactly
PACKETS_AT_ONCE = 512  # keeps the working arrays in cache


class Simulation:
    """Whatever is not given is drawn from the seed. The room starts empty.

    With `boards`, so many stand round the walls in place of a transmitter and its receivers, and
    each measures every other. Each pair then gives two batches, one for each way.
    """

    def __init__(
        self,
        seed: int = 0,
        radio: str = "intel5300",
        size_m: tuple[float, float] | None = None,
        receivers: int = 1,
        rate_hz: float = 50,
        *,
        boards: int = 0,
        antennas: int | None = None,
        streams: int | None = None,
        channel: int = 6,
        bursty: bool = False,
        open_space: bool = False,
        conditions: Conditions | None = None,
    ) -> None:
        if radio not in RADIOS:
            raise UserError(f"cannot simulate a {radio!r} radio; choose from {', '.join(RADIOS)}")
        if boards == 1:
            raise UserError("a lone board measures its router; ask for one receiver, or 2 boards")
        self._rng = rng = np.random.default_rng(seed)
        kind, conditions = RADIOS[radio], conditions or Conditions()
        antennas, streams = antennas or kind.antennas, streams or kind.streams
        if boards:
            receivers, antennas = boards - 1, streams
        self.size_m = size_m or (rng.uniform(3.5, 9), rng.uniform(3.5, 7))
        self.now = 0.0
        carrier_hz = (2407 if channel < 15 else 5000) * 1e6 + 5e6 * channel
        frequencies = carrier_hz + kind.tones * TONE_SPACING_HZ
        self._room = room = Space(
            rng, complex(*self.size_m), frequencies, streams, open_space, conditions
        )
        every_tone = np.ones(len(kind.tones), bool)
        layout = Layout(radio, kind.tones, every_tone, tuple(range(antennas)), channel=channel)
        shares = (np.arange(receivers) + rng.uniform(0.7, 1.3, receivers)) / (receivers + 1)
        others = (Station(rng, room, room.on_wall(room.bearing + s), antennas) for s in shares)
        sender, self._ways = room.transmitter, 2 if boards else 1
        pairs = combinations([sender, *others], 2) if boards else ((sender, x) for x in others)
        self._channels = [Channel(rng, room, *pair) for pair in pairs]
        self._receivers = [
            Receiver(rng, kind, layout, streams, channel.power, conditions)
            for channel in self._channels
            for _ in range(self._ways)
        ]
        self._traffic = Traffic(rng, rate_hz, bursty)
        self.gait = Habit(rng.uniform(0.25, 0.9), rest_s=rng.uniform(0.05, 1), sway_m=0.01)
        self._jostle = rng.uniform(0, 0.08)  # how much each further person slows the rest
        self._people: list[Person] = []
        self._pets: list[Person] = []

    @property
    def count(self) -> int:
        return len(self._people)

    @property
    def links(self) -> int:
        return len(self._receivers)

    def walk(self, people: int, seated: int = 0, gait: Habit | None = None) -> None:
        """So many people walk about, beside any who sit. 0 empties the room."""
        gait = gait or self.gait
        speed = gait.speed_m_s * self._rng.lognormal(0, 0.1) / (1 + self._jostle * people)
        group = [replace(gait, speed_m_s=speed)] * people
        group += [habits.seated(self._rng, self.conditions.liveliness) for _ in range(seated)]
        self._people = [self._person(h, somewhere(self._rng, self._room.size)) for h in group]

    def sit(self, people: int) -> None:
        """So many people sit still: they breathe, and shift now and then."""
        self.walk(0, seated=people)

    def stand(self, positions: Sequence[Position]) -> None:
        """One person stands, and sways, at each position (in metres from a corner)."""
        spots = [complex(*self._rng.normal(position, PLACING_M)) for position in positions]
        self._people = [self._person(STANDING, spot) for spot in spots]

    def enter(self, people: int) -> None:
        """So many more come in through the door, and walk about."""
        self._people += [self._person(self.gait, self._room.door) for _ in range(people)]

    def sit_down(self) -> None:
        """Everybody sits down where they are."""
        for person in self._people:
            person.take_up(habits.seated(self._rng, self.conditions.liveliness), self.now)

    def get_up(self, people: int, gait: Habit | None = None) -> None:
        """So many walk about, each from where they are."""
        for person in self._people[:people]:
            person.take_up(gait or self.gait, self.now)

    def head_for_door(self) -> float:
        """Everybody walks to the door. Gives the seconds until the last is there."""
        return max(x.head_for(self._room.door, self.gait, self.now) for x in self._people)

    def keep_cats(self, cats: int) -> None:
        """They are not counted."""
        rng, size = self._rng, self._room.size
        self._pets = [self._person(habits.cat(rng), somewhere(rng, size)) for _ in range(cats)]

    @property
    def conditions(self) -> Conditions:
        return self._room.conditions

    def change(self, **conditions: Any) -> None:
        """Start a fan, say. Only what can change while the radios stay put has any effect."""
        self._room.conditions = replace(self.conditions, **conditions)
        for receiver in self._receivers:
            receiver.conditions = self.conditions

    def drift(self, amount: float) -> None:
        """Change the room and the radios: 0.2 is another day, 1 is new furniture."""
        self._room.rearrange(self._rng, amount)
        for receiver in self._receivers:
            receiver.detune(4 * amount)

    def move_door(self, amount: float) -> None:
        """Leave a door or a chair otherwise: 0.05 is ajar and far away, 0.5 is beside a radio."""
        self._room.move_door(self._rng, amount)

    def change_rate(self, rate_hz: float) -> None:
        self._traffic.rate_hz = rate_hz

    def advance(self, seconds: float) -> list[Batch]:
        """The packets of the next stretch of time, a batch per receiver."""
        self.now += seconds
        t = self._traffic.until(self.now)
        return [x.measure(t, y) for x, y in zip(self._receivers, self.channels(t), strict=True)]

    def channels(self, t: np.ndarray) -> list[np.ndarray]:
        """What a perfect radio would measure at each receiver, [time, tone, rx, tx]."""
        movers = self._people + self._pets
        bodies = np.empty((len(t), len(movers), 3), complex)
        if len(t):
            for index, mover in enumerate(movers):
                bodies[:, index] = mover.body(t)
        builds = np.array([mover.build for mover in movers])
        pieces = np.array_split(np.arange(len(t)), len(t) // PACKETS_AT_ONCE + 1)
        found = (np.vstack([x.at(t[i], bodies[i], builds) for i in pieces]) for x in self._channels)
        return [channel for channel in found for _ in range(self._ways)]

    def switch(self, t: np.ndarray, csi: np.ndarray) -> None:
        """Give other packets the jumps of the first receiver's `switches`."""
        self._receivers[0].switch(t, csi)

    def _person(self, habit: Habit, spot: complex) -> Person:
        return Person(self._rng, self._room.size, habit, spot, self.now)
