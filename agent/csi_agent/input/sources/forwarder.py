"""`forwarder[:[HOST:]PORT]`: ath9k routers that run csi-forwarder, each a named receiver."""

import logging
import socket
import time
from dataclasses import dataclass

from csi_agent.formats.atheros import Decoder
from csi_agent.input.sources.base import Source
from csi_agent.input.sources.forwarder_wire import Connection, Frame, Identity, Rejected, Verdict
from csi_agent.input.sources.spec import Spec

log = logging.getLogger(__name__)

DEFAULT_PORT = 7450
MAX_ROUTERS = 32
MAX_STRANGERS = 64  # connections that have not yet proved the secret
PATIENCE_SECONDS = 10.0  # a router with nothing to send still speaks every 2 s


@dataclass
class Router:
    """Outlives its connections, so that its clock and its count of losses carry on."""

    identity: Identity
    decoder: Decoder
    total: int | None = None

    def missed(self, frame: Frame) -> int:
        """Records that it read since its last frame, and that never arrived."""
        before, self.total = self.total, frame.total
        return 0 if before is None else (frame.total - frame.sent - before) % 2**32


class ForwarderSource(Source):
    def __init__(self, spec: Spec, secret: str | None = None) -> None:
        super().__init__(spec)
        spec.allow()
        self._address = spec.address(f"forwarder:0.0.0.0:{DEFAULT_PORT}", str(DEFAULT_PORT))
        if not secret:
            raise spec.error(
                "it needs a secret, the same as the routers'; "
                "set `secret` under [forwarder] in the config file"
            )
        self._family = socket.AF_INET6 if ":" in self._address[0] else socket.AF_INET
        self._secret = secret.encode()
        self._routers: dict[str, Router] = {}
        self._deadlines: dict[Connection, float] = {}  # every open connection, oldest first
        self._joined: dict[Connection, Router] = {}
        self._complaint = "no router has connected"

    def receive(self) -> None:
        with socket.create_server(self._address, family=self._family) as listener:
            listener.setblocking(False)
            try:
                while True:
                    self.problem = None if self._joined else self._complaint
                    self._serve(listener)
            finally:
                for connection in list(self._deadlines):
                    self._close(connection)

    def _serve(self, listener: socket.socket) -> None:
        soonest = min(self._deadlines.values(), default=None)
        seconds = None if soonest is None else soonest - time.monotonic()
        ready = self.wait(listener, *self._deadlines, seconds=seconds)
        for connection in list(self._deadlines):
            try:
                if connection in ready and connection in self._deadlines:
                    self._hear(connection)
                if time.monotonic() > self._deadlines.get(connection, float("inf")):
                    raise TimeoutError(f"it was silent for {PATIENCE_SECONDS:g} s")
            except OSError as error:
                self._drop(connection, error)
        if listener in ready:
            self._accept(listener)

    def _accept(self, listener: socket.socket) -> None:
        strangers = [each for each in self._deadlines if each not in self._joined]
        if len(strangers) >= MAX_STRANGERS:
            self._drop(strangers[0], Rejected("too many connections are waiting"))
        sock, (host, *_) = listener.accept()
        connection = Connection(sock, host, self._secret)
        self._deadlines[connection] = time.monotonic() + PATIENCE_SECONDS
        try:
            connection.greet()
        except OSError as error:
            self._drop(connection, error)

    def _hear(self, connection: Connection) -> None:
        if router := self._joined.get(connection):
            for frame in connection.frames():
                self._deadlines[connection] = time.monotonic() + PATIENCE_SECONDS
                self._take(router, frame)
        elif identity := connection.identify():
            self._admit(connection, identity)

    def _admit(self, connection: Connection, identity: Identity) -> None:
        joined = {router.identity.name: each for each, router in self._joined.items()}
        if earlier := joined.get(identity.name):
            if self._joined[earlier].identity != identity:  # Two routers must never be mixed.
                connection.answer(Verdict.NAME_TAKEN)
                raise Rejected(f"another router is called {identity.name}; give each its own name")
            self._close(earlier)
        elif len(joined) >= MAX_ROUTERS:
            connection.answer(Verdict.TOO_MANY_ROUTERS)
            raise Rejected(f"an agent takes at most {MAX_ROUTERS} routers")
        elif len(self._routers) >= MAX_ROUTERS:
            self._routers = {name: self._routers[name] for name in joined}
        router = self._routers.setdefault(identity.name, Router(identity, Decoder(self.skipped)))
        if router.identity != identity:
            router.identity, router.total = identity, None
        connection.answer(Verdict.WELCOME)
        self._joined[connection] = router
        log.info("router %s connected from %s", identity.name, connection.host)

    def _take(self, router: Router, frame: Frame) -> None:
        if missed := router.missed(frame):
            self.losses["not forwarded"] += missed
        if frame.records:
            chunk = router.decoder.feed(frame.records, time.monotonic())
            self.deliver(chunk, router.identity.name)

    def _drop(self, connection: Connection, error: OSError) -> None:
        router = self._joined.get(connection)
        who = f"router {router.identity.name}" if router else connection.host
        if isinstance(error, Rejected):
            self.skipped["refused connections"] += 1
        if router or isinstance(error, Rejected):  # A port scan is no news.
            complaint = f"dropped {who}: {error}"
            if router or complaint != self._complaint:
                log.warning("%s", complaint)
            self._complaint = complaint
        self._close(connection)

    def _close(self, connection: Connection) -> None:
        connection.close()
        del self._deadlines[connection]
        self._joined.pop(connection, None)
