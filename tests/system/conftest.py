import pytest

from system.roots import copy_checkout


@pytest.fixture
def checkout(tmp_path):
    return copy_checkout(tmp_path / "checkout")
