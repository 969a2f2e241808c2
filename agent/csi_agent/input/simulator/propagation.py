"""The radio channel of a room: fixed echoes, which people block, and echoes off the people.

Waves go from the transmitter straight to each receiver, or by way of a reflector. The same
reflectors light each body, and carry its echo on. Points are complex numbers, as in `people`.
"""

import numpy as np

from csi_agent.input.simulator.conditions import Conditions
from csi_agent.input.simulator.people import PART_STRENGTH, cycles, somewhere

LIGHT_M_S = 299_792_458.0
REFLECTORS = 20
# Echoes are brief, so the channel at a few frequencies gives it at all the others.
NODES, LONGEST_PATH_M = 14, 130


def turn(radians: np.ndarray) -> np.ndarray:
    """exp(i radians) in single precision, which NumPy vectorises far better."""
    radians = radians.astype(np.float32)
    result = np.empty(radians.shape, np.complex64)
    result.real, result.imag = np.cos(radians), np.sin(radians)
    return result


def gaussian(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Complex noise of unit power."""
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * 0.5**0.5


def spells(t: np.ndarray, length_s: float, salt: float) -> np.ndarray:
    """A number from 0 to 1 that holds for `length_s` at a time, however time is cut up."""
    return np.sin(t // length_s * 12.9898 + salt) * 43758.5453 % 1


class Space:
    """Walls, furniture and the transmitter."""

    def __init__(
        self,
        rng: np.random.Generator,
        size: complex,
        frequencies_hz: np.ndarray,
        streams: int,
        open_space: bool,
        conditions: Conditions,
    ) -> None:
        self.size, self.conditions = size, conditions
        tones = 2 * np.pi * frequencies_hz / LIGHT_M_S
        self.wavenumbers = np.linspace(tones.min(), tones.max(), NODES)
        metres = np.linspace(0, LONGEST_PATH_M, 4 * NODES)[:, None]
        at_nodes, at_tones = (np.exp(-1j * metres * k) for k in (self.wavenumbers, tones))
        self.to_tones = np.linalg.lstsq(at_nodes, at_tones, rcond=1e-3)[0].astype(np.complex64)
        self.reflectors = np.array([somewhere(rng, size) for _ in range(REFLECTORS)])
        on_wall = np.arange(REFLECTORS) % 2 == 0
        self.reflectors[on_wall] = [self.on_wall(rng.random()) for _ in range(on_wall.sum())]
        # A reflector stands for several bounces, so it adds distance of its own.
        reverberation_m = rng.uniform(0.8, 2.0) * abs(size) ** 0.5 * 3 * conditions.reverberation
        self.detours_m = rng.exponential(reverberation_m, REFLECTORS)
        self.strengths = np.exp(-self.detours_m / (4 * reverberation_m))
        self.strengths *= (0.35 if open_space else 1) / np.linalg.norm(self.strengths)
        self.echo = rng.lognormal(np.log(0.36), 0.2)  # how strongly a body reflects
        # A body in a path's way weakens it and, as the wave bends round, delays it.
        paths = REFLECTORS + 1
        self.shadow = 1 - rng.uniform(0.25, 0.7, paths) * turn(rng.normal(0, 0.8, paths))
        self.shadow_width_m = rng.uniform(0.22, 0.38)
        self.crowding = rng.uniform(0, 0.8)
        # Life next door and draughts stir the echoes of an empty room a little.
        self._stir = rng.lognormal(np.log(0.008), 0.7) * gaussian(rng, 6, paths) / 6**0.5
        self._stir_hz = rng.lognormal(np.log(conditions.draught_hz), 1.2, 6)
        self.bearing = rng.random()
        self.transmitter = Station(rng, self, self.on_wall(self.bearing), streams)
        own = np.random.default_rng(int(self.bearing * 2**32))
        self._passing = gaussian(own, 6, paths) / 6**0.5
        self._passing_hz, self._passing_s = own.normal(0, 1.5, 6), own.uniform(2, 6)
        self._passing_share = own.uniform(0.02, 0.15)
        self._warming = own.normal(0, 1, paths)
        self.door = self.on_wall(own.random())

    def on_wall(self, share: float) -> complex:
        """The point at a share of the way round the walls, a little inside them."""
        corners = np.array([0, self.size.real, self.size, 1j * self.size.imag, 0])
        point = complex(np.interp(share % 1 * 4, np.arange(5), corners))
        return point + 0.1 * (self.size / 2 - point)

    def background(self, t: np.ndarray) -> np.ndarray:
        """A factor near 1 on each path, [time, path]."""
        waves = turn(2 * np.pi * (cycles(t, self._stir_hz, 0.6) % 1))
        swell = 1 + 0.8 * np.sin(t[:, None] * self._stir_hz / 7)
        factor = 1 + self.conditions.draught * (waves * swell) @ self._stir
        if self.conditions.neighbours:
            share = self._passing_share * self.conditions.traffic
            about = spells(t, self._passing_s, self.bearing) < share
            nearness = about * np.sin(np.pi * (t / self._passing_s % 1))
            steps = turn(2 * np.pi * (t[:, None] * self._passing_hz % 1))
            factor += self.conditions.neighbours * nearness[:, None] * (steps @ self._passing)
        if self.conditions.drift_rate:
            factor *= turn(self.conditions.drift_rate / 60 * t[:, None] * self._warming)
        return factor.astype(np.complex64)

    def rearrange(self, rng: np.random.Generator, amount: float) -> None:
        """Nudge the furniture: at 1, the echoes' phases have little to do with what they were."""
        self.strengths = self.strengths * turn(rng.normal(0, 1.5 * amount, REFLECTORS))

    def move_door(self, rng: np.random.Generator, amount: float) -> None:
        """Change one echo, by `amount` of all of them together."""
        change = amount * np.linalg.norm(self.strengths) * np.exp(2j * np.pi * rng.random())
        self.strengths = self.strengths + change * (np.arange(REFLECTORS) == rng.integers(8))


class Station:
    """A row of antennas, half a wavelength or so apart."""

    def __init__(
        self, rng: np.random.Generator, room: Space, place: complex, antennas: int
    ) -> None:
        self.place, self._room = place, room
        spacing = rng.uniform(0.8, 2.5) * np.pi / room.wavenumbers.mean()
        self.antennas = place + np.arange(antennas) * spacing * np.exp(2j * np.pi * rng.random())
        self.facing = rng.lognormal(0, 0.25, antennas).astype(np.float32)
        # Each antenna sees each reflector with its own pattern and polarisation.
        pattern = gaussian(rng, REFLECTORS, antennas) * 0.6 + gaussian(rng, REFLECTORS, 1) * 0.8
        metres = np.abs(room.reflectors[:, None] - self.antennas) + room.detours_m[:, None] / 2
        self.to_reflectors = pattern[..., None] * turn(-metres[..., None] * room.wavenumbers)

    def field(self, bodies: np.ndarray, lit: np.ndarray) -> np.ndarray:
        """The wave at each body part, [time, person, part, antenna, tone]."""
        room = self._room
        carrier = room.wavenumbers.mean()
        offsets = room.wavenumbers - carrier
        # Within one band only the carrier's phase needs the body's exact place.
        onward = turn(-np.abs(room.reflectors - room.size / 2)[:, None] * offsets)
        by_reflector = self.to_reflectors * (room.strengths[:, None] * onward)[:, None]
        field = lit @ by_reflector.reshape(REFLECTORS, -1).astype(np.complex64)
        field = field.reshape(*bodies.shape, len(self.antennas), NODES)
        metres = np.abs(bodies[..., None] - self.antennas).astype(np.float32)
        direct = turn(-carrier * metres) * (self.facing * 1.6 / np.hypot(metres, np.float32(1)))
        field += direct[..., None] * turn(-metres[:, :, :1, :1, None] * offsets)
        return field


class Channel:
    """The channel between two stations."""

    def __init__(
        self, rng: np.random.Generator, room: Space, sender: Station, receiver: Station
    ) -> None:
        self._room, self._sender, self._receiver = room, sender, receiver
        metres = np.abs(receiver.antennas[:, None] - sender.antennas)
        clear = rng.lognormal(np.log(1.1), 0.45)  # furniture may stand in the line of sight
        clear *= room.conditions.line_of_sight
        strength = clear * np.outer(receiver.facing, sender.facing) * 4 / (metres + 1)
        self._direct = strength[..., None] * turn(-metres[..., None] * room.wavenumbers)
        self._reflected = receiver.to_reflectors[:, :, None] * sender.to_reflectors[:, None]
        self._echo = room.echo * 4.5 / abs(room.size)
        self.power = float(np.mean(strength**2) + np.sum(np.abs(room.strengths) ** 2))

    def at(self, t: np.ndarray, bodies: np.ndarray, builds: np.ndarray) -> np.ndarray:
        """[time, tone, rx, tx], given body parts [time, person, part] and each one's build."""
        room = self._room
        reflected = self._reflected * room.strengths[:, None, None, None]
        paths = np.concatenate([self._direct[None], reflected]).astype(np.complex64)
        passing = self._passing(bodies[..., 0], builds) * room.background(t)
        channel = (passing @ paths.reshape(len(paths), -1)).reshape(-1, *paths.shape[1:])
        if hz := room.conditions.fan_hz:
            channel += self._machine(0, room.conditions.fan_db, 2 * np.pi * (t * hz % 1))
        if period_s := room.conditions.swing_s:
            radians = room.conditions.swing_radians * np.sin(2 * np.pi * t / period_s)
            channel += self._machine(1, room.conditions.swing_db, radians)
        if bodies.size:
            to_reflectors = bodies.reshape(-1, 1).astype(np.complex64) - room.reflectors.astype(
                np.complex64
            )
            lit = turn(np.float32(-room.wavenumbers.mean()) * np.abs(to_reflectors))
            # A crowd also shadows its own echoes.
            unshaded = np.abs(passing).mean(1) ** room.crowding
            strength = unshaded[:, None, None] * np.outer(builds, PART_STRENGTH)
            outward = self._sender.field(bodies, lit)
            outward *= (self._echo * room.conditions.sensitivity * strength).astype(np.float32)[
                ..., None, None
            ]
            inward = self._receiver.field(bodies, lit)
            for stream in range(outward.shape[3]):
                channel[:, :, stream] += (inward * outward[:, :, :, stream, None]).sum((1, 2))
        at_tones = channel.reshape(-1, NODES) @ room.to_tones
        return at_tones.reshape(*channel.shape[:3], at_tones.shape[1]).transpose(0, 3, 1, 2)

    def _machine(self, reflector: int, db: float, radians: np.ndarray) -> np.ndarray:
        """The echo of something at a reflector that turns its phase."""
        echo = self._reflected[reflector]
        size = (self.power * 10 ** (db / 10)) ** 0.5
        return turn(radians)[:, None, None, None] * (echo * (size / np.abs(echo).mean()))

    def _passing(self, trunks: np.ndarray, builds: np.ndarray) -> np.ndarray:
        """What gets past the people on each path, [time, path]; the direct path comes first."""
        room = self._room
        ends = np.array([[self._sender.place], [self._receiver.place]], np.complex64)
        vias = np.r_[ends.mean(), room.reflectors].astype(np.complex64)
        legs = vias - ends + np.float32(1e-3)
        # In a leg's own frame, it runs from 0 to 1 along the real axis.
        seen = (trunks.astype(np.complex64)[..., None, None] - ends) * (1 / legs)
        beyond = seen.real - np.clip(seen.real, 0, 1)
        apart2 = ((beyond**2 + seen.imag**2) * np.abs(legs) ** 2).min(2)
        shade = np.exp(-np.minimum(apart2 / np.float32(room.shadow_width_m**2), 20))
        shade *= np.minimum(2 * builds, 1).astype(np.float32)[:, None] ** 2  # Pets pass beneath.
        shadow = room.shadow * min(room.conditions.sensitivity, 1)
        return (1 - shadow.astype(np.complex64) * shade).prod(1)
