"""Finds out what is wrong: listen for a while, then judge each source, each receiver, the room."""

from collections.abc import Iterator

from csi_agent.config import Config
from csi_agent.tools.doctor import receivers, room, sources
from csi_agent.tools.doctor.finding import Finding
from csi_agent.tools.doctor.listening import Hearing


def examine(hearing: Hearing, config: Config) -> Iterator[tuple[str, list[Finding]]]:
    """Findings under headings, in the order in which a packet meets them."""
    for source in hearing.sources:
        yield f"source {source.spec.text}", list(sources.examine(source, hearing.seconds))
    known = hearing.status.get("receivers", {})  # Only a daemon has these, and a room.
    for name in sorted({*hearing.receivers, *known}):
        if heard := hearing.receivers.get(name):
            yield f"receiver {name}", list(receivers.examine(heard, hearing.seconds, config))
        else:
            yield f"receiver {name}", [receivers.silent(known[name]["silent_s"], hearing.seconds)]
    if "state" in hearing.status:
        yield "room", list(room.examine(hearing.status))
