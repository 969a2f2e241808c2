"""Finds out why no CSI arrives: listen for a while, then judge each source and each receiver."""

from collections.abc import Iterator

from csi_agent.config import Config
from csi_agent.doctor import receivers, sources
from csi_agent.doctor.finding import FAULT, OK, WARNING, Finding
from csi_agent.doctor.listening import Hearing

STATE_LEVELS = {"ok": OK, "warming_up": OK, "no_signal": FAULT, "link_changed": FAULT}


def examine(hearing: Hearing, config: Config) -> Iterator[tuple[str, list[Finding]]]:
    """Findings under headings, in the order in which a packet meets them."""
    for source in hearing.sources:
        yield f"source {source.spec.text}", list(sources.examine(source, hearing.seconds))
    for name, heard in sorted(hearing.receivers.items()):
        yield f"receiver {name}", list(receivers.examine(heard, hearing.seconds, config))
    if hearing.receivers and "state" in hearing.status:  # Only a daemon has a room.
        state, reason = hearing.status["state"], hearing.status["reason"] or ""
        level = STATE_LEVELS.get(state, WARNING)
        yield "room", [Finding(level, "state", state.replace("_", " ") + ".", reason)]
