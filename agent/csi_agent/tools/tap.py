"""Live CSI for a command: from the daemon while it runs, else from the sources themselves."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from csi_agent.client import Client, NoDaemon
from csi_agent.common.batch import Chunk
from csi_agent.config import Config, paths
from csi_agent.errors import UserError
from csi_agent.input.radios import KINDS
from csi_agent.input.sources import Spec
from csi_agent.serving.daemon.inbox import QUEUE_FULL, Inbox
from csi_agent.serving.daemon.receivers import open_sources, receiving


class DaemonTap:
    origin = "the daemon"

    def __init__(self, client: Client) -> None:
        self.chunks = client.chunks
        self.status = client.status


class SourceTap:
    """Opens the sources itself, and gives the same `status` and `chunks` as the daemon."""

    def __init__(self, config: Config, parts: ExitStack) -> None:
        self.origin = " and ".join(config.sources)
        self._room = config.room
        # No pairing: the service keeps its keys elsewhere, so it could not use such a board later.
        self._sources = open_sources(config, pairing=False)
        self._parts = parts
        self._awake = threading.Event()
        self._inbox = Inbox(self._awake.set)

    def status(self) -> dict:
        return {
            "room": self._room,
            "simulated": any(source.simulated for source in self._sources),
            "sources": [source.health() for source in self._sources],
            "losses": {QUEUE_FULL: self._inbox.dropped_packets},
        }

    def chunks(self) -> Iterator[tuple[str, Chunk]]:
        self._parts.enter_context(receiving(self._sources, self._inbox))
        while True:
            if not self._awake.wait(1):
                yield "", []
            self._awake.clear()
            for delivery in self._inbox.take()[0]:
                yield delivery.receiver, delivery.chunk


Tap = DaemonTap | SourceTap


@contextmanager
def open_tap(config: Config, room: str | None = None) -> Iterator[Tap]:
    """The daemon's CSI, unless `config` names other sources than the daemon's."""
    socket = None if config.socket == paths.default_socket() else config.socket
    with ExitStack() as parts:
        try:
            client = parts.enter_context(Client(socket))
        except NoDaemon as absent:
            if not config.sources:
                raise UserError(f"{absent}; or read the radio directly, with --source") from None
            through_daemon = False
        else:
            if len(client.request("rooms")) > 1:  # With one, `room` only labels a recording.
                client.room = room
            running = tuple(source["spec"] for source in client.status()["sources"])
            through_daemon = config.sources in ((), running)
            if not through_daemon:
                _check_apart(config.sources, running)
        yield DaemonTap(client) if through_daemon else SourceTap(config, parts)


def _check_apart(wanted: tuple[str, ...], running: tuple[str, ...]) -> None:
    def device(text: str) -> tuple[str, str]:
        spec = Spec.parse(text)
        one_reader = spec.kind in KINDS and KINDS[spec.kind].one_reader
        return spec.kind, "" if one_reader else spec.argument

    for spec in wanted:
        if device(spec) in map(device, running) and not KINDS[device(spec)[0]].played:
            raise UserError(
                f"the daemon is reading {spec}, and a second reader would cut it off; "
                "leave --source and --config out, to go through the daemon"
            )
