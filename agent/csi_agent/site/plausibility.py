"""Whether the movement in a label's samples agrees with the label."""

from collections.abc import Iterable
from math import sqrt

from csi_agent.errors import UserError
from csi_agent.features.window import movement
from csi_agent.label import EMPTY, Label
from csi_agent.site.packing import unpack_sample

# The share of seconds that can look like movement on a noisy link with nobody there.
NOISE = 0.2


def check_movement(
    label: Label, seconds: list[dict[str, list]], receivers: Iterable[str], force: bool
) -> list[str]:
    """Warnings, for packed samples. An empty room with movement is refused unless forced."""
    if label != Label(count=label.count):  # People in a zone or on a mark may keep still.
        return []
    share = max(
        movement(unpack_sample(s[name]) if name in s else None for s in seconds)
        for name in receivers
    )
    if label != EMPTY:
        return [f"nobody seemed to move while {label} was taught"] * (share == 0)
    finding = f"there was movement in {share:.0%} of the empty room's samples"
    chance = 1 / sqrt(sum(map(bool, seconds)))  # Few samples give a rough share.
    if share > NOISE + chance and not force:
        raise UserError(
            f"{finding}, so they were not kept. Look for people, pets and fans, also behind "
            "thin walls, and try again; --force keeps them regardless"
        )
    return [finding] * (share > NOISE)
