from contextlib import nullcontext

import msgpack
import numpy as np
import pytest

from csi_agent.errors import UserError
from csi_agent.sensing.features.sample import Sample
from csi_agent.teaching.site.packing import pack_array, pack_sample, unpack_array, unpack_sample


@pytest.mark.parametrize(
    ("value", "bytes_each"), [(127 - 128j, 2), (128, 4), (-32767j, 4), (40_000, 8), (0.5, 8)]
)
def test_samples_come_back_exactly_from_the_smallest_type_that_holds_them(value, bytes_each):
    csi = np.full((50, 30, 3, 2), value, np.complex64)
    t, tones = np.linspace(0, 1, 50, dtype=np.float32), np.arange(30, dtype=np.float32)
    sample = Sample(csi, t, np.full(50, np.nan, np.float32), tones)
    content = msgpack.packb(pack_sample(sample))
    back = unpack_sample(msgpack.unpackb(content))
    assert len(content) // csi.size == bytes_each
    assert back.csi.flags.c_contiguous
    for name, array in vars(sample).items():
        np.testing.assert_array_equal(getattr(back, name), array, strict=True)


@pytest.mark.parametrize(
    "packed",
    [
        ["|O", [1], bytes(8)],
        ["<f4", [2], bytes(4)],
        ["<f4", [2**70], b""],
        7,
        ["<f3", [], b""],
        [",f4", [], b""],
    ],
)
def test_objects_and_wrong_sizes_are_refused(packed):
    with pytest.raises(UserError):
        unpack_array(packed)


@pytest.mark.parametrize("part", range(4))
def test_a_sample_with_nan_is_refused_except_for_its_rssi(part):
    arrays = [np.zeros(shape, np.float32) for shape in ((3, 4, 1, 1, 2), 3, 3, 4)]
    arrays[part][1] = np.nan
    with nullcontext() if part == 2 else pytest.raises(UserError):
        unpack_sample([pack_array(array) for array in arrays])
