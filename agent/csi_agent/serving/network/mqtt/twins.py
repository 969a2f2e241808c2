"""Finds another process under our name on the broker, and settles which of the two speaks."""

import logging
import secrets
import socket
import time
from collections.abc import Callable
from typing import Annotated, TypedDict

from csi_agent.common.schema import Within, check
from csi_agent.serving.network.messages import MAX_REQUEST_BYTES, from_json, to_json
from csi_agent.serving.network.mqtt.topics import OFFLINE

log = logging.getLogger(__name__)

REPEAT_S, FORGET_S = 10, 25


class Claim(TypedDict):
    started: float
    id: Annotated[str, Within(1, 32)]
    host: Annotated[str, Within(0, 255)]


class Twins:
    """The elder speaks, so a new install does not disturb a room that works."""

    def __init__(self, say: Callable[[str], object], changed: Callable[[], None]) -> None:
        """`say` publishes on the name's `claim` topic. `changed`: a twin has come or gone."""
        self._say, self._changed = say, changed
        self.id = secrets.token_hex(8)
        self._own: Claim = {"started": time.time(), "id": self.id, "host": socket.gethostname()}
        self._is_leaving = False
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

    def claim(self) -> None:
        self._say(to_json(self._own))

    def repeat(self) -> None:
        """Call this every REPEAT_S."""
        self.claim()
        if self._eldest and time.monotonic() >= self._heard + FORGET_S:
            self._forget()

    def leave(self) -> None:
        self._is_leaving = True
        self._say("")

    def hear_claim(self, _topic: str, payload: bytes) -> None:
        if not payload:  # a goodbye
            self._forget()
            return
        claim: Claim = check(from_json(payload[:MAX_REQUEST_BYTES]), Claim, "the claim")
        if claim["id"] != self.id and not (self._eldest and _rank(self._eldest) < _rank(claim)):
            before, self._eldest, self._heard = self._eldest, claim, time.monotonic()
            if claim != before:
                log.warning("%s", self.problem)
                self._changed()

    def hear_status(self, _topic: str, payload: bytes) -> None:
        """We are here, so `offline` is the last will of a twin, or of our own earlier run."""
        if payload == OFFLINE.encode():
            self._forget()

    def _forget(self) -> None:
        self._eldest = None
        if not self._is_leaving:
            self._changed()


def _rank(claim: Claim) -> tuple[float, str]:
    return claim["started"], claim["id"]
