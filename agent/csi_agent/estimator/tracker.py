"""One room's answers over time: is anybody there, how many, and where."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from csi_agent.estimator.counting import Count, Counter
from csi_agent.estimator.head import TASKS, View, places
from csi_agent.estimator.listener import Listener
from csi_agent.estimator.locating import Locator
from csi_agent.estimator.network import Network
from csi_agent.estimator.presence import Occupancy, Presence, Signs
from csi_agent.estimator.tuning import Tuning
from csi_agent.features.recent import HOLD_S
from csi_agent.label import Label
from csi_agent.methods.contract import Answer, Second, State

MOST_LISTENERS = 160  # over twice the receivers that a room may have
SEATED = (Occupancy.SETTLING, Occupancy.SEATED)


class RoomTracker:
    def __init__(
        self,
        network: Network,
        tuning: Tuning,
        labels: Sequence[Label],
        views: Mapping[str, View],
        untaught: Callable[[int], View],
    ) -> None:
        self._network, self._tuning, self._untaught = network, tuning, untaught
        self._listeners = {name: Listener(view, tuning) for name, view in views.items()}
        self._taught = len(views)
        self._presence = Presence(tuning)
        counts = [label.count for label in labels if label.count]
        separation = max((x.walkers.separation for x in views.values()), default=0)
        self._counter = Counter(counts, separation, tuning)
        self._locators = {}
        for task in TASKS:
            if names := list(places(labels, task)):
                known = {name: getattr(x, task) for name, x in views.items() if getattr(x, task)}
                self._locators[task] = Locator(names, known, tuning)
        self._seconds = 0
        self._were_seated = False  # before the signal broke off
        self._heard_at: dict[str, int] = {}

    def step(self, second: Second) -> Answer:
        self._hear(second)
        # In bursty traffic receivers take turns to be silent, so each one's last second stands.
        recent = (name for name, at in self._heard_at.items() if self._seconds - at <= HOLD_S)
        sound = {name: x for name in recent if not (x := self._listeners[name]).weak}
        if not sound:
            return Answer("weak_signal")
        changed = tuple(name for name, listener in sound.items() if listener.changed)
        heard = {name: x for name, x in sound.items() if name not in changed} or sound

        presence = self._presence
        signs = _together([listener.signs() for listener in heard.values()])
        if self._were_seated and not presence.warming_up:
            self._were_seated = False
            if all(listener.profile.as_left() for listener in heard.values()):
                presence.sit()
        presence.step(signs)
        moving = presence.occupied and signs.walking > 0
        for name in sound.keys() & second.keys():
            sound[name].learn(presence)

        # One link cannot tell another room from moved furniture, and its count hardly minds either.
        lost = len(changed) == len(sound)
        if lost and signs.links > 1:
            return Answer("room_changed", changed=changed)
        if presence.warming_up or self._were_seated:
            return Answer("warming_up")
        chance = presence.chance
        unsure = chance < self._tuning.range_share
        if not presence.occupied:
            self._forget_people()
            return Answer("ok", 0, chance, None, None, False, (0, int(unsure)), changed)
        fresh = {name: x.heard for name, x in heard.items() if name in second}
        found = {} if lost else {task: x.step(fresh) for task, x in self._locators.items()}
        count = self._count(list(heard.values()), signs.links)
        people = max(count.people, len(found.get("positions", ())))
        span = 0 if unsure else count.low, max(count.high, people)
        return Answer(
            "ok",
            people,
            chance * count.chance,
            moving=moving,
            count_range=span,
            changed=changed,
            **found,
        )

    def resume(self) -> None:
        self._were_seated |= self._presence.state in SEATED
        self._presence.restart()
        self._heard_at.clear()
        self._counter.pause()
        for listener in self._listeners.values():
            listener.forget()
        for locator in self._locators.values():
            locator.forget()

    def save(self) -> State:
        state = {
            f"{name}/{key}": value
            for name, listener in self._listeners.items()
            for key, value in listener.save().items()
        }
        held = self._counter.held
        if held is not None and (self._were_seated or self._presence.state in SEATED):
            state["held"] = held
        return state

    def restore(self, state: State, age_s: float) -> None:
        saved: dict[str, State] = defaultdict(dict)
        for path, value in state.items():
            name, _, key = path.rpartition("/")
            saved[name][key] = value
        held = saved.pop("", {}).get("held")
        for name, own in saved.items():
            (self._listeners.get(name) or self._listener(name, int(own["links"]))).restore(own)
        if held is not None and age_s < self._tuning.remembered_s:
            self._were_seated = True
            self._counter.hold(held)

    def _listener(self, name: str, links: int) -> Listener:
        if name not in self._listeners or self._listeners[name].links != links:
            self._listeners[name] = Listener(self._untaught(links), self._tuning)
            if len(self._listeners) > MOST_LISTENERS:
                self._drop_a_stranger()
        return self._listeners[name]

    def _drop_a_stranger(self) -> None:
        """Receivers' names come and go in an untaught room. The longest unheard makes room."""
        strangers = list(self._listeners)[self._taught : -1]
        name = min(strangers, key=lambda name: self._heard_at.get(name, 0))
        del self._listeners[name]
        self._heard_at.pop(name, None)

    def _forget_people(self) -> None:
        if self._counter.held is not None:
            self._counter.forget()
            for locator in self._locators.values():
                locator.forget()

    def _hear(self, second: Second) -> None:
        self._seconds += 1
        rows = []
        for name, features in second.items():
            listener = self._listener(name, len(features["shape"]))
            rows.append(listener.stream.load(features["motion"]))
            self._heard_at[name] = self._seconds
        outputs = self._network.run(np.array(rows))
        for (name, features), output in zip(second.items(), outputs, strict=True):
            self._listeners[name].hear(features["motion"], features["shape"], output)

    def _count(self, heard: Sequence[Listener], links: int) -> Count:
        logits = sum((x.reading.counts for x in heard[1:]), heard[0].reading.counts) / len(heard)
        if _any([listener.walking_margin for listener in heard]) > 0:
            return self._counter.walking({x.walkers: x.heard for x in heard}, logits, links)
        return self._counter.still({x.sitters: x.heard for x in heard if x.sitters}, logits, links)


def _any(logits: Sequence[float]) -> float:
    """One receiver may be alone in seeing somebody, but also in a false alarm."""
    return (max(logits) + sum(logits) / len(logits)) / 2


def _together(each: Sequence[Signs]) -> Signs:
    if len(each) == 1:
        return each[0]
    present, walking, as_before, shifted, links = zip(*each, strict=True)
    known = [x for x in as_before if x is not None]
    return Signs(
        _any(present), _any(walking), all(known) if known else None, any(shifted), sum(links)
    )
