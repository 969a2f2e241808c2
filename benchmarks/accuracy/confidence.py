"""How often counts given at each confidence are right, in occupied real rooms.

Taught on the first 50 s of each recording, then shown the rest in shuffled visits of 30 s.
"""

import numpy as np
from recordings import DATA

from csi_agent import labels_table, methods
from csi_agent.features.recent import each_second, featurise
from csi_agent.methods.contract import Lesson
from csi_agent.sensing import recorded

VISIT_S, GRACE_S = 30, 10
METHOD = methods.load()


def answers(room, most_taught):
    taught = (pair for pair in room if pair[0].count <= most_taught)
    head = METHOD.fit([Lesson(label, featurise(METHOD, seconds[:50])) for label, seconds in taught])
    visits = [
        (label.count, seconds[at : at + VISIT_S])
        for label, seconds in room
        for at in range(60, len(seconds) - VISIT_S + 1, VISIT_S)
    ]
    np.random.default_rng(0).shuffle(visits)
    tracker, stream = METHOD.tracker(head), (x for _, seconds in visits for x in seconds)
    for index, second in enumerate(each_second(METHOD, stream)):
        answer = second and tracker.step(second)
        if answer and answer.count and index % VISIT_S >= GRACE_S:
            yield answer.confidence, answer.count == visits[index // VISIT_S][0]


if __name__ == "__main__":
    rooms = {}
    for row in labels_table.read(DATA / "crowd-intel" / "labels.csv"):
        rooms.setdefault(row.room, []).append((row.label, list(recorded.samples([row.path]))))
    given = np.array(
        [a for room in rooms.values() for most in (0, 2, 8) for a in answers(room, most)]
    )
    bands = np.digitize(given[:, 0], [0.3, 0.5, 0.7, 0.9])
    for band in np.unique(bands):
        confidence, right = given[bands == band].mean(0)
        print(f"confidence {confidence:.2f}: right {right:.2f} of {np.sum(bands == band)} answers")
