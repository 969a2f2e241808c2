"""The shipped model, installed in a simulated room that it was not trained on."""

import numpy as np

from csi_agent.common.label import Label
from csi_agent.estimating import methods
from csi_agent.estimating.contract import Lesson
from csi_agent.input.simulator import Simulation
from csi_agent.sensing.features.recent import Recent, featurise
from csi_training.scenes import listen

METHOD = methods.load()


class Installed:
    def __init__(self, seed=5, counts=(0, 1, 2), samples=30, method=METHOD, **options):
        self.room = Simulation(seed, **{"rate_hz": 25, **options})
        self.method, self.samples, self.lessons, self.front_ends = method, samples, [], {}
        self.tracker = method.tracker(None)
        for count in counts:
            self.room.walk(count)
            self.teach(Label(count))
        self.room.walk(0)

    def teach(self, label):
        """Whatever is in the room now."""
        self.lessons.append(Lesson(label, featurise(self.method, listen(self.room, self.samples))))
        self.restart(keeping=False)

    def restart(self, keeping=True, after_s=10):
        state, self.front_ends = self.tracker.save(), {}
        self.tracker = self.method.tracker(self.method.fit(self.lessons) if self.lessons else None)
        if keeping:
            self.tracker.restore(state, after_s)

    def lose_signal(self, after_s=10):
        self.front_ends = {}
        self.tracker.resume(after_s)

    def answers(self, seconds, alter=lambda samples: samples):
        found = []
        for samples in map(alter, listen(self.room, seconds)):
            self.front_ends |= {x: Recent(self.method) for x in samples if x not in self.front_ends}
            pushed = {name: x.push(samples.get(name)) for name, x in self.front_ends.items()}
            if second := {name: features for name, features in pushed.items() if features}:
                found.append(self.tracker.step(second))
        return found

    def counts(self, seconds, **options):
        """-1 where there is no answer."""
        answers = self.answers(seconds, **options)
        return np.array([-1 if answer.count is None else answer.count for answer in answers])

    def come_in_and_sit(self, people):
        self.counts(20)
        self.room.walk(people)
        self.counts(20)
        self.room.sit(people)
