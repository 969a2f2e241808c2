"""What a worker says to an edge. It came through a broker, so the edge checks it first."""

from collections.abc import Mapping
from typing import Any, TypedDict

from csi_agent.common.controls import Settings
from csi_agent.common.link import Link
from csi_agent.common.schema import check
from csi_agent.errors import UserError
from csi_agent.report import Guide, Listing, Progress
from csi_agent.serving.network.messages import from_json, to_json, within
from csi_agent.teaching.requests import Correction

MAX_BYTES = 4 << 20  # The guide to a site of the most labels, with the longest names, fits.


class Steering(TypedDict):
    wanted: dict[str, dict]
    samples: bool
    refusal: str | None


# Every other request is answered with Progress.
REPLIES = {"labels": Listing, "guide": Guide, "settings": Settings, "correct": Correction}


def steering(wanted: Mapping[str, Link], samples: bool, refusal: str | None = None) -> bytes:
    """Which links the edge should follow, and whether a lesson needs its samples."""
    links = {name: link.to_map() for name, link in wanted.items()}
    return to_json({"wanted": links, "samples": samples, "refusal": refusal}).encode()


def read(payload: bytes) -> Any:
    return from_json(within(payload, MAX_BYTES, "the message"))


def reply(message: dict[str, Any], op: str) -> dict[str, Any]:
    if "error" in message:
        raise UserError(check(message["error"], str, "the worker's refusal"))
    return check(message.get("reply"), REPLIES.get(op, Progress), "the reply", unknown="keep")
