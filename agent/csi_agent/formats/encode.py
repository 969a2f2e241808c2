"""Batches as the Intel 5300 and Atheros tools log them, with values rounded and clipped."""

from typing import Literal

import numpy as np

from csi_agent.common.batch import Batch

# Near the start of a file, this says that no radio measured it.
SIMULATED_MARK = b"simulated by csi-agent"
_DATA_FRAME = b"\x08\x00"


def _integers(csi: np.ndarray, bits: int) -> np.ndarray:
    """int16 [..., (re, im)]."""
    parts = np.stack([csi.real, csi.imag], axis=-1)
    return np.clip(np.rint(parts), -(1 << bits - 1), (1 << bits - 1) - 1).astype(np.int16)


def _microseconds(batch: Batch) -> np.ndarray:
    return np.rint(batch.t * 1e6).astype(np.int64) % 2**32


def _rssi(batch: Batch, offset_db: float) -> np.ndarray:
    return np.clip(np.rint(np.nan_to_num(batch.rssi, nan=-50) + offset_db), 1, 127)


def _records(count: int, *fields: tuple[str, object]) -> bytes:
    """Packed records of (dtype, a value for all or for each)."""
    records = np.zeros(count, [(str(i), dtype) for i, (dtype, _) in enumerate(fields)])
    for i, (_, value) in enumerate(fields):
        records[str(i)] = value
    return records.tobytes()


def intel5300(batch: Batch, simulated: bool = False) -> bytes:
    count, tones, rx, tx = batch.csi.shape
    values = _integers(batch.csi, 8).astype(np.uint8).reshape(count, tones, 2 * rx * tx)
    bits = np.pad(np.unpackbits(values, axis=2, bitorder="little"), [(0, 0), (0, 0), (3, 0)])
    matrix = np.packbits(bits.reshape(count, tones * bits.shape[2]), axis=1, bitorder="little")
    size, antennas, gain_db = matrix.shape[1], batch.layout.antennas, 56
    heard = np.isin(range(3), antennas)
    records = _records(
        count,
        (">u2", 21 + size),
        ("u1", 0xBB),
        ("<u4", _microseconds(batch)),
        ("<u4", np.arange(count) % 2**16),
        ("2u1", (rx, tx)),
        ("3u1", _rssi(batch, 44 + gain_db - 10 * np.log10(rx))[:, None] * heard),
        ("i1", -127),  # noise: unknown
        ("u1", gain_db),
        ("u1", sum(antenna << 2 * row for row, antenna in enumerate(antennas))),
        ("<u2", size),
        ("<u2", 0x100 | 8 * (tx - 1) | (0x800 if batch.layout.width_mhz == 40 else 0)),
        (f"{size}u1", matrix),
    )
    if not simulated:
        return records
    frame = b"\xc1" + _DATA_FRAME.ljust(24, b"\0") + SIMULATED_MARK
    return len(frame).to_bytes(2, "big") + frame + records


def atheros(
    batch: Batch, order: Literal["little", "big"] = "little", simulated: bool = False
) -> bytes:
    count, tones, rx, tx = batch.csi.shape
    values = _integers(batch.csi.swapaxes(2, 3), 10)[..., ::-1].astype(np.int64) & 0x3FF
    words = (values.reshape(count, tones * rx * tx // 2, 4) << [0, 10, 20, 30]).sum(axis=2)
    size = 5 * words.shape[1]
    packed = words.astype("<u8")[..., None].view(np.uint8)[..., :5].reshape(count, size)
    body = SIMULATED_MARK if simulated else b""
    channel, end = batch.layout.channel, "<" if order == "little" else ">"
    rssi = _rssi(batch, 95)
    return _records(
        count,
        (f"{end}u2", 25 + size + 24 + len(body)),
        (f"{end}u8", _microseconds(batch)),
        (f"{end}u2", size),
        (f"{end}u2", 5 * channel + (2407 if channel <= 14 else 5000)),
        ("7u1", (0, 0, 0x80 + 8 * (tx - 1), tones > 56, tones, rx, tx)),
        ("u1", rssi),
        ("3u1", np.where(np.isin(range(3), batch.layout.antennas), rssi[:, None], 0x80)),
        (f"{end}u2", 24 + len(body)),
        (f"{size}u1", packed),
        ("S10", _DATA_FRAME),
        ("6u1", batch.sender.astype(">u8")[:, None].view(np.uint8)[:, 2:]),
        (f"S{8 + len(body)}", bytes(8) + body),
    )
