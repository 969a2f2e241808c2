"""CSI that a remote receiver posts: checked, decoded, and handed on under that receiver's name."""

import math
import re
from array import array
from contextlib import suppress
from typing import Annotated, Any, TypedDict
from weakref import WeakKeyDictionary

import numpy as np
from aiohttp import web

from csi_agent.common.batch import TONE_SPACING_HZ, Batch, Chunk, Layout
from csi_agent.common.link import parse_sender
from csi_agent.common.schema import Name, Within, check
from csi_agent.errors import UserError
from csi_agent.formats.packing import MAX_ANTENNAS, pack, unpack
from csi_agent.serving.daemon.home import Home
from csi_agent.serving.daemon.hub import Hub
from csi_agent.serving.network.http.bodies import Bodies
from csi_agent.serving.network.http.guard import Refusal, respond
from csi_agent.serving.network.http.posters import Posters, Refusals
from csi_agent.serving.network.messages import MAX_ITEMS

MAX_BYTES = 2 << 20
MAX_SPAN_S = 10
WRONG_TOKEN = "its token is wrong or missing; give it this agent's, as `token` under [send]"

Antennas = Annotated[int, Within(1, MAX_ANTENNAS)]


class About(TypedDict):
    receiver: Name
    instance: str | None
    simulated: bool | None


class Packet(TypedDict):
    t: float
    csi: list
    rssi: float | None
    sender: str | None


class Radio(TypedDict, total=False):
    rx: Antennas
    tx: Antennas
    radio: str
    channel: int
    width_mhz: int
    spacing_hz: float


class Plain(Radio):
    tones: Annotated[list[Annotated[int, Within(1 - 2**15, 2**15 - 1)]], Within(1, MAX_ITEMS)]
    packets: list


class Posts:
    def __init__(self, home: Home, bodies: Bodies) -> None:
        self._home = home
        self._bodies = bodies
        self._has_local_receivers = bool(home.config.sources)
        self._posters: WeakKeyDictionary[Hub, Posters] = WeakKeyDictionary()
        self._refusals = Refusals()
        home.refused = self._refusals.latest

    async def serve(self, request: web.Request) -> web.Response:
        post = await self._bodies.read(request, MAX_BYTES)
        about: About = check(post, About, "the post")
        request["receiver"] = about["receiver"]  # for `note_refusal`
        return respond({"packets": self.take(about, post, request.remote or "")})

    def take(self, about: About, post: dict[str, Any], address: str) -> int:
        """Gives the number of packets."""
        name = about["receiver"]
        if self._has_local_receivers and re.fullmatch(r"[0-9.]+", name):
            raise UserError(f"{name!r} is the name of a local receiver; put a letter in it")
        chunk, hub = decode(post), self._home.hub_of(name)
        if not hub:
            self._home.sink.put(name, chunk, False)  # which lists it as found
            raise Refusal(409, f"{name!r} is in no room yet; assign it to one", None)
        posters = self._posters.setdefault(hub, Posters(self._has_local_receivers))
        chunk = posters.admit(name, address, about["instance"], chunk, _is_taught(hub, name))
        hub.room.simulated |= bool(about["simulated"])
        if chunk and not self._home.sink.put(name, chunk, False):
            raise Refusal(503, "the agent cannot keep up; send fewer packets")
        return sum(map(len, chunk))

    def note_refusal(self, request: web.Request, refusal: UserError) -> None:
        cause = getattr(refusal, "cause", "bad_post")
        if cause and (request.method, request.path) == ("POST", "/csi"):
            why = WRONG_TOKEN if cause == "wrong_token" else str(refusal)
            self._refusals.note(request.get("receiver"), request.remote or "", cause, why)


def _is_taught(hub: Hub, name: str) -> bool:
    health = hub.room.report["receivers"].get(name)
    return not health or health["state"] != "not_taught"


def decode(post: dict[str, Any]) -> Chunk:
    """Plain packets go through the packed form too, so that both meet the same checks."""
    packed = check(post["chunk"], bytes, "`chunk`") if "chunk" in post else pack(_plain(post))
    chunk = unpack(packed)
    span_s = max(b.t[-1] for b in chunk) - min(b.t[0] for b in chunk) if chunk else 0
    if span_s > MAX_SPAN_S:
        shown_s = max(span_s, MAX_SPAN_S + 0.001)  # never rounded down to the limit
        raise UserError(
            f"the packets span {shown_s:.5g} s, and a post takes at most {MAX_SPAN_S}; "
            "give `t` in seconds, and post at least once a second"
        )
    return chunk


def _plain(post: dict[str, Any]) -> Chunk:
    fields = check(post, Plain, "the post")
    tones, rx, tx = fields["tones"], fields.get("rx", 1), fields.get("tx", 1)
    if len(fields["packets"]) > MAX_ITEMS:
        raise UserError(f"a post takes at most {MAX_ITEMS} packets; post more often")
    packets = check(fields["packets"], list[Packet], "`packets`")
    packets.sort(key=lambda packet: packet["t"])
    layout = Layout(
        fields.get("radio", "remote"),
        np.array(tones, np.int16),
        np.ones(len(tones), bool),
        tuple(range(rx)),
        fields.get("width_mhz", 20),
        fields.get("channel", 0),
        fields.get("spacing_hz", TONE_SPACING_HZ),
    )
    csi = _matrices([packet["csi"] for packet in packets], (len(tones), rx, tx))
    t, rssi = (np.array([packet.get(key) for packet in packets], float) for key in ("t", "rssi"))
    senders = [parse_sender(p["sender"]) if p.get("sender") else 0 for p in packets]
    return [Batch(layout, csi, t, rssi, np.array(senders, np.uint64))]


def _matrices(rows: list[list], shape: tuple[int, int, int]) -> np.ndarray:
    size, values = 2 * math.prod(shape), array("f")
    with suppress(TypeError, OverflowError):
        if all(len(row) == size for row in rows):
            for row in rows:
                values.fromlist(row)
            return np.frombuffer(values, np.complex64).reshape(-1, *shape)
    raise UserError(
        f"expected each `csi` as {size} numbers in one list: real then imaginary, "
        f"for each tx ({shape[2]}) of each rx ({shape[1]}) of each tone ({shape[0]})"
    )
