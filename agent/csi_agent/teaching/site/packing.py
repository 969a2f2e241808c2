"""Arrays and samples as values that msgpack can carry, checked on the way back in."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Annotated, Any

import numpy as np

from csi_agent.common.schema import Within, check
from csi_agent.errors import UserError
from csi_agent.estimating.contract import Second
from csi_agent.sensing.features.sample import MAX_PACKETS, MAX_TONES, Sample

MAX_RUN_S = 64
PLAIN_TYPE = re.compile(r"[<>|][biufcU][0-9]{1,9}")


def pack_array(array: np.ndarray) -> list:
    return [array.dtype.str, list(array.shape), array.tobytes()]


def unpack_array(packed: Any) -> np.ndarray:
    """A read-only array of numbers or text, never of objects."""
    try:
        dtype, shape, content = packed
        if PLAIN_TYPE.fullmatch(dtype):
            return np.frombuffer(content, dtype).reshape(shape)
    except (TypeError, ValueError, OverflowError):
        pass
    raise UserError("expected an array as [type, shape, bytes]")


def pack_arrays(arrays: dict[str, np.ndarray]) -> dict[str, list]:
    return {name: pack_array(array) for name, array in arrays.items()}


def unpack_arrays(packed: Any) -> dict[str, np.ndarray]:
    return {name: unpack_array(each) for name, each in check(packed, dict, "the arrays").items()}


def pack_runs(seconds: Iterable[Second]) -> Iterator[list]:
    """Features, stacked in runs of like seconds: a large site has too many to pack one by one."""

    def form(second: Second) -> list:
        return [
            (name, key, a.shape) for name, arrays in second.items() for key, a in arrays.items()
        ]

    for _, alike in groupby(seconds, form):
        while run := list(islice(alike, MAX_RUN_S)):
            stacks = {
                name: pack_arrays({key: np.stack([s[name][key] for s in run]) for key in arrays})
                for name, arrays in run[0].items()
            }
            yield [len(run), stacks]


def unpack_run(packed: Any) -> list[Second]:
    length, stacks = check(packed, tuple[Annotated[int, Within(1, MAX_RUN_S)], dict], "a run")
    run: list[Second] = [{name: {} for name in stacks} for _ in range(length)]
    for name, arrays in stacks.items():
        for key, stack in unpack_arrays(arrays).items():
            for second, array in zip(run, stack, strict=True):
                second[name][key] = array
    return run


def pack_sample(sample: Sample) -> list:
    """Most radios give small whole numbers. These are stored as int8 or int16, without loss."""
    parts: np.ndarray = sample.csi.view(np.float32).reshape(*sample.csi.shape, 2)
    peak = np.abs(parts).max()
    if peak < 2**15 and np.array_equal(whole := parts.astype(np.int16), parts):
        parts = whole.astype(np.int8) if whole.min() >= -128 and whole.max() < 128 else whole
    return [pack_array(array) for array in (parts, sample.t, sample.rssi, sample.tones)]


def unpack_sample(packed: Any) -> Sample:
    if not isinstance(packed, list | tuple) or len(packed) != 4:
        raise UserError("expected a sample as [csi, t, rssi, tones]")
    parts, t, rssi, tones = arrays = [unpack_array(array) for array in packed]
    sound = (
        all(array.dtype.kind in "if" and array.size for array in arrays)
        and (parts.ndim, parts.shape[-1:]) == (5, (2,))
        and t.shape == rssi.shape == parts.shape[:1] <= (MAX_PACKETS,)
        and tones.shape == parts.shape[1:2] <= (MAX_TONES,)
    )
    if not sound:
        raise UserError(f"a sample's arrays do not fit together: {[a.shape for a in arrays]}")
    finite = parts.dtype.kind == "i" or np.isfinite(parts).all()
    if not (finite and _ascending(t, 0, 1) and _ascending(tones, -(2**15), 2**15)):
        raise UserError("a sample needs finite values, and ascending times (0 to 1) and tones")
    parts, t, rssi, tones = (array.astype(np.float32) for array in arrays)
    return Sample(parts.view(np.complex64)[..., 0], t, rssi, tones)


def _ascending(values: np.ndarray, low: float, high: float) -> bool:
    return low <= values[0] and values[-1] <= high and bool((values[1:] >= values[:-1]).all())
