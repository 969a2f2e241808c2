"""Installed as users install it, away from the checkout, it adapts and counts."""

import json
import sys
import zipfile

import numpy as np
import pytest

from csi_agent.model import Model
from csi_agent.model.graph import read_ends
from support import ROOT, agent, require
from system.roots import QUICK_CC, copy_checkout, run, wheels

pytestmark = pytest.mark.xdist_group("packaging")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    checkout = copy_checkout(tmp_path_factory.mktemp("wheel"))
    run(sys.executable, "-m", "build", cwd=checkout)  # from the sdist, which it builds first
    return next(checkout.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    folder = tmp_path_factory.mktemp("room")
    for count in (0, 4):
        for take in (1, 2):
            file = folder / f"{count}-{take}.dat"
            agent("simulate", file, "--count", count, "--take", take, "--seconds", 25)
    return folder


def installed(folder, requirement):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder]
    run(*pip, "install", "--no-compile", requirement, CC=QUICK_CC)
    return folder / "bin"


def assert_adapts_and_counts(programs, room):
    command, site = programs / "csi-agent", programs.parent / "site"
    for count in (0, 4):
        lesson = ["--count", count, "--from", room / f"{count}-1.dat"]
        run(command, "adapt", "--samples", 20, *lesson, "--site", site, cwd="/")
    for count in (0, 4):
        reports = run(command, "replay", room / f"{count}-2.dat", "--site", site, "--json", cwd="/")
        last = json.loads(reports.splitlines()[-2])
        assert last["adapted"]
        assert last["count"] == pytest.approx(count, rel=0.5)  # Accuracy is not the matter here.


def test_the_wheel_holds_our_packages_and_their_files(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        model = archive.read("csi_agent/model/default.tflite")
    assert model == (ROOT / "models/default.tflite").read_bytes()
    tops = {name.partition("/")[0] for name in names if ".dist-info/" not in name}
    assert tops == {"csi_agent", "csi_training"}
    assert "csi_agent/firmware_hooks/radios/common.sh" in names


def test_from_a_wheel_with_and_without_tflite(wheel, room, tmp_path):
    programs = installed(tmp_path, wheel)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path]
    packages = {package["name"] for package in json.loads(run(*pip, "list", "--format=json"))}
    assert "ai-edge-litert" in packages
    assert not packages & {"torch", "scipy", "matplotlib", "aiohttp", "paho-mqtt"}
    assert_adapts_and_counts(programs, room)
    run(*pip, "uninstall", "--yes", "ai-edge-litert", "flatbuffers")
    assert_adapts_and_counts(programs, room)


def test_from_a_git_url(checkout, room, tmp_path):
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=All"]):
        run(*git, *step)
    assert_adapts_and_counts(installed(tmp_path / "venv", f"git+{checkout.as_uri()}"), room)


@pytest.mark.parametrize(
    "pretence", ["platform.libc_ver = lambda: ('', '')", "sys.maxsize = 2**31 - 1"]
)
def test_tflite_is_not_asked_for_where_it_has_no_wheel(checkout, pretence):
    script = f"import platform, runpy, sys; {pretence}; runpy.run_path('setup.py')"
    run(sys.executable, "-c", script, "egg_info", cwd=checkout)
    required = (checkout / "agent/csi_agent.egg-info/requires.txt").read_text()
    assert "numpy" in required
    assert "litert" not in required and "tflite" not in required


RUN_MODEL = """
import sys, numpy
from csi_agent.model import Model
numpy.save(sys.argv[2], Model.load().run(numpy.load(sys.argv[1])))
assert "tflite_runtime.interpreter" in sys.modules
"""


def test_the_model_runs_alike_in_tflite_runtime(tmp_path):
    require(sys.version_info < (3, 12), "tflite-runtime has no wheel for this Python")
    path = f"{ROOT}/agent:{wheels('tflite-runtime', ['tflite-runtime', 'numpy<2', 'cffi'])}"
    model = Model.load()
    first, last = read_ends(model.content)
    x = np.random.default_rng(0).normal(0, 20, (50, *first.shape[1:])) * first.scale
    files = tmp_path / "x.npy", tmp_path / "y.npy"
    np.save(files[0], x)
    run(sys.executable, "-S", "-c", RUN_MODEL, *files, PYTHONPATH=path)
    assert abs(np.load(files[1]) - model.run(x)).max() < 3.5 * last.scale
