"""`forwarder[:[HOST:]PORT]`: ath9k routers that run csi-forwarder, each a named receiver."""

import logging
import socket
import time
from dataclasses import dataclass, field

from csi_agent.formats.atheros import Decoder
from csi_agent.input.sources.base import Source
from csi_agent.input.sources.forwarder_link import Frame, Identity, Link, Refused, Verdict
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
    decoder: Decoder = field(default_factory=Decoder)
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
        self._deadlines: dict[Link, float] = {}  # every open connection, oldest first
        self._joined: dict[Link, Router] = {}
        self._complaint = "no router has connected"

    def receive(self) -> None:
        with socket.create_server(self._address, family=self._family) as listener:
            listener.setblocking(False)
            try:
                while True:
                    self.problem = None if self._joined else self._complaint
                    self._serve(listener)
            finally:
                for link in list(self._deadlines):
                    self._close(link)

    def _serve(self, listener: socket.socket) -> None:
        soonest = min(self._deadlines.values(), default=None)
        seconds = None if soonest is None else soonest - time.monotonic()
        ready = self.wait(listener, *self._deadlines, seconds=seconds)
        for link in list(self._deadlines):
            try:
                if link in ready and link in self._deadlines:
                    self._hear(link)
                if time.monotonic() > self._deadlines.get(link, float("inf")):
                    raise TimeoutError(f"it was silent for {PATIENCE_SECONDS:g} s")
            except OSError as error:
                self._drop(link, error)
        if listener in ready:
            self._accept(listener)

    def _accept(self, listener: socket.socket) -> None:
        strangers = [link for link in self._deadlines if link not in self._joined]
        if len(strangers) >= MAX_STRANGERS:
            self._drop(strangers[0], Refused("too many connections are waiting"))
        connection, (host, *_) = listener.accept()
        link = Link(connection, host, self._secret)
        self._deadlines[link] = time.monotonic() + PATIENCE_SECONDS
        try:
            link.greet()
        except OSError as error:
            self._drop(link, error)

    def _hear(self, link: Link) -> None:
        if router := self._joined.get(link):
            for frame in link.frames():
                self._deadlines[link] = time.monotonic() + PATIENCE_SECONDS
                self._take(router, frame)
        elif identity := link.identify():
            self._admit(link, identity)

    def _admit(self, link: Link, identity: Identity) -> None:
        links = {router.identity.name: link for link, router in self._joined.items()}
        if earlier := links.get(identity.name):
            if self._joined[earlier].identity != identity:  # Two routers must never be mixed.
                link.answer(Verdict.NAME_TAKEN)
                raise Refused(f"another router is called {identity.name}; give each its own name")
            self._close(earlier)
        elif len(links) >= MAX_ROUTERS:
            link.answer(Verdict.TOO_MANY_ROUTERS)
            raise Refused(f"an agent takes at most {MAX_ROUTERS} routers")
        elif len(self._routers) >= MAX_ROUTERS:
            self._routers = {name: self._routers[name] for name in links}
        router = self._routers.setdefault(identity.name, Router(identity))
        if router.identity != identity:
            router.identity, router.total = identity, None
        link.answer(Verdict.WELCOME)
        self._joined[link] = router
        log.info("router %s connected from %s", identity.name, link.host)

    def _take(self, router: Router, frame: Frame) -> None:
        if missed := router.missed(frame):
            self.losses["not forwarded"] += missed
        if frame.records:
            chunk = router.decoder.feed(frame.records, time.monotonic())
            self.skipped.update(router.decoder.skipped)
            router.decoder.skipped.clear()
            self.deliver(chunk, router.identity.name)

    def _drop(self, link: Link, error: OSError) -> None:
        router = self._joined.get(link)
        who = f"router {router.identity.name}" if router else link.host
        if isinstance(error, Refused):
            self.skipped["refused connections"] += 1
        if router or isinstance(error, Refused):  # A port scan is no news.
            complaint = f"dropped {who}: {error}"
            if router or complaint != self._complaint:
                log.warning("%s", complaint)
            self._complaint = complaint
        self._close(link)

    def _close(self, link: Link) -> None:
        link.close()
        del self._deadlines[link]
        self._joined.pop(link, None)
