"""Trees to build in, boot and emulate. The slow ones are made once, in the user's cache."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support import ROOT, program

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "csi-agent-tests"
# For builds whose speed is not the matter: optimising the C helper takes most of an install.
QUICK_CC = """sh -c 'exec cc "$@" -O0 -g0 -U_FORTIFY_SOURCE' cc"""


def run(*words, cwd=None, **variables):
    """A program's output. It does not see the checkout's modules unless told to."""
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | variables
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, cwd=cwd, env=env)
    assert done.returncode == 0, f"{words}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def copy_checkout(folder):
    """The project's files with nothing built, as in a fresh clone."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(None, listed.split("\0")):
        if os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    return folder


def cached(name, recipe, build):
    """The folder that `build` fills. It is built again when the recipe changes."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(partial)
            partial.rename(folder)
    return folder


def debian(architecture, packages):
    """These packages and all that they need, from this machine's own apt sources.

    No install script is run, which takes seconds where debootstrap takes minutes.
    """
    apt_get = program("apt-get")

    def build(root):
        apt = root / "apt"
        for folder in ("lists/partial", "archives/partial"):
            (apt / folder).mkdir(parents=True)
        (apt / "status").touch()
        settings = [
            f"APT::Architecture={architecture}",
            f"APT::Architectures={architecture}",
            f"Dir::State={apt}",
            f"Dir::State::status={apt}/status",
            f"Dir::Cache={apt}",
            "Debug::NoLocking=true",
        ]
        command = [apt_get, "-qq", *(f"--option={setting}" for setting in settings)]
        run(*command, "update")
        run(*command, "install", "--download-only", "--no-install-recommends", *packages)
        for folder in ("bin", "sbin", "lib", "lib64"):
            (root / "usr" / folder).mkdir(parents=True)
            (root / folder).symlink_to(f"usr/{folder}")
        unpack = 'dpkg-deb --fsys-tarfile "$1" | tar --extract --keep-directory-symlink'
        for package in apt.glob("archives/*.deb"):
            run("sh", "-c", unpack, "sh", package, cwd=root)
        shutil.rmtree(apt)

    return cached(architecture, packages, build)


def debootstrapped(suite):
    """A minimal Debian that its own packages' scripts have set up, from this machine's mirror."""

    def build(root):
        mirrors = ["indextargets", "--format=$(REPO_URI)", "Origin: Debian", "Label: Debian"]
        mirror = run(program("apt-get"), *mirrors).split()[0]
        run(program("debootstrap"), "--variant=minbase", suite, root, mirror)
        run("chroot", root, "apt-get", "clean")

    return cached("minbase", suite, build)


def describe_a_pi(root):
    """LiteRT crashes under qemu on the host's description of its CPU."""
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text(
        "processor\t: 0\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\n"
        "CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n"
    )


def wheels(name, requirements, *options):
    """A folder to put on PYTHONPATH."""

    def build(folder):
        pip = [sys.executable, "-m", "pip", "install", "--only-binary=:all:", "--target", folder]
        run(*pip, *options, *requirements)

    return cached(name, (requirements, options, sys.version), build)
