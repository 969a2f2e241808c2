"""Simulated rooms: what further boards buy, what each sensitivity costs, fans, and nights."""

from dataclasses import replace
from functools import partial

import numpy as np

from csi_agent.common.controls import SENSITIVITIES, Controls
from csi_agent.common.label import Label
from csi_agent.estimating import methods
from csi_agent.estimating.contract import Lesson
from csi_agent.input.simulator import Conditions, Simulation
from csi_agent.sensing.features.recent import each_second, featurise
from csi_training.scenes import listen

ROOMS, MOST, STAY_S, NIGHT_S = 20, 4, 240, 8 * 3600
GRACE_S, LEAVING_S = 12, 30  # that are not scored, of a scene and of the room left empty
RADIOS = {
    "one ESP32": {"radio": "esp32"},
    **{f"{boards} boards": {"radio": "esp32", "boards": boards} for boards in (2, 3, 4)},
    "one Intel 5300": {"radio": "intel5300"},
}
METHOD = methods.load()


def lessons(room, scenes):
    """Each scene is a label, and what happens. The room is then as on a later day."""
    found = []
    for label, begin in scenes:
        begin()
        found.append(Lesson(label, featurise(METHOD, listen(room, 50))))
    room.walk(0)
    room.drift(0.1)
    return found


def crowds(room, most):
    return [(Label(count), partial(room.walk, count)) for count in range(most + 1)]


def quarters(room):
    """One person potters about in each quarter of the room."""

    def potter(x, y):
        room.stand([(x * room.size_m[0], y * room.size_m[1])])
        room.get_up(1, replace(room.gait, reach_m=min(room.size_m) / 6))

    middles = [(x, y) for x in (0.25, 0.75) for y in (0.25, 0.75)]
    return [(Label(zone=str(middle)), partial(potter, *middle)) for middle in middles]


def taught(room, most):
    return METHOD.fit(lessons(room, crowds(room, most)))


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


def exact(room, head, scenes, task):
    """The share of right answers, when the scenes come again in a shuffled order."""
    scenes = [scenes[index] for index in np.random.default_rng(0).permutation(len(scenes))]
    tracker, right = METHOD.tracker(head), []
    acted = act(room, [(begin, 40) for _, begin in scenes])
    for (label, _), seconds in zip(scenes, acted, strict=True):
        answers = [x and getattr(tracker.step(x), task) for x in seconds]
        right += [answer == getattr(label, task) for answer in answers[GRACE_S:]]
    return np.mean(right)


def with_radios(seed, **radios):
    room, people = Simulation(100 + seed, **radios), seed % MOST + 1
    counted, zones = crowds(room, MOST), quarters(room)
    every = lessons(room, counted + zones)
    of_counts, of_zones = map(
        METHOD.fit, (every[: len(counted)], every[:1] + every[len(counted) :])
    )
    _, walking, seated, _, gone = counts(of_counts, act(room, visit(room, people)))
    return {
        "s to notice": np.argmax(walking > 0) + 1,
        "sitters held": np.mean(seated > 0),
        "s to clear": np.sum(gone > 0),
        "right": (np.mean(seated > 0) + np.mean(gone[LEAVING_S:] == 0)) / 2,
        "walkers exact": exact(room, of_counts, counted, "count"),
        "sitters exact": np.mean(seated == people),
        "zone exact": exact(room, of_zones, zones, "zone"),
    }


def with_a_cat(seed):
    room = Simulation(200 + seed, "esp32")
    head = taught(room, 1)
    scenes = act(room, [*visit(room, 1), (lambda: room.keep_cats(1), STAY_S)])
    for sensitivity in SENSITIVITIES:
        _, walking, seated, _, gone, cat = (x > 0 for x in counts(head, scenes, sensitivity))
        shares = {"walker seen": walking.mean(), "sitter held": seated.mean()}
        yield shares | {"s to clear": gone.sum(), "occupied with a cat": cat.mean()}


def with_a_fan(seed):
    """Somebody switches it on and leaves. At 20 packets a second its blades look like 3 Hz."""
    room = Simulation(400 + seed, "esp32", rate_hz=20)
    tracker = METHOD.tracker(taught(room, 1))
    fan, leave = partial(room.change, fan_hz=17, fan_db=-15), partial(room.walk, 0)
    scenes = [(leave, 60), (partial(room.enter, 1), 10), (fan, 10), (leave, 600), (leave, 300)]
    *before, corrected = act(room, scenes)

    def is_held(seconds):
        return np.mean([bool(x and tracker.step(x).count) for x in seconds][-STAY_S:]) > 0.5

    stuck = is_held([x for scene in before for x in scene])
    tracker.correct(0)
    return {"rooms that stay occupied": stuck, "after a correction": is_held(corrected)}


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
    for name, radios in RADIOS.items():
        show(name, [with_radios(seed, **radios) for seed in range(ROOMS)])
    by_sensitivity = zip(*map(with_a_cat, range(ROOMS)), strict=True)
    for sensitivity, rooms in zip(SENSITIVITIES, by_sensitivity, strict=True):
        show(sensitivity, rooms)
    show("a strong fan", [with_a_fan(seed) for seed in range(ROOMS)])
    show("8 hours asleep, then 8 empty", [night(seed) for seed in range(ROOMS // 2)])
