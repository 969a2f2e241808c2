"""Compiles the C helper at install. `api/*.h` declare, for C and cffi alike, what Python calls."""

from pathlib import Path

from cffi import FFI

HERE = Path("agent/csi_agent/native")  # setuptools wants paths relative to setup.py
HMAC = Path("firmware_hooks/openwrt/csi-forwarder/src/hmac.c")
API = sorted(HERE.glob("api/*.h"))
# Functions that take vectors are always inlined, so their calling convention does not matter.
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-psabi"]
# GCC 7, which Ubuntu 18.04 has, does not know `#pragma GCC unroll`, and minds a variable `main`.
WARNINGS += ["-Wno-unknown-pragmas", "-Wno-main"]
# Loops vectorise once errno and traps are given up. NaN keeps its meaning.
SPEED = ["-O3", "-fno-math-errno", "-fno-trapping-math", "-fopenmp-simd"]

builder = FFI()
for header in API:
    lines = header.read_text().splitlines()
    builder.cdef("\n".join(line for line in lines if not line.startswith(("#include", "#pragma"))))
builder.set_source(
    "csi_agent.native._helper",
    "\n".join(f'#include "api/{header.name}"' for header in API),
    sources=[str(path) for path in (*sorted(HERE.glob("*/*.c")), HMAC)],
    depends=[str(path) for path in HERE.rglob("*.h")],
    include_dirs=[str(HERE)],
    libraries=["m"],
    extra_compile_args=["-std=gnu11", *WARNINGS, *SPEED],
)
