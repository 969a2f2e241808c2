"""What setup.cfg cannot say: packages under two roots, the C helper, and where TFLite exists."""

import platform
import sys

from setuptools import find_packages, setup
from setuptools.config.setupcfg import read_configuration


def requirements() -> list[str]:
    """Markers see neither musl nor a 32-bit system on a 64-bit kernel, as on many Pis.

    No TFLite wheel installs there, and NumPy runs the model instead.
    """
    listed = read_configuration("setup.cfg")["options"]["install_requires"]
    same_width = platform.machine().endswith("64") == (sys.maxsize > 2**32)
    if same_width and platform.libc_ver()[0] == "glibc":
        return listed
    return [line for line in listed if not line.startswith(("ai-edge-litert", "tflite-runtime"))]


setup(
    packages=find_packages("agent") + find_packages("models"),
    install_requires=requirements(),
    cffi_modules=["agent/csi_agent/native/build.py:builder"],
)
