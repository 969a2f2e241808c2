"""The numbers of the estimator that are set by hand. A model file carries its own copy."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from csi_agent.errors import UserError, quoted


def _logit(value: float, about: str) -> float:
    return field(default=value, metadata={"about": about, "range": (-20, 20)})


def _share(value: float, about: str) -> float:
    return field(default=value, metadata={"about": about, "range": (1e-6, 0.999)})


def _factor(value: float, about: str) -> float:
    return field(default=value, metadata={"about": about, "range": (1e-6, 1e3)})


def _seconds(value: float, about: str) -> float:
    return field(default=value, metadata={"about": about, "range": (1, 1e5)})


@dataclass(frozen=True)
class Tuning:
    # Signal
    least_packets: float = _factor(2.5, "packets a second below which the signal is weak")
    least_moments: float = _factor(1.3, "separate looks a second below which it is weak")
    most_noise: float = _logit(-8.4, "log noise in a second's mean that could hide a walker")

    # Presence
    hysteresis: float = _share(0.12, "how far past an even chance somebody must be, to fill a room")
    pause_s: float = _seconds(4, "that a walker who stops takes to show as a sitter")
    profile_logit: float = _logit(2.0, "for a sitter, of a taught seat; against, of the baseline")
    same_ratio: float = _factor(4.0, "times wander and links: how far the same profile may be")

    # Another room
    changed_share: float = _factor(0.35, "distance from every lesson, over their power")
    crowded_share: float = _factor(1.2, "the same for walkers, who blur several antennas")
    changed_s: float = _seconds(360, "how long it must last; when empty or with antennas, less")

    # Counts and places
    change_chance: float = _share(0.004, "that the count or the place changes, each second")
    steadiness: float = _factor(0.1, "how much better another answer must be to be given")
    settling_s: float = _seconds(10, "over which people settle into a seat or a place")
    prior_s: float = _seconds(40, "lesson time that weighs as much as what is known beforehand")
    shrinkage: float = _share(0.2, "of the correlation between features, towards none")
    shape_correlated_s: float = _factor(4.5, "seconds of the channel's shape that are worth one")

    # Counts
    volunteers: float = _factor(1.6, "whoever teaches more has taught about the largest crowd")
    simulator_share: float = _factor(0.3, "of the simulator's variance, what real rooms show")
    fidget_s: float = _seconds(2, "of movement that says nothing yet of how many walk")
    errand_s: float = _seconds(45, "of walking, over which those who sat may have got up too")
    unexplained: float = _factor(1.5, "of what the count does not explain, what recurs")
    drift_s: float = _seconds(600, "over which a fingerprint's drift is averaged")
    embedding_drift: float = _factor(3.0, "variance of the embedding, for each unit of that drift")

    # Places
    own_spread: float = _factor(0.2, "how far a place's own spread widens the shared one")
    power_weight: float = _factor(8.0, "of the power of movement, beside the channel's shape")

    def table(self) -> dict[str, Any]:
        return {
            entry.name: {"value": getattr(self, entry.name), "about": entry.metadata["about"]}
            for entry in fields(self)
        }

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> "Tuning":
        """What a model leaves out keeps its default."""
        values = {}
        for entry in fields(cls):
            if entry.name in table:
                row, (low, high) = table[entry.name], entry.metadata["range"]
                value = row.get("value") if isinstance(row, dict) else row
                if not (isinstance(value, int | float) and low <= value <= high):
                    raise UserError(
                        f"the model's {entry.name} is {quoted(value)}; expected {low:g} to "
                        f"{high:g}. Train the model again."
                    )
                values[entry.name] = value
        return cls(**values)
