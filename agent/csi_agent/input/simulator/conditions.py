"""How a placement differs from a textbook one. The defaults are a good link in a calm room."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Conditions:
    # The link. Each multiplies what the seed draws.
    sensitivity: float = 1  # to people: their echoes, and their shadows
    line_of_sight: float = 1
    reverberation: float = 1  # how far echoes travel
    draught: float = 1  # how much an empty room's echoes waver
    draught_hz: float = 0.4
    drift_rate: float = 0  # radians a minute by which they steadily turn, as the room warms
    noise: float = 1
    liveliness: float = 1  # of people who sit: 0.3 sleep, 3 talk and eat

    # Movement that is not in the room, or not a person.
    neighbours: float = 0  # the share by which somebody passing outside moves the echoes
    traffic: float = 1  # how often somebody does
    fan_hz: float = 0
    fan_db: float = -15  # its echo, against the whole channel
    swing_s: float = 0  # the period of something that swings from side to side, as a fan's head
    swing_db: float = -28
    swing_radians: float = 3  # how far that turns its echo each way

    # A cheap radio's faults.
    # Each pair of gain settings, or of the sender's antennas, that it switches between: how much
    # the response differs, and how many seconds it keeps to one at least.
    switches: tuple[tuple[float, float], ...] = ()
    interference: float = 0  # the share of time in which most packets are hit
    phase_ripple: float = 0  # radians across the band, anew for each packet
    amplitude_only: bool = False
