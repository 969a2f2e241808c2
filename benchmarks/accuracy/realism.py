"""The simulator beside each real one-antenna room, statistic by statistic.

Each figure is the share of simulated one-antenna rooms whose mean lies below the real room's.
"""

import numpy as np
from recordings import DATA

from csi_agent import labels_table
from csi_agent.features.window import Window
from csi_agent.label import EMPTY, STILL, Label
from csi_agent.native import lib
from csi_agent.sensing import recorded
from csi_training.meta import simulated_days

LABELS = {EMPTY: "empty", Label(1, activity=STILL): "still", Label(1): "walking"}
STATISTICS = {
    "change 640 ms": lib.MOTION_CHANGE + 7,
    "smoothness": lib.MOTION_SMOOTHNESS,
    "selectivity": lib.MOTION_SELECTIVITY,
    "amplitude 1/4": lib.MOTION_AMPLITUDE + 1,
    "amplitude 4": lib.MOTION_AMPLITUDE + 5,
    "over noise 1/4": lib.MOTION_OVER_NOISE + 1,
    "over noise 4": lib.MOTION_OVER_NOISE + 5,
    "noise floor": lib.MOTION_NOISE_FLOOR,
    "rank": lib.MOTION_RANK,
}

if __name__ == "__main__":
    days, columns = (
        [day for day in simulated_days(1, 400) if day.links == 1],
        [*STATISTICS.values()],
    )
    real = {}
    for row in labels_table.read(DATA / "rooms" / "labels.csv"):
        if (label := Label(row.label.count, activity=row.label.activity)) in LABELS:
            seconds = map(Window().push, (x.get("1") for x in recorded.samples([row.path])))
            real.setdefault((row.room, label), []).extend(x["motion"] for x in seconds if x)
    print(f"{'':38}", *(f"{name:>15}" for name in STATISTICS))
    shares = []
    for (room, label), seconds in real.items():
        simulated = np.array([day.lessons[label].mean(0) for day in days])
        shares.append((simulated < np.mean(seconds, 0)).mean(0)[columns])
        print(f"{room:30}{LABELS[label]:8}", *(f"{share:15.2f}" for share in shares[-1]))
    inside = np.abs(np.array(shares) - 0.5) < 0.45
    print(f"{'within the middle 90%':38}", *(f"{share:15.2f}" for share in inside.mean(0)))
    print(f"all: {inside.mean():.2f}")
