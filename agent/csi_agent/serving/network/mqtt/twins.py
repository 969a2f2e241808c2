"""Finds another process under our name on the broker, and settles which of the two speaks."""

import secrets
import socket
import time
from typing import Annotated, TypedDict

from csi_agent.common.schema import Within, check
from csi_agent.serving.network.messages import MAX_REQUEST_BYTES, from_json, to_json

REPEAT_S, FORGET_S = 10, 25


class Claim(TypedDict):
    started: float
    id: Annotated[str, Within(1, 32)]
    host: Annotated[str, Within(0, 255)]


class Twins:
    """The elder speaks, so a new install does not disturb a room that works."""

    def __init__(self) -> None:
        self.id = secrets.token_hex(8)
        self._own: Claim = {"started": time.time(), "id": self.id, "host": socket.gethostname()}
        self.claim = to_json(self._own)
        self._eldest: Claim | None = None  # of the others
        self._heard = 0.0

    @property
    def must_yield(self) -> bool:
        return self._eldest is not None and _rank(self._eldest) < _rank(self._own)

    @property
    def problem(self) -> str | None:
        if not self._eldest:
            return None
        who = "This one keeps" if self.must_yield else "The twin keeps"
        return (
            f"A twin on the host {self._eldest['host']!r} uses the same name on the broker. "
            f"{who} silent there until each has a name of its own."
        )

    def hear(self, payload: bytes) -> bool:
        """Whether it is news."""
        claim: Claim = check(from_json(payload[:MAX_REQUEST_BYTES]), Claim, "the claim")
        if claim["id"] == self.id or (self._eldest and _rank(self._eldest) < _rank(claim)):
            return False
        before, self._eldest, self._heard = self._eldest, claim, time.monotonic()
        return claim != before

    def forget(self, silent_s: float = FORGET_S) -> bool:
        """Whether there was a twin that has been silent for so long."""
        if is_gone := bool(self._eldest) and time.monotonic() >= self._heard + silent_s:
            self._eldest = None
        return is_gone


def _rank(claim: Claim) -> tuple[float, str]:
    return claim["started"], claim["id"]
