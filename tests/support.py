"""What tests of every part share."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
AGENT = [sys.executable, "-m", "csi_agent"]


def require(present, reason):
    """Skip for a user who lacks something. CI installs everything, so there it fails."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    require(path, f"{name} is not installed")
    return path


def data(relative=""):
    """A path among the real recordings."""
    folder = Path(os.environ.get("CSI_AGENT_DATA", ROOT.parent / "shared" / "data"))
    require(folder.is_dir(), f"no real recordings at {folder}; set CSI_AGENT_DATA")
    return folder / relative


def agent(*words, check=True, **options):
    """Run the command line as a user would."""
    done = subprocess.run([*AGENT, *map(str, words)], capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
