"""CSI that a remote receiver posts: checked, decoded, and handed on under that receiver's name."""

import math
import re
import time
from array import array
from contextlib import suppress
from typing import Any

import numpy as np

from csi_agent.batch import TONE_SPACING_HZ, Batch, Chunk, Layout
from csi_agent.daemon.hub import Hub
from csi_agent.errors import UserError
from csi_agent.features.recent import HOLD_S
from csi_agent.formats.packing import MAX_ANTENNAS, pack, unpack
from csi_agent.label import plain_name
from csi_agent.link import parse_sender
from csi_agent.network.http.guard import Refusal
from csi_agent.network.messages import MAX_ITEMS, shaped
from csi_agent.sensing.timeline import MAX_RECEIVERS

MAX_BYTES = 2 << 20
MAX_SPAN_S = 10
POST = {"receiver": str, "instance?": str, "simulated?": bool}
PLAIN = {
    "tones": [int],
    "packets": list,
    "rx?": int,
    "tx?": int,
    "radio?": str,
    "channel?": int,
    "width_mhz?": int,
    "spacing_hz?": float,
}
PACKET = {"t": float, "csi": list, "rssi?": (float, None), "sender?": (str, None)}


class Posts:
    def __init__(self, hub: Hub, has_local_receivers: bool) -> None:
        self._hub = hub
        self._has_local_receivers = has_local_receivers
        self._owners: dict[str, tuple[object, float]] = {}  # who uses a name, and when it last did

    def take(self, post: Any, address: str | None) -> int:
        """Gives the number of packets."""
        about = shaped(post, POST, "the post")
        name = plain_name("the receiver", about["receiver"])
        if self._has_local_receivers and re.fullmatch(r"[0-9.]+", name):
            raise UserError(f"{name!r} is the name of a local receiver; put a letter in it")
        chunk = decode(post)
        self._claim(name, (address, about.get("instance")))
        self._hub.room.simulated |= about.get("simulated", False)
        if chunk and not self._hub.inbox.put(name, chunk):
            raise Refusal(503, "the agent cannot keep up; send fewer packets")
        return sum(map(len, chunk))

    def _claim(self, name: str, owner: object) -> None:
        """Two receivers under one name would look like a crowd."""
        now = time.monotonic()
        self._owners = {n: use for n, use in self._owners.items() if now - use[1] <= HOLD_S}
        if self._owners.get(name, (owner,))[0] != owner:
            raise Refusal(409, f"another receiver is posting as {name!r}; give each its own name")
        if name not in self._owners and len(self._owners) >= MAX_RECEIVERS:
            raise Refusal(409, f"a room takes at most {MAX_RECEIVERS} receivers")
        self._owners[name] = owner, now


def decode(post: dict[str, Any]) -> Chunk:
    """Plain packets go through the packed form too, so that both meet the same checks."""
    packed = shaped(post["chunk"], bytes, "`chunk`") if "chunk" in post else pack(_plain(post))
    chunk = unpack(packed)
    span_s = max(b.t[-1] for b in chunk) - min(b.t[0] for b in chunk) if chunk else 0
    if span_s > MAX_SPAN_S:
        raise UserError(
            f"the packets span {span_s:.0f} s, and a post takes {MAX_SPAN_S}; "
            "give `t` in seconds, and post at least once a second"
        )
    return chunk


def _plain(post: dict[str, Any]) -> Chunk:
    fields = shaped(post, PLAIN, "the post")
    tones, rx, tx = fields["tones"], fields.get("rx", 1), fields.get("tx", 1)
    if not (
        tones and max(map(abs, tones)) < 2**15 and 0 < min(rx, tx) <= max(rx, tx) <= MAX_ANTENNAS
    ):
        raise UserError(f"expected `tones` about 0, and `rx` and `tx` from 1 to {MAX_ANTENNAS}")
    if len(fields["packets"]) > MAX_ITEMS:
        raise UserError(f"a post takes at most {MAX_ITEMS} packets; post more often")
    packets = [shaped(packet, PACKET, "a packet") for packet in fields["packets"]]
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
