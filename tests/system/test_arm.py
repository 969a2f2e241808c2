"""The agent on other CPUs and C libraries. qemu shows that it is right there, not how fast."""

import json
import sys

import pytest

from support import ROOT, data, program
from system.roots import debian, describe_a_pi, run, wheels

# One process, because importing NumPy under qemu takes longer than the work.
ADAPT_AND_REPLAY = """
import sys
from csi_agent.cli import main
room, site = sys.argv[1:]
for count in "04":
    lesson = ["--count", count, "--from", f"{room}/{count}.dat"]
    assert not main(["adapt", "--samples", "20", *lesson, "--site", site])
for count in "04":
    assert not main(["replay", f"{room}/{count}.dat", "--site", site, "--json"])
"""


def compile_helper(checkout, compiler, flags):
    settings = {"CC": program(compiler), "LDSHARED": f"{compiler} -shared", "CFLAGS": flags}
    run(sys.executable, "setup.py", "build_ext", "--inplace", cwd=checkout, **settings)
    return next(checkout.glob("agent/csi_agent/native/_helper*.so"))


def emulated_python(checkout, root, triplet, cpu, *variables):
    (headers,) = root.glob("usr/include/python3.*")
    compile_helper(checkout, f"{triplet}-gcc", f"-I{headers} -idirafter {root}/usr/include")
    qemu = program(f"qemu-{triplet.partition('-')[0]}-static")
    return ["env", *variables, qemu, "-cpu", cpu, "-L", root, root / "usr/bin/python3"]


def raspberry_pi(checkout):
    """A Pi 4's CPU, with the wheels that pip would take.

    On qemu's default CPU, which has SME, LiteRT's results are wrong.
    """
    root = debian("arm64", ["python3", "libpython3-dev", "libstdc++6"])
    describe_a_pi(root)
    version = next(root.glob("usr/include/python3.*")).name.removeprefix("python")
    platforms = [f"--platform=manylinux_2_{minor}_aarch64" for minor in (17, 27, 28)]
    needed = ["numpy", "cffi", "msgpack", "ai-edge-litert"]
    packages = wheels("aarch64-wheels", needed, f"--python-version={version}", *platforms)
    path = f"PYTHONPATH={checkout}/agent:{packages}"
    return emulated_python(checkout, root, "aarch64-linux-gnu", "cortex-a72", path)


def router(checkout):
    """armv7 with the system's older NumPy and no TFLite, as on OpenWrt."""
    root = debian("armhf", ["python3-numpy", "python3-cffi", "python3-msgpack", "libpython3-dev"])
    triplet = "arm-linux-gnueabihf"
    folder = root / "usr/lib" / triplet
    libraries = f"LD_LIBRARY_PATH={folder}/blas:{folder}/lapack"
    return emulated_python(
        checkout, root, triplet, "cortex-a7", f"PYTHONPATH={checkout}/agent", libraries
    )


def counts(python, site):
    """Teach two counts from the start of their real recordings, and replay those whole."""
    printed = run(*python, "-c", ADAPT_AND_REPLAY, data("crowd-intel/room-a"), site)
    return [json.loads(line)["count"] for line in printed.splitlines() if line.startswith("{")]


@pytest.mark.parametrize("machine", [raspberry_pi, router])
def test_real_recordings_give_the_same_counts_as_here(machine, checkout, tmp_path):
    here = counts(["env", f"PYTHONPATH={ROOT}/agent", sys.executable], tmp_path / "here")
    assert min(here.count(0), sum(map(here.count, (3, 4, 5)))) > 120
    assert counts(machine(checkout), tmp_path / "there") == here


def test_the_helper_links_against_musl(checkout):
    helper = compile_helper(checkout, "musl-gcc", "-idirafter /usr/include")
    symbols = run("readelf", "--dyn-syms", "--wide", helper)
    assert "PyInit__helper" in symbols
    assert "GLIBC" not in symbols
    assert "IFUNC" not in symbols  # musl's loader has none
