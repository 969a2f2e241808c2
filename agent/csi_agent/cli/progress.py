"""Follows one change to the daemon's site, and shows how it is going."""

import sys
import time
from typing import Any

from csi_agent.client import Client
from csi_agent.errors import UserError
from csi_agent.label import EMPTY, Label

POLL_S = 0.1
BAR = 25


class Refused(UserError):
    """The daemon could not use what it gathered. Another try may go better."""


def countdown_s(label: Label) -> int:
    return 15 if label == EMPTY else 5


def tell(message: str, warnings: list[str]) -> None:
    print(message, flush=True)
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def follow(socket: str | None, op: str, **fields: Any) -> None:
    """Return once it is done. Leaving early closes the connection, which cancels it."""
    with Client(socket) as client:
        progress = client.request(op, **fields)
        mine, shown = progress["id"], None
        print(progress["message"], flush=True)
        try:
            while progress["id"] == mine and (line := _line(progress)):
                if line != shown:
                    print(f"\r{line}\x1b[K" if _animated() else f"{line}\n", end="", flush=True)
                shown = line
                time.sleep(POLL_S)
                progress = client.request("progress")
        finally:
            if _animated():  # The bell is for somebody who waits outside the room.
                print("\r\x1b[K\a", end="", flush=True)
    if progress["id"] != mine:
        raise UserError("somebody else began adapting; `csi-agent adapt --list` shows the site")
    if progress["phase"] != "done":
        raise Refused(progress["message"])
    tell(progress["message"], progress["warnings"])


def _animated() -> bool:
    return sys.stdout.isatty()


def _line(progress: dict[str, Any]) -> str | None:
    """On a terminal it changes each second; in a log, a few times in all."""
    step = 1 if _animated() else 5
    if progress["phase"] == "countdown":
        return f"  starting in {-(-progress['remaining_s'] // step) * step} s"
    if progress["phase"] == "gathering":
        done, samples = progress["gathered"] // step * step, progress["samples"]
        return f"  [{'#' * (BAR * done // samples):{BAR}}] {done} of {samples} samples"
    return "  working on it; everyone is free to move" if progress["phase"] == "fitting" else None
