"""Every number of the estimator that is set by hand. A model file carries its own copy."""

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

    # Presence
    found_logit: float = _logit(-0.3, "presence that shows somebody, with no history")
    untaught_logit: float = _logit(1.0, "taken from presence while no lesson has people")
    match_logit: float = _logit(0.8, "taken from it while the profile is the empty lesson's")
    hidden_logit: float = _logit(3.0, "added while it is that of a lesson of unfelt people")
    hidden_level: float = _logit(1.0, "log change over empty within which people are unfelt")
    hysteresis: float = _logit(0.3, "how far presence must pass its mark to change the answer")
    smoothing_s: float = _seconds(16, "over which faint presence is averaged")
    arrival_logit: float = _logit(1.4, "presence that is a clear sign of life")
    faint_s: float = _seconds(30, "faint presence, summed, that puts an empty room in doubt")
    walk_s: float = _seconds(3, "any shorter movement is a fidget, or a door")
    pause_logit: float = _logit(3.2, "the most presence that a walker carries into a pause")
    fading_logit: float = _logit(0.35, "how much of that goes each second")
    sitting_s: float = _seconds(25, "clear life without walking that shows somebody seated")
    presence_sharpness: float = _factor(1.0, "turns presence's margin into its log odds")
    history_logit: float = _logit(0.4, "added to that margin by a state's history")

    # Leaving
    known_empty_s: float = _seconds(10, "quiet after which a room is known to be empty")
    leaving_logit: float = _logit(2.0, "presence below which a room that looks empty is so")
    leaving_s: float = _seconds(8, "how long it must look so, if nobody has walked")
    settling_s: float = _seconds(480, "quiet that empties a changed room after a walk in")
    risen_s: float = _seconds(120, "quiet that does so after sitters have walked")
    seated_s: float = _seconds(1800, "quiet that does so with no walk")
    life_s: float = _seconds(10, "how much of that quiet a second of life undoes")
    silent_logit: float = _logit(-2.6, "presence below which quiet counts ever more")
    antennas_logit: float = _logit(1.4, "how much higher that is with several links")
    remembered_s: float = _seconds(900, "the longest break over which people may stay")
    learning_s: float = _seconds(3600, "quiet over which the empty level is averaged")

    # The profile, in the distance that it wanders by itself
    match_ratio: float = _factor(25.0, "distance within which it is like a lesson's")
    same_ratio: float = _factor(4.5, "distance within which it is just as before a walk")
    shift_ratio: float = _factor(15.0, "a lasting step that shows life")
    shift_logit: float = _logit(1.0, "added to presence for a while after such a step")

    # Another room
    changed_share: float = _factor(0.35, "distance from every lesson, over their power")
    crowded_share: float = _factor(1.2, "the same for walkers, who blur several antennas")
    changed_least: float = _factor(0.04, "the least such distance")
    changed_s: float = _seconds(360, "how long it must last; when empty or with antennas, less")

    # Counting
    counting_logit: float = _logit(-1.5, "walking above which people count as walkers")
    lively_level: float = _logit(1.0, "log change over the still lessons' that is walking")
    felt_level: float = _logit(0.8, "log change over empty that a walking lesson needs")
    network_weight: float = _factor(1.0, "of the network's logits for untaught counts")
    taught_weight: float = _factor(0.3, "of its logits for taught counts")
    fidget_weight: float = _factor(0.7, "of its logits for sitters, if none were taught")
    logits_s: float = _seconds(2, "over which those logits are averaged")
    rarer: float = _factor(1.0, "odds of each person past those taught")
    rarer_alone: float = _factor(0.17, "those odds on one link")
    separation: float = _factor(0.4, "of taught counts, at which one link half earns `rarer`")
    rarer_in_range: float = _factor(0.9, "the least such odds, for `count_range`")
    volunteers: float = _factor(3.5, "whoever teaches more has taught the largest crowd")
    visit_share: float = _factor(0.3, "of the simulator's variance between visits")
    prior_s: float = _seconds(30, "lesson time that weighs as much as other rooms do")
    repeatable: float = _share(0.8, "of a lesson's departure from the curve, what recurs")
    embedding_correlated_s: float = _factor(1.8, "seconds of embedding that are worth one")
    change_chance: float = _share(0.003, "that the walkers change, each second")
    regroup_share: float = _share(0.15, "of such changes, those that keep the count")
    steadiness: float = _factor(0.35, "how much nearer another count must be to be given")
    most_regret: float = _factor(0.2, "and by how much more, summed over seconds")
    range_share: float = _share(0.9, "of the chances, what `count_range` holds")
    holding_s: float = _seconds(3600, "over which the count that walked in fades")
    errand_s: float = _seconds(45, "a shorter walk may be one of those who sat")

    # Fingerprints of counts
    shrinkage: float = _share(0.3, "of the correlation between features, towards none")
    covariance_s: float = _seconds(40, "lesson time at which correlation is half trusted")
    shape_correlated_s: float = _factor(5.0, "seconds of shape that are worth one")
    visit_variance: float = _factor(1.0, "the least variance from one visit to the next")
    unexplained: float = _factor(1.5, "of what the count does not explain, what recurs")
    seat_variance: float = _factor(0.2, "of still lessons' spread: people change seats")
    drift_s: float = _seconds(600, "over which a fingerprint's drift is averaged")
    visit_s: float = _seconds(30, "how long one visit's oddity lasts, which is not drift")
    visit_power: float = _factor(0.3, "that oddity's power, in deviations squared")
    usual_power: float = _factor(0.06, "the power of an offset that is no drift yet")
    lasting_doubt: float = _factor(0.03, "the share of a drift that is never learned")
    embedding_doubt: float = _factor(3.0, "variance that drift adds to the embedding")

    # Places
    move_chance: float = _share(0.005, "that somebody changes place, each second")
    place_correlated_s: float = _factor(2.5, "seconds in a place that are worth one")
    place_shrinkage: float = _share(0.15, "of correlation, as for fingerprints")
    own_spread: float = _factor(0.2, "how far a place's own spread widens the shared one")
    degrees_of_freedom: float = _factor(8.0, "of Student's t over a place's features")
    most_evidence: float = _factor(25.0, "the most log odds from one second")
    half_trust_packets: float = _factor(6.0, "packets at which a look counts half")
    strange_look: float = _factor(1.0, "distance from all places at which it counts half")
    variation_weight: float = _factor(0.7, "of how a place varies, beside its look")
    variation_follows: float = _share(0.35, "how far that follows each second")
    peak_weight: float = _factor(4.0, "of the power of movement, beside the look")
    peak_s: float = _seconds(10, "over which that power is averaged")
    peak_spread: float = _factor(1.5, "how far its log strays from one visit to the next")
    place_odds: float = _factor(2.0, "how much likelier another place must be to be given")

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
