"""The real visits, with each room judged by a model that never saw its source.

With no argument, it first trains one without any recording, which takes a quarter of an hour.
"""

import subprocess
import sys
import tempfile
from statistics import mean

from recordings import DATA, score_rooms

from csi_training.meta.shipped import SOURCES


def left_out(model):
    *rooms, _ = score_rooms("visit")["visit"].items()
    found = dict(rooms)
    for source in SOURCES:
        *rooms, _ = score_rooms("visit", "--room", source, "--model", model)["visit"].items()
        found |= rooms
    seen, clear, lag = (
        mean(x[k] for x in found.values() if k in x) for k in ("seen", "clear", "lag")
    )
    print(f"right {(seen + clear) / 2:.3f} seen {seen:.3f} clear {clear:.3f} lag {lag:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (model,) = sys.argv[1:] or [f"{folder}/simulated.tflite"]
        if not sys.argv[1:]:
            words = [DATA / "rooms/labels.csv", model, "--without", *SOURCES]
            subprocess.run([sys.executable, "-m", "csi_training.meta.shipped", *words], check=True)
        left_out(model)
