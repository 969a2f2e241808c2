"""A chunk as msgpack, for recordings, the daemon's tap and the network."""

from functools import lru_cache
from typing import Any

import msgpack
import numpy as np

from csi_agent.common.batch import Batch, Chunk, Layout
from csi_agent.common.losses import UNUSABLE
from csi_agent.errors import UserError

MAX_TONES, MAX_ANTENNAS, MAX_BATCHES = 4096, 8, 4096
MAX_SECONDS, MAX_VALUE = 1e10, 1e15  # Beyond these, later arithmetic would overflow.
_OPTIONAL = ("fault", "board", "unplaced")


def pack(chunk: Chunk) -> bytes:
    return msgpack.packb([_pack_batch(batch) for batch in chunk])


def unpack(packed: bytes) -> Chunk:
    """Anything that `pack` could not have made from sound packets is a `UserError`."""
    try:
        batches = msgpack.unpackb(packed, use_list=False, max_array_len=MAX_BATCHES)
        _need(isinstance(batches, tuple), "a list of batches")
        return [batch for batch in map(_unpack_batch, batches) if len(batch)]
    except (ValueError, TypeError, KeyError, msgpack.UnpackException) as error:
        raise UserError(f"malformed CSI batches ({type(error).__name__}: {error})") from error


def _need(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"expected {what}")


def _pack_batch(batch: Batch) -> dict[str, Any]:
    layout = batch.layout
    values = np.ascontiguousarray(batch.csi, "<c8").view("<f4")
    with np.errstate(invalid="ignore"):
        integers = values.astype("<i2")  # Most radios give integers, which take half the room.
    exact = np.array_equal(integers, values)
    return {
        "radio": layout.radio,
        "tones": layout.tones.astype("<i2").tobytes(),
        "valid": layout.valid.astype("u1").tobytes(),
        "antennas": [int(antenna) for antenna in layout.antennas],
        "width_mhz": int(layout.width_mhz),
        "channel": int(layout.channel),
        "spacing_hz": float(layout.spacing_hz),
        "streams": batch.csi.shape[3],
        "values": "int16" if exact else "float32",
        "csi": (integers if exact else values).tobytes(),
        "t": batch.t.astype("<f8").tobytes(),
        "rssi": batch.rssi.astype("<f4").tobytes(),
        "sender": batch.sender.astype("<u8").tobytes(),
    } | {name: value for name in _OPTIONAL if (value := getattr(layout, name))}


@lru_cache(maxsize=256, typed=True)
def _layout(
    radio: str,
    tone_bytes: bytes,
    valid_bytes: bytes,
    antennas: tuple[int, ...],
    width_mhz: int,
    channel: int,
    spacing_hz: float,
    fault: str | None,
    board: str | None,
    unplaced: bool | None,
) -> Layout:
    tones = np.frombuffer(tone_bytes, "<i2").astype(np.int16)
    valid = np.frombuffer(valid_bytes, "u1") != 0
    _need(isinstance(radio, str) and radio.isalnum() and len(radio) <= 32, "a radio's name")
    _need(0 < len(tones) == len(valid) <= MAX_TONES, f"1 to {MAX_TONES} tones, each with a flag")
    _need(len(set(tones[valid].tolist())) == valid.sum(), "no valid tone twice")
    _need(all(type(n) is int for n in (*antennas, width_mhz, channel)), "whole numbers")
    _need(
        antennas and antennas == tuple(n for n in range(MAX_ANTENNAS) if n in antennas),
        f"ascending antennas below {MAX_ANTENNAS}",
    )
    _need(0 < width_mhz <= 2560 and 0 <= channel < 1000, "a WiFi channel and width")
    _need(1e3 <= spacing_hz <= 1e7, "a tone spacing in Hz")
    _need(board is None or (isinstance(board, str) and board.isprintable()), "a board's name")
    fault = fault if fault in UNUSABLE else None  # A later version may know more.
    tones.flags.writeable = valid.flags.writeable = False
    band = width_mhz, channel, float(spacing_hz)
    return Layout(radio, tones, valid, antennas, *band, fault, board, bool(unplaced))


def _unpack_batch(fields: dict[str, Any]) -> Batch:
    names = ("radio", "tones", "valid", "antennas", "width_mhz", "channel", "spacing_hz")
    layout = _layout(*(fields[name] for name in names), *map(fields.get, _OPTIONAL))
    streams = fields["streams"]
    t = np.frombuffer(fields["t"], "<f8").astype(np.float64)
    rssi = np.frombuffer(fields["rssi"], "<f4").astype(np.float32)
    sender = np.frombuffer(fields["sender"], "<u8").astype(np.uint64)
    stored = {"int16": "<i2", "float32": "<f4"}[fields["values"]]
    values = np.frombuffer(fields["csi"], stored).astype(np.float32)
    _need(type(streams) is int and 0 < streams <= MAX_ANTENNAS, f"1 to {MAX_ANTENNAS} streams")
    _need(len(t) == len(rssi) == len(sender), "a time, RSSI and sender for each packet")
    _need((np.abs(t) <= MAX_SECONDS).all() and (t[1:] >= t[:-1]).all(), "times that never go back")
    _need(stored == "<i2" or (np.abs(values) <= MAX_VALUE).all(), "finite values")
    _need(not np.isinf(rssi).any() and (sender < 2**48).all(), "RSSI in dBm, 48-bit addresses")
    shape = (len(t), len(layout.tones), len(layout.antennas), streams)
    return Batch(layout, values.view(np.complex64).reshape(shape), t, rssi, sender)
