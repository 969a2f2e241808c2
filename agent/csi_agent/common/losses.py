"""Why packets that arrived went unused: the names in a report's `losses`, in plain words."""

from collections.abc import Mapping
from typing import NamedTuple

ERRORED = "errored"
INCOMPLETE = "incomplete"
UNKNOWN_LAYOUT = "unknown_layout"
MISPLACED_NULLS = "misplaced_nulls"
FROZEN = "frozen"
NO_USABLE_TONES = "no_usable_tones"
# Sound packets that are not on the link being followed.
OTHER_SENDER = "other_sender"
OTHER_LAYOUT = "other_layout"


class Explanation(NamedTuple):
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


_STOCK_FIRMWARE = "Use the firmware as its makers ship it, at 20 MHz."
# Packets that no site could use.
UNUSABLE = {
    ERRORED: Explanation(
        "The radio marks the frames as received with errors.",
        "Bring the sender nearer, or have it send at a lower rate.",
    ),
    INCOMPLETE: Explanation(
        "Some of each frame's antenna pairs get lost on the way from the radio.",
        "Send fewer packets a second, or measure fewer antennas and streams.",
    ),
    UNKNOWN_LAYOUT: Explanation(
        "The packets have a number of tones that no known firmware gives.", _STOCK_FIRMWARE
    ),
    MISPLACED_NULLS: Explanation(
        "Tones that should carry signal are null, so the layout is not the one expected.",
        _STOCK_FIRMWARE,
    ),
    FROZEN: Explanation(
        "The radio repeats one frozen buffer, whose values never change.",
        "Restart it. If that does not help, update its firmware; on an ESP32-C5, try 2.4 GHz.",
    ),
    NO_USABLE_TONES: Explanation(
        "The packets were recorded or sent with no valid tone.",
        "Record them again with this version.",
    ),
}


def explain(losses: Mapping[str, int], packets: int) -> Explanation | None:
    """The commonest fault, if most of `packets` were unusable."""
    unusable = {name: count for name, count in losses.items() if name in UNUSABLE}
    if 2 * sum(unusable.values()) <= packets or not unusable:
        return None
    return UNUSABLE[max(unusable, key=unusable.__getitem__)]
