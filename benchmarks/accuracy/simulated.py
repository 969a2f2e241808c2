"""Simulated rooms: what further links buy, what each sensitivity costs, and whole nights."""

import numpy as np

from csi_agent.common.controls import SENSITIVITIES, Controls
from csi_agent.common.label import Label
from csi_agent.estimating import methods
from csi_agent.estimating.contract import Lesson
from csi_agent.input.simulator import Conditions, Simulation
from csi_agent.sensing.features.recent import each_second, featurise
from csi_training.scenes import listen

ROOMS, MOST, STAY_S, GRACE_S, NIGHT_S = 20, 4, 240, 12, 8 * 3600
METHOD = methods.load()


def taught(room, most):
    lessons = []
    for count in range(most + 1):
        room.walk(count)
        lessons.append(Lesson(Label(count), featurise(METHOD, listen(room, 50))))
    room.walk(0)
    room.drift(0.1)
    return METHOD.fit(lessons)


def act(room, scenes):
    """The features of each scene, which is what happens and for how many seconds."""

    def seconds():
        for begin, length in scenes:
            begin()
            yield from listen(room, length)

    stream = each_second(METHOD, seconds())
    return [[next(stream) for _ in range(length)] for _, length in scenes]


def counts(head, scenes, sensitivity="normal"):
    tracker = METHOD.tracker(head)
    tracker.adjust(Controls(sensitivity))
    return [np.array([(x and tracker.step(x).count) or 0 for x in scene]) for scene in scenes]


def visit(room, people):
    """They walk in, sit and leave. Every other group leaves the door otherwise."""

    def leave():
        room.walk(0)
        room.move_door(0.2 * (people % 2))

    return [
        (lambda: None, 60),
        (lambda: room.enter(people), 40),
        (room.sit_down, STAY_S),
        (lambda: room.get_up(people), 8),
        (leave, STAY_S),
    ]


def with_links(seed, radio, receivers):
    room, people = Simulation(100 + seed, radio, receivers=receivers), seed % MOST + 1
    head = taught(room, MOST)
    _, walking, seated, _, gone = counts(head, act(room, visit(room, people)))
    return {
        "s to notice": np.argmax(walking > 0) + 1,
        "sitters held": np.mean(seated > 0),
        "s to clear": np.sum(gone > 0),
        "walkers' error": np.abs(walking[GRACE_S:] - people).mean(),
        "sitters' error": np.abs(seated - people).mean(),
    }


def with_a_cat(seed):
    room = Simulation(200 + seed, "esp32")
    head = taught(room, 1)
    scenes = act(room, [*visit(room, 1), (lambda: room.keep_cats(1), STAY_S)])
    for sensitivity in SENSITIVITIES:
        _, walking, seated, _, gone, cat = (x > 0 for x in counts(head, scenes, sensitivity))
        shares = {"walker seen": walking.mean(), "sitter held": seated.mean()}
        yield shares | {"s to clear": gone.sum(), "occupied with a cat": cat.mean()}


def night(seed):
    calm = Conditions(liveliness=0.1, drift_rate=0.005)
    room = Simulation(300 + seed, "esp32", rate_hz=20, conditions=calm)
    head = taught(room, 1)
    scenes = [(begin, NIGHT_S if s == STAY_S else s) for begin, s in visit(room, 1)]
    _, _, asleep, _, gone = counts(head, act(room, scenes))
    return {"sleeper held": np.mean(asleep > 0), "empty after": np.mean(gone == 0)}


def show(title, rooms):
    figures = (f"{key} {np.mean([x[key] for x in rooms]):.2f}" for key in rooms[0])
    print(f"{title}:", ", ".join(figures), flush=True)


if __name__ == "__main__":
    for radio, receivers in [*(("esp32", n) for n in (1, 2, 3, 6)), ("intel5300", 1)]:
        show(f"{receivers} x {radio}", [with_links(n, radio, receivers) for n in range(ROOMS)])
    by_sensitivity = zip(*map(with_a_cat, range(ROOMS)), strict=True)
    for sensitivity, rooms in zip(SENSITIVITIES, by_sensitivity, strict=True):
        show(sensitivity, rooms)
    show("8 hours asleep, then 8 empty", [night(seed) for seed in range(ROOMS // 2)])
