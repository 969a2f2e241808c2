"""What a worker says to an edge. It came through a broker, so the edge checks it first."""

from collections.abc import Mapping
from typing import Any

from csi_agent.errors import UserError
from csi_agent.link import Link
from csi_agent.network.messages import from_json, shaped, to_json

MAX_BYTES = 256 << 10

LABEL = {"count": (int, None), "zone": (str, None), "positions": [[float, float]]}
PROGRESS = {
    "id": int,
    "phase": str,
    "label": (LABEL, None),
    "message": str,
    "remaining_s": int,
    "gathered": int,
    "samples": int,
    "warnings": [str],
}
LABELS = {
    "labels": [{"label": LABEL, "name": str, "samples": int, "taught": int}],
    "receivers": {str: str},
    "site": str,
    "model": str,
}
RECEIVER = {
    "state": str,
    "rate_hz": float,
    "silent_s": (int, None),
    "sender": (str, None),
    "link": (str, None),
}
REPORT = {
    "time": float,
    "state": str,
    "reason": (str, None),
    "count": (int, None),
    "occupied": (bool, None),
    "confidence": (float, None),
    "zone": (str, None),
    "positions": ([[float, float]], None),
    "adapted": bool,
    "rate_hz": float,
    "losses": {str: int},
    "receivers": {str: RECEIVER},
    "site_problem?": str,
    "adaptation?": PROGRESS,
}
STEERING = {"wanted": {str: dict}, "samples": bool, "refusal": (str, None)}


def steering(wanted: Mapping[str, Link], samples: bool, refusal: str | None = None) -> bytes:
    """Which links the edge should follow, and whether a lesson needs its samples."""
    links = {name: link.to_map() for name, link in wanted.items()}
    return to_json({"wanted": links, "samples": samples, "refusal": refusal}).encode()


def read(payload: bytes) -> Any:
    if len(payload) > MAX_BYTES:
        raise UserError(f"the message is too large; expected {MAX_BYTES >> 10} KB at most")
    return from_json(payload)


def reply(message: dict[str, Any], op: str) -> dict[str, Any]:
    if "error" in message:
        raise UserError(shaped(message["error"], str, "the worker's refusal"))
    return shaped(message.get("reply"), LABELS if op == "labels" else PROGRESS, "the reply")
