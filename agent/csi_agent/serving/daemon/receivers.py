"""The configured sources as named receivers."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Protocol

from csi_agent.common.batch import Chunk
from csi_agent.config import Config
from csi_agent.errors import UserError
from csi_agent.input.radios import KINDS
from csi_agent.input.sources import Deliver, Source, Spec, open_source


def open_sources(config: Config, pairing: bool = True) -> list[Source]:
    for spec in config.sources:
        if config.sources.count(spec) > 1:
            raise UserError(f"the source {spec!r} is named twice; name each receiver once")
    if config.rooms and sum(Spec.parse(spec).kind == "boards" for spec in config.sources) > 1:
        raise UserError("with --rooms, one `boards` source serves all rooms; leave the others out")
    settings: dict[str, dict] = {
        "forwarder": {"secret": config.forwarder.secret},
        "boards": {"keys": config.keys_folder, "pairing": pairing},
        "udp": {"assigned": bool(config.rooms)},
    }
    return [open_source(spec, **settings.get(Spec.parse(spec).kind, {})) for spec in config.sources]


class Sink(Protocol):
    """A lone room's inbox, or a home's boards."""

    def put(self, receiver: str, chunk: Chunk, patient: bool) -> bool: ...

    def close(self) -> None: ...


@contextmanager
def receiving(sources: Sequence[Source], inbox: Sink) -> Iterator[None]:
    def into_inbox(position: int, source: Source) -> Deliver:
        patient = KINDS[Spec.parse(source.spec).kind].played

        def deliver(name: str | None, chunk: Chunk) -> None:
            if name and name.isdigit() and len(sources) > 1:
                name = f"{position}.{name}"  # A bare number is another source's name.
            inbox.put(name or str(position), chunk, patient)

        return deliver

    with ExitStack() as started:
        for source in sources:
            started.callback(source.stop)
        started.callback(inbox.close)
        for position, source in enumerate(sources, 1):
            source.start(into_inbox(position, source))
        yield
