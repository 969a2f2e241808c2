"""What an installer can say about a room."""

from dataclasses import dataclass

Position = tuple[float, float]


@dataclass(frozen=True)
class Label:
    """Any mix of a count, a zone and where one or two people stand."""

    count: int | None = None
    zone: str | None = None
    positions: tuple[Position, ...] = ()
