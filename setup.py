"""What setup.cfg cannot say: packages under two roots, and the C helper."""

from setuptools import find_packages, setup

setup(
    packages=find_packages("agent") + find_packages("models"),
    cffi_modules=["agent/csi_agent/native/build.py:builder"],
)
