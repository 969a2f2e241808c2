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
    noise: float = 1
    liveliness: float = 1  # of people who sit: 0.3 sleep, 3 talk and eat

    # Movement that is not in the room, or not a person.
    neighbours: float = 0  # the share by which somebody passing outside moves the echoes
    fan_hz: float = 0
    fan_db: float = -15  # its echo, against the whole channel

    # A cheap radio's faults.
    gain_ripple: float = 0  # how much its response differs between two gain settings
    gain_dwell_s: float = 1  # how long it keeps to one
    interference: float = 0  # the share of time in which most packets are hit
    phase_ripple: float = 0  # radians across the band, anew for each packet
    amplitude_only: bool = False
