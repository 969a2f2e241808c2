"""Replay on small and large inputs, and refitting a site."""

import contextlib
import io
import os
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from measure import cpu_seconds, show

from csi_agent import cli
from csi_agent.estimating import methods
from csi_agent.formats import encode
from csi_agent.input.simulator import Simulation
from csi_agent.teaching.site import fitting, store

DATA = Path(os.environ.get("CSI_AGENT_DATA", Path(__file__).parents[2] / "shared" / "data"))
BASELINE = DATA.parent / "tools" / "baseline"  # window statistics and a linear model, on csiread
# An install comes compiled, and idle BLAS threads would spin on either side's account.
AS_INSTALLED = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "OPENBLAS_NUM_THREADS": "1"}
SCENE_S = 10  # Simulating is slow, so longer recordings repeat this much.


def agent(*words):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert cli.main([str(word) for word in words]) == 0


def process_seconds(*words):
    """A whole process's CPU time, start-up included: the best of three."""

    def once():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, *map(str, words)]
        subprocess.run(command, stdout=subprocess.DEVNULL, env=AS_INSTALLED, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return min(once() for _ in range(3))


def record(path, room, people, seconds, encoder=encode.intel5300):
    room.walk(people)
    (batch,) = room.advance(SCENE_S)
    with path.open("wb") as file:
        for start in range(0, seconds, SCENE_S):
            file.write(encoder(replace(batch, t=batch.t + start)))
    return path


def taught_site(folder, counts, room, encoder=encode.intel5300):
    for people in counts:
        lesson = record(folder / f"{people}.dat", room, people, 50, encoder)
        agent("adapt", "--site", folder / "site", "--from", lesson, "--count", people, "--force")
    return folder / "site"


def refit_and_baseline(folder):
    room, method = Simulation(seed=1, antennas=3, streams=2), methods.load()
    site = taught_site(folder, range(9), room)

    def refit():
        with store.reading(site) as opened:
            method.fit(fitting.lessons(opened, method))

    show("refit 9 labels x 50 samples", cpu_seconds(refit), "s", at_most=0.2)
    words = ["--site", site, "--from", folder / "8.dat", "--count", 8]
    show(
        "adapt --from, ninth label, whole process",
        process_seconds("-m", "csi_agent", "adapt", *words),
        "s",
    )
    if not BASELINE.exists():
        return
    theirs = ["--site", folder / "baseline"]
    for people in range(9):
        words = ["adapt", *theirs, "--from", folder / f"{people}.dat", "--count", people]
        subprocess.run([sys.executable, BASELINE, *map(str, words), "--samples", "50"], check=True)
    for minutes, target in ((2, None), (60, 10)):
        capture = record(folder / "long.dat", room, 3, 60 * minutes)
        ours = process_seconds("-m", "csi_agent", "replay", capture, "--site", site, "--json")
        peer = ("baseline", process_seconds(BASELINE, "replay", capture, *theirs))
        show(
            f"replay {minutes} min, 30x3x2 at 50 Hz, whole process",
            ours,
            "s",
            peer=peer,
            at_least=target,
        )


def replay(folder, name, seconds, encoder, **radio):
    room = Simulation(seed=1, **radio)
    site = taught_site(folder, range(3), room, encoder)
    capture = record(folder / "long.dat", room, 2, seconds, encoder)
    spent = cpu_seconds(lambda: agent("replay", capture, "--site", site, "--json"), rounds=3)
    show(f"replay {name}", 1e6 * spent / seconds, "us/s of signal")


def main():
    one, nine = {"antennas": 1, "streams": 1}, {"radio": "ath9k", "antennas": 3, "streams": 3}
    for measure in (
        refit_and_baseline,
        lambda folder: replay(folder, "30x1x1 at 10 Hz", 1200, encode.intel5300, rate_hz=10, **one),
        lambda folder: replay(folder, "56x3x3 at 1 kHz", 120, encode.atheros, rate_hz=1000, **nine),
    ):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))


if __name__ == "__main__":
    main()
