"""Adding one label to a site, as the site grows."""

import tempfile
from dataclasses import replace
from pathlib import Path

from measure import show

from csi_agent.common.label import Label
from csi_agent.estimating import methods
from csi_agent.input.simulator import Simulation
from csi_agent.sensing import recorded
from csi_agent.sensing.receiver import Receivers
from csi_agent.teaching.changes import MAX_LABELS, teach
from csi_agent.teaching.gathering import SAMPLES, Gathering
from sensing import process_seconds, record

SIZES = (16, 64, MAX_LABELS)


def lesson(path):
    gathering, receivers = Gathering(Label(1), SAMPLES, {}), Receivers(None)
    for _, heard in recorded.seconds(recorded.captures([path])):
        gathering.add(receivers.observe(heard, gathering.wanted))
    return gathering.finish()


def main():
    room, method = Simulation(seed=1, antennas=3, streams=2), methods.load()
    with tempfile.TemporaryDirectory() as name:
        folder, taught = Path(name), 0
        files = [record(folder / f"{number}.dat", room, 1, SAMPLES) for number in range(4)]
        lessons = [lesson(path) for path in files]
        for size in SIZES:
            more = range(taught, taught := size - 1)
            spots = (replace(lessons[n % 4], label=Label(positions=((n, 0),))) for n in more)
            teach(folder / "site", method, spots)
            words = ["--site", folder / "site", "--from", files[0], "--at", "0,1"]
            spent = process_seconds("-m", "csi_agent", "adapt", *words)
            target = 1 if size == MAX_LABELS else None
            show(f"adapt --from, label {size}, whole process", spent, "s", at_most=target)


if __name__ == "__main__":
    main()
