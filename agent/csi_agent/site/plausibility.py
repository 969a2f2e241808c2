"""Whether the movement in a label's samples agrees with the label."""

from collections.abc import Iterable, Iterator
from math import sqrt

from csi_agent.errors import UserError
from csi_agent.features.recent import each_second
from csi_agent.features.sample import Sample
from csi_agent.features.window import movement
from csi_agent.label import EMPTY, Label
from csi_agent.methods.contract import Method
from csi_agent.site.packing import unpack_sample

NOISE = 0.2  # the share of seconds that can look like movement on a noisy link with nobody there

Packed = list[dict[str, list]]


def check_movement(
    method: Method, label: Label, seconds: Packed, receivers: Iterable[str], force: bool
) -> list[str]:
    """Warnings. An empty room with movement is refused, unless forced."""
    if label != Label(count=label.count):  # People in a zone or on a mark may keep still.
        return []
    share = max(movement(_samples(seconds, name)) for name in receivers)
    if label != EMPTY:
        seen = share or _presence(method, seconds)
        return [] if seen else [f"nobody seemed to move while {label} was taught"]
    share = max(share, _presence(method, seconds))
    finding = f"there was movement in {share:.0%} of the empty room's samples"
    chance = 1 / sqrt(sum(map(bool, seconds)))  # Few samples give a rough share.
    if share > NOISE + chance and not force:
        raise UserError(
            f"{finding}, so they were not kept. Look for people, pets and fans, also behind "
            "thin walls, and try again; --force keeps them regardless"
        )
    return [finding] if share > NOISE else []


def _samples(seconds: Packed, receiver: str) -> Iterator[Sample | None]:
    return (unpack_sample(s[receiver]) if receiver in s else None for s in seconds)


def _presence(method: Method, seconds: Packed) -> float:
    """The share of seconds in which the model, untaught, finds somebody. Not all models can."""
    tracker, found = method.tracker(None), []
    samples = ({name: unpack_sample(packed) for name, packed in s.items()} for s in seconds)
    for second in filter(None, each_second(method, samples)):
        found.append(bool(tracker.step(second).count))
        tracker.resume()  # Otherwise it would dwell on each false alarm.
    return sum(found) / max(len(found), 1)
