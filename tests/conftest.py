import os
from contextlib import ExitStack

import pytest
from hypothesis import settings

from standins.namespace import ip, own_network
from support import program, require

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def network():
    program("ip")
    with ExitStack() as stack:
        try:
            stack.enter_context(own_network())
        except PermissionError:
            require(False, "a network namespace needs root")
        ip("link set lo up")
        yield


@pytest.fixture
def csi_dev(tmp_path):
    """Where the ath9k driver's stand-in may appear."""
    program("unshare")
    require(os.geteuid() == 0 and os.access("/dev/fuse", os.W_OK), "FUSE needs root")
    return tmp_path / "CSI_dev"
