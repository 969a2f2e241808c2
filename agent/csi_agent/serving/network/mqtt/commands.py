"""The socket's requests, in JSON on a room's `command` topic, answered on its `reply` topic."""

from typing import Any

from csi_agent.common.schema import check
from csi_agent.errors import UserError
from csi_agent.serving.network.messages import MAX_REQUEST_BYTES, from_json, to_json, within
from csi_agent.serving.room import Room


def answer(room: Room, payload: bytes) -> str:
    """A command's `ref`, if it has one, comes back in the answer."""
    ref: Any = None
    try:
        within(payload, MAX_REQUEST_BYTES, "the command")
        request = check(from_json(payload), dict, "the command")
        ref = check(request.pop("ref", None), str | None, "`ref`")
        return to_json({"ref": ref, "reply": room.handle(request)})
    except UserError as refusal:
        return to_json({"ref": ref, "error": str(refusal)})
