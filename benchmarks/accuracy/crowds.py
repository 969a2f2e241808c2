"""Real crowds in visits of several lengths, and how far their confidence and range hold.

Taught on the first 50 s of each recording, then shown the rest in shuffled visits.
"""

import numpy as np
from recordings import DATA

from csi_agent.estimating import methods
from csi_agent.estimating.contract import Lesson
from csi_agent.sensing import recorded
from csi_agent.sensing.features.recent import each_second, featurise
from csi_agent.teaching import labels_table

GRACE_S = 10
METHOD = methods.load()


def answers(room, most_taught, visit_s):
    """(truth, count, confidence, low, high) for each scored second."""
    taught = (pair for pair in room if pair[0].count <= most_taught)
    head = METHOD.fit([Lesson(label, featurise(METHOD, seconds[:50])) for label, seconds in taught])
    visits = [
        (label.count, seconds[at : at + visit_s])
        for label, seconds in room
        for at in range(60, len(seconds) - visit_s + 1, visit_s)
    ]
    np.random.default_rng(0).shuffle(visits)
    tracker, stream = METHOD.tracker(head), (x for _, seconds in visits for x in seconds)
    for index, second in enumerate(each_second(METHOD, stream)):
        answer = second and tracker.step(second)
        if answer and answer.count is not None and index % visit_s >= GRACE_S:
            yield visits[index // visit_s][0], answer.count, answer.confidence, *answer.count_range


if __name__ == "__main__":
    rooms, pooled = {}, []
    for row in labels_table.read(DATA / "crowd-intel" / "labels.csv"):
        rooms.setdefault(row.room, []).append((row.label, list(recorded.samples([row.path]))))
    for visit_s in (20, 30, 45, 60):
        for most in (8, 2, 0):
            given = np.array([a for room in rooms.values() for a in answers(room, most, visit_s)])
            truth, count, _, low, high = given.T
            print(
                f"{visit_s} s visits, taught to {most}: error {np.abs(count - truth).mean():.2f}, "
                f"in range {np.mean((low <= truth) & (truth <= high)):.2f}"
            )
            pooled += [given[truth > 0]] * (visit_s == 45)
    truth, count, confidence, *_ = np.vstack(pooled).T
    bands = np.digitize(confidence, [0.3, 0.5, 0.7, 0.9])
    for band in (bands == x for x in np.unique(bands)):
        right = np.mean(count[band] == truth[band])
        print(f"confidence {confidence[band].mean():.2f}: right {right:.2f} of {band.sum()}")
