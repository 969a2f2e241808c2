import re
import subprocess

import pytest

from support import ROOT, program

NATIVE = ROOT / "agent/csi_agent/native"
FLAGS = ["-O3", "-fno-math-errno", "-fno-trapping-math", "-fopenmp-simd"]


@pytest.mark.parametrize(
    ("name", "loops"),
    [("intel5300", 1), ("atheros", 1), ("feitcsi", 1), ("nexmon", 2), ("band", 1), ("sanitise", 4)],
)
def test_hot_loops_use_neon(name, loops):
    compiler = program("aarch64-linux-gnu-gcc")
    command = [compiler, *FLAGS, "-fopt-info-vec-optimized", "-S", "-o-", NATIVE / f"{name}.c"]
    notes = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert len(set(re.findall(r"\.c:(\d+):.*loop vectorized using 16 byte", notes))) >= loops, notes
