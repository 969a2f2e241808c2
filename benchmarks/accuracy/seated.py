"""Simulated rooms: how soon an arrival shows, and what is reported while people sit still."""

import numpy as np

from csi_agent import methods
from csi_agent.features.recent import each_second, featurise
from csi_agent.label import Label
from csi_agent.methods.contract import Lesson
from csi_agent.simulator import Simulation
from csi_training.scenes import listen

ROOMS, SEATED_S = 20, 300
METHOD = methods.load()


def visit(seed, radio, people):
    """The counts while they walk in, sit, walk out, and once they have left."""
    room, lessons = Simulation(100 + seed, radio), []
    for count in range(3):
        room.walk(count)
        lessons.append(Lesson(Label(count), featurise(METHOD, listen(room, 50))))
    scenes = [(0, 0, 20), (people, 0, 10), (0, people, SEATED_S), (people, 0, 5), (0, 0, 30)]

    def seconds():
        for walking, seated, length in scenes:
            room.walk(walking, seated)
            yield from listen(room, length)

    tracker = METHOD.tracker(METHOD.fit(lessons))
    counts = [second and tracker.step(second).count for second in each_second(METHOD, seconds())]
    ends = np.cumsum([length for *_, length in scenes])
    return np.split(np.array([count or 0 for count in counts]), ends)[1:5]


if __name__ == "__main__":
    for radio in ("intel5300", "esp32"):
        for people in (1, 3):
            visits = [visit(seed, radio, people) for seed in range(ROOMS)]
            arriving, seated, _, gone = map(np.array, zip(*visits, strict=True))
            print(
                f"{radio}, {people} seated: seen within 2 s {np.mean(arriving[:, 1] > 0):.2f}, "
                f"present {np.mean(seated > 0):.3f}, "
                f"never lost in {seated.all(1).sum()} of {ROOMS} rooms, "
                f"mean count {seated[:, 10:].mean():.1f}, "
                f"empty 10 s after leaving {np.mean(gone[:, 9] == 0):.2f}"
            )
