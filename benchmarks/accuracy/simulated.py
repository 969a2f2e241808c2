"""Simulated rooms: what further boards buy, for people who walk and who then sit."""

import numpy as np

from csi_agent import methods
from csi_agent.features.recent import each_second, featurise
from csi_agent.label import Label
from csi_agent.methods.contract import Lesson
from csi_agent.simulator import Simulation
from csi_training.scenes import listen

ROOMS, MOST, SEATED_S, GRACE_S = 20, 4, 300, 12
METHOD = methods.load()


def visit(seed, radio, receivers):
    """Some walk in, sit, walk out and stay away. A site taught up to MOST walkers watches."""
    room, lessons, people = Simulation(100 + seed, radio, receivers=receivers), [], seed % MOST + 1
    for count in range(MOST + 1):
        room.walk(count)
        lessons.append(Lesson(Label(count), featurise(METHOD, listen(room, 50))))
    room.drift(0.1)
    scenes = [(0, 0, 30), (people, 0, 40), (0, people, SEATED_S), (people, 0, 8), (0, 0, 40)]

    def seconds():
        for walking, seated, length in scenes:
            room.walk(walking, seated)
            yield from listen(room, length)

    tracker = METHOD.tracker(METHOD.fit(lessons))
    counts = [(x and tracker.step(x).count) or 0 for x in each_second(METHOD, seconds())]
    _, walking, seated, _, gone, _ = np.split(np.array(counts), np.cumsum([s for *_, s in scenes]))
    return {
        "seen within 2 s": walking[1] > 0,
        "walking error": np.abs(walking[GRACE_S:] - people).mean(),
        "seen while seated": np.mean(seated > 0),
        "seated error": np.abs(seated - people).mean(),
        f"empty {GRACE_S} s after leaving": gone[GRACE_S] == 0,
    }


if __name__ == "__main__":
    for radio, receivers in (("esp32", 1), ("esp32", 2), ("esp32", 4), ("intel5300", 1)):
        visits = [visit(seed, radio, receivers) for seed in range(ROOMS)]
        figures = (f"{key} {np.mean([x[key] for x in visits]):.2f}" for key in visits[0])
        print(f"{receivers} x {radio}:", ", ".join(figures), flush=True)
