"""A whole capture as one array, and the other way: a recording from arrays."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike

from csi_agent.common.batch import TONE_SPACING_HZ, Batch, Chunk, Layout, joined
from csi_agent.common.link import format_sender, parse_sender
from csi_agent.errors import UserError
from csi_agent.formats import packing, recording
from csi_agent.formats.capture import Capture

CHUNK_BYTES = 1 << 20


def load(
    path: str | os.PathLike[str], chip: str | None = None, sender: str | int | None = None
) -> Batch:
    """A capture's busiest series, or `sender`'s, with only its valid tones, ascending."""
    wanted = None if sender is None else int(_senders(sender, 1)[0])
    series: dict[tuple, list[Batch]] = defaultdict(list)
    for chunk in Capture(path, chip).chunks():
        for batch in map(valid_tones, chunk):
            for address, part in batch.by_sender() if batch.csi.size else ():
                if wanted in (None, address):
                    series[address, part.layout.key, part.csi.shape[3]].append(part)
    if not series:
        whose = f" from {format_sender(wanted)}" if wanted else ""
        raise UserError(f"{path} has no usable packet{whose}; `csi-agent inspect` says what it has")
    return joined(max(series.values(), key=lambda parts: sum(map(len, parts))))


def valid_tones(batch: Batch) -> Batch:
    layout = batch.layout
    stored = layout.valid_ascending()
    narrow = replace(layout, tones=layout.tones[stored], valid=layout.valid[stored])
    return replace(batch, layout=narrow, csi=batch.csi.take(stored, axis=1))


def write(
    path: str | os.PathLike[str],
    csi: ArrayLike | Batch | Iterable[Batch],
    t: ArrayLike | None = None,
    *,
    rate_hz: float | None = None,
    tones: ArrayLike | None = None,
    rssi: ArrayLike | None = None,
    sender: str | ArrayLike | None = None,
    radio: str = "other",
    channel: int = 0,
    width_mhz: int = 20,
    spacing_hz: float = TONE_SPACING_HZ,
    overwrite: bool = False,
) -> None:
    """Saves `csi` [packet, tone, rx, tx] as a recording, whole or not at all.

    The last two axes may be left out. Give each packet's time `t` in seconds, or `rate_hz`. Tones
    that are always zero are marked as not valid. `csi` can also be what `load` or `read` gave.
    """
    items = [csi] if isinstance(csi, Batch) else csi
    if isinstance(items, Iterator):
        items = list(items)
    if isinstance(items, list | tuple) and items and isinstance(items[0], Batch):
        batches = list(items)
    else:
        values = _matrices(items)
        count, size, rx, _ = values.shape
        indices = np.arange(size) - size // 2 if tones is None else _column("tones", tones, size)
        if (indices % 1).any() or not (np.abs(indices) < 2**15).all():
            raise UserError("expected whole numbers for `tones`, with 0 at the channel's centre")
        valid, antennas = np.abs(values).max(axis=(0, 2, 3)) > 0, tuple(range(rx))
        band = width_mhz, channel, spacing_hz
        layout = Layout(radio, indices.astype(np.int16), valid, antennas, *band)
        levels = _column("rssi", np.nan if rssi is None else rssi, count).astype(np.float32)
        senders = _senders(sender, count)
        batches = [Batch(layout, values, _times(t, rate_hz, count), levels, senders)]
    _save(Path(path), batches, overwrite)


def _matrices(csi: object) -> np.ndarray:
    expected = "expected numbers for `csi`, as [packet, tone] or [packet, tone, rx, tx]"
    try:
        values = np.asarray(csi, np.complex64)
    except (TypeError, ValueError) as error:
        raise UserError(f"{expected} ({error})") from None
    if not (2 <= values.ndim <= 4 and values.size):
        raise UserError(f"{expected}; its shape is {values.shape}")
    if not np.isfinite(values).all():
        raise UserError("`csi` holds NaN or infinite values; leave those packets out")
    return values.reshape(*values.shape, *[1] * (4 - values.ndim))


def _column(name: str, values: ArrayLike, size: int) -> np.ndarray:
    try:
        return np.broadcast_to(np.asarray(values, float), size)
    except (TypeError, ValueError):
        raise UserError(f"expected {size} numbers for `{name}`, to match `csi`") from None


def _senders(sender: str | ArrayLike | None, count: int) -> np.ndarray:
    if sender is None or isinstance(sender, str):
        sender = parse_sender(sender) if sender else 0
    addresses = _column("sender", sender, count)
    if not ((addresses >= 0) & (addresses < 2**48) & (addresses == addresses.round())).all():
        raise UserError("expected an address for `sender`, as text or as an integer of 48 bits")
    return addresses.astype(np.uint64)


def _times(t: ArrayLike | None, rate_hz: float | None, count: int) -> np.ndarray:
    if t is None and rate_hz is not None and rate_hz > 0:
        return np.arange(count) / rate_hz
    if t is None or rate_hz is not None:
        raise UserError("expected either `t`, each packet's time in seconds, or a `rate_hz`")
    times = _column("t", t, count)
    if count > 1 and not ((np.diff(times) >= 0).all() and times[-1] > times[0]):
        raise UserError("expected `t` to rise from packet to packet; sort the packets by time")
    return times - times[0]


def _chunks(batches: list[Batch]) -> Iterator[Chunk]:
    """Cuts batches, which may overlap in time, into stretches that do not."""
    t = np.sort(np.concatenate([batch.t for batch in batches]))
    packets = max(CHUNK_BYTES * len(t) // sum(batch.csi.nbytes for batch in batches), 1)
    edges = np.unique(t[packets::packets])
    chunks: list[Chunk] = [[] for _ in range(len(edges) + 1)]
    for batch in batches:
        numbers, starts = np.unique(edges.searchsorted(batch.t, "right"), return_index=True)
        for number, start, end in zip(numbers, starts, [*starts[1:], None], strict=True):
            chunks[number].append(batch[start:end])
    return filter(None, chunks)


def _save(path: Path, batches: list[Batch], overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists; choose another name, or pass overwrite=True")
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
            with recording.Writer(Path(folder, path.name)) as writer:
                for chunk in _chunks(batches):
                    packing.unpack(packing.pack(chunk))  # Refuse what no reader would take.
                    writer.write(chunk)
            writer.path.replace(path)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
