import re
import subprocess

import numpy as np
import pytest

from formats import wire
from support import ROOT, program

FLAGS = ["-O3", "-fno-math-errno", "-fno-trapping-math", "-fopenmp-simd"]


@pytest.mark.parametrize(
    ("name", "loops"),
    [("intel5300", 1), ("atheros", 1), ("feitcsi", 1), ("nexmon", 2), ("band", 1), ("sanitise", 4)],
)
def test_hot_loops_use_neon(name, loops):
    compiler = program("aarch64-linux-gnu-gcc")
    command = [
        compiler,
        *FLAGS,
        "-fopt-info-vec-optimized",
        "-S",
        "-o-",
        f"-I{wire.NATIVE}",
        *wire.NATIVE.glob(f"*/{name}.c"),
    ]
    notes = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert len(set(re.findall(r"\.c:(\d+):.*loop vectorized using 16 byte", notes))) >= loops, notes


def test_a_big_endian_32_bit_cpu_decodes_the_same(tmp_path):
    sources, binary = [ROOT / "tests/formats/dump.c", *wire.C_SOURCES], tmp_path / "dump"
    flags = ["-O1", "-static", "-Wall", "-Wextra", "-Werror", "-fopenmp-simd", "-I", wire.NATIVE]
    subprocess.run(
        [program("mips-linux-gnu-gcc"), *flags, *sources, "-lm", "-o", binary], check=True
    )
    for name, (make, pieces) in wire.streams().items():
        content = b"".join(pieces)
        printed = subprocess.check_output(
            [program("qemu-mips-static"), binary, name], input=content
        )
        (batch,) = make().feed(content)
        values = batch.csi.view(np.float32).reshape(len(batch), -1)
        expected = np.column_stack([batch.t, batch.sender, values])
        np.testing.assert_array_equal(np.loadtxt(printed.splitlines())[: len(batch)], expected)
