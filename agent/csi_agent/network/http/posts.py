"""CSI that a remote receiver posts: checked, decoded, and handed on under that receiver's name."""

import re
import time
from typing import Any

import numpy as np

from csi_agent.batch import TONE_SPACING_HZ, Batch, Chunk, Layout
from csi_agent.daemon.hub import Hub
from csi_agent.errors import UserError
from csi_agent.features.recent import HOLD_S
from csi_agent.formats.packing import pack, unpack
from csi_agent.label import plain_name
from csi_agent.link import parse_sender
from csi_agent.network.http.guard import Refusal
from csi_agent.network.messages import shaped
from csi_agent.sensing.timeline import MAX_RECEIVERS

MAX_BYTES = 2 << 20
MAX_SPAN_S = 10
MAX_PACKETS = 8192
POST = {"receiver": str, "instance?": str, "simulated?": bool}
PACKETS = {
    "tones": [int],
    "packets": list,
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
    packed = shaped(post["chunk"], bytes, "`chunk`") if "chunk" in post else pack(_batches(post))
    chunk = unpack(packed)
    span_s = max(b.t[-1] for b in chunk) - min(b.t[0] for b in chunk) if chunk else 0
    if span_s > MAX_SPAN_S:
        raise UserError(
            f"the packets span {span_s:.0f} s, and a post takes {MAX_SPAN_S}; "
            "give `t` in seconds, and post at least once a second"
        )
    return chunk


def _batches(post: dict[str, Any]) -> Chunk:
    fields = shaped(post, PACKETS, "the post")
    tones = fields["tones"]
    if len(fields["packets"]) > MAX_PACKETS or not all(abs(tone) < 2**15 for tone in tones):
        raise UserError(f"expected up to {MAX_PACKETS} packets, and tones counted from the centre")
    packets = [shaped(packet, PACKET, "a packet") for packet in fields["packets"]]
    by_shape: dict[tuple[int, ...], list[dict]] = {}
    for packet in sorted(packets, key=lambda packet: packet["t"]):
        packet["csi"] = _matrix(packet["csi"], len(tones))
        by_shape.setdefault(packet["csi"].shape, []).append(packet)
    return [_batch(fields, alike) for alike in by_shape.values()]


def _matrix(nested: list, tones: int) -> np.ndarray:
    try:
        parts = np.array(nested)
    except ValueError:  # Its rows differ in length.
        parts = np.empty(0)
    if parts.dtype.kind not in "if" or parts.shape[::3] != (tones, 2) or parts.ndim != 4:
        raise UserError(
            f"expected `csi` as [tone][rx][tx][real, imaginary], in numbers, with {tones} tones"
        )
    with np.errstate(over="ignore"):
        return parts.astype(np.float32).view(np.complex64)[..., 0]


def _batch(fields: dict[str, Any], packets: list[dict]) -> Batch:
    csi = np.stack([packet["csi"] for packet in packets])
    layout = Layout(
        fields.get("radio", "remote"),
        np.array(fields["tones"], np.int16),
        np.ones(csi.shape[1], bool),
        tuple(range(csi.shape[2])),
        fields.get("width_mhz", 20),
        fields.get("channel", 0),
        fields.get("spacing_hz", TONE_SPACING_HZ),
    )
    senders = [parse_sender(p["sender"]) if p.get("sender") else 0 for p in packets]
    t, rssi = (np.array([packet.get(key) for packet in packets], float) for key in ("t", "rssi"))
    return Batch(layout, csi, t, rssi, np.array(senders, np.uint64))
