"""One room's answers over time: is anybody there, how many, and where."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from csi_agent.common.controls import Controls
from csi_agent.common.label import Label
from csi_agent.estimating.contract import Answer, Second, State
from csi_agent.estimating.meta.belief import Belief
from csi_agent.estimating.meta.counting import RANGE_SHARE, Counter
from csi_agent.estimating.meta.head import TASKS, View, places
from csi_agent.estimating.meta.inputs import BLOCK_S
from csi_agent.estimating.meta.link_tracker import LinkTracker
from csi_agent.estimating.meta.locating import Locator
from csi_agent.estimating.meta.neural import NeuralNet
from csi_agent.estimating.meta.presence import Presence
from csi_agent.estimating.meta.tuning import Tuning
from csi_agent.sensing.features.recent import HOLD_S

MOST_RECEIVERS = 160  # over twice as many as a room may have
WARM_UP_S = 3
TOO_NOISY = (
    "The signal is so noisy that a walker could go unseen. Move the radios closer together, or "
    "clear the way between them."
)


class RoomTracker:
    def __init__(
        self,
        net: NeuralNet,
        tuning: Tuning,
        labels: Sequence[Label],
        views: Mapping[str, View],
        untaught: Callable[[int], View],
    ) -> None:
        self._net, self._tuning, self._untaught = net, tuning, untaught
        self._controls = Controls()
        self._receivers = {
            name: LinkTracker(view, net.start, tuning) for name, view in views.items()
        }
        self._taught = len(views)
        self._presence = Presence(tuning)
        walkers = max((int(i) + 1 for x in views.values() for i in x.walkers.taught), default=1)
        self._counter = Counter([label.count for label in labels if label.count], walkers, tuning)
        self._locators = {}
        for task in TASKS:
            if names := list(places(labels, task)):
                known = {name: getattr(x, task) for name, x in views.items() if getattr(x, task)}
                self._locators[task] = Locator(names, known, tuning)
        self._seconds = self._resumed_at = self._occupied_at = self._walking_s = 0
        self._was_occupied = False  # before the last gap

    def step(self, second: Second) -> Answer:
        self._hear(second)
        # In bursty traffic receivers take turns to be silent, so each one's last second stands.
        sound = {
            name: x
            for name, x in self._receivers.items()
            if self._seconds - x.heard_at <= HOLD_S and not x.listener.sparse
        }
        for name in self._receivers.keys() - sound.keys():
            self._receivers[name].miss(self._seconds)
        if not sound:
            return Answer("weak_signal")
        presence, age_s = self._presence, self._seconds - self._resumed_at
        left = (x.listener.has_been_left for x in sound.values())
        if self._was_occupied and age_s == WARM_UP_S and any(left):
            self._start_afresh()
        presence.step([x.belief for x in sound.values()], self._controls.hold_s)
        for name in sound.keys() & second.keys():
            sound[name].follow(presence)

        changed = tuple(name for name, x in sound.items() if x.changed)
        heard = {name: x for name, x in sound.items() if name not in changed} or sound
        several_antennas = any(x.view.links > 1 for x in heard.values())
        self._counter.reach(several_antennas)
        countable = self._counter.countable
        # One link cannot tell another room from moved furniture, and its count hardly minds either.
        lost = len(changed) == len(sound)
        if lost and (several_antennas or len(heard) > 1):
            return Answer("room_changed", changed=changed)
        if age_s < WARM_UP_S:
            return Answer("warming_up")
        chance = presence.confidence
        if not presence.occupied:
            if self._seconds - self._occupied_at > BLOCK_S:  # A sitter may show again till then.
                self._forget_people()
            if all(x.listener.deaf for x in sound.values()):
                return Answer("weak_signal", reason=TOO_NOISY)
            span = 0, int(chance < RANGE_SHARE)
            return Answer("ok", 0, chance, None, None, False, span, changed, countable=countable)

        self._occupied_at = self._seconds
        fresh = {name: x.heard for name, x in heard.items() if name in second}
        found = {} if lost else {task: x.step(fresh) for task, x in self._locators.items()}
        count = self._counter.answer(self._count(list(heard.values())))
        people = max(count.people, len(found.get("positions", ())))
        return Answer(
            "ok",
            people,
            chance * count.chance,
            moving=presence.moving,
            count_range=(0 if chance < RANGE_SHARE else count.low, max(count.high, people)),
            changed=changed,
            basis=presence.basis,
            at_least=count.at_least,
            countable=countable,
            **found,
        )

    def resume(self, gap_s: float) -> None:
        self._presence.skip(self._beliefs(), gap_s, self._controls.hold_s)
        self._was_occupied = self._presence.occupied
        self._seconds = self._resumed_at = self._seconds + HOLD_S + 1
        if gap_s > self._controls.hold_s:
            self._forget_people()
        for receiver in self._receivers.values():
            receiver.listener.restart()
        for locator in self._locators.values():
            locator.forget()

    def adjust(self, controls: Controls) -> None:
        self._controls = controls

    def correct(self, count: int) -> None:
        self._forget_people()
        self._presence.tell(self._beliefs(), count > 0, self._controls.hold_s)
        if count:
            self._counter.tell(count)
        else:  # Whatever stirs the channel now belongs to the room.
            for receiver in self._receivers.values():
                receiver.listener.take_as_empty()

    def save(self) -> State:
        state = {
            f"{name}/{key}": value
            for name, receiver in self._receivers.items()
            for key, value in receiver.save().items()
        }
        state["presence"] = self._presence.save()
        if self._counter.walked_in is not None:
            state["walked_in"] = self._counter.walked_in
        return state

    def restore(self, state: State, age_s: float) -> None:
        saved: dict[str, State] = defaultdict(dict)
        for path, value in state.items():
            name, _, key = path.rpartition("/")
            saved[name][key] = value
        room = saved.pop("")
        same = [
            (self._receivers.get(name) or self._receiver(name, int(own["links"]))).restore(own)
            for name, own in saved.items()
        ]
        if all(same):  # A new lesson of the empty room says that nobody is there.
            self._presence.restore(room["presence"])
            if "walked_in" in room:
                self._counter.carry_on(room["walked_in"])
            self.resume(age_s)

    def _receiver(self, name: str, links: int) -> LinkTracker:
        if name not in self._receivers or self._receivers[name].view.links != links:
            self._receivers[name] = LinkTracker(
                self._untaught(links), self._net.start, self._tuning
            )
            if len(self._receivers) > MOST_RECEIVERS:
                # Names come and go in an untaught room. The longest unheard makes way.
                untaught = list(self._receivers)[self._taught : -1]
                del self._receivers[min(untaught, key=lambda x: self._receivers[x].heard_at)]
        return self._receivers[name]

    def _beliefs(self) -> list[Belief]:
        return [receiver.belief for receiver in self._receivers.values()]

    def _start_afresh(self) -> None:
        """Whoever was there before a gap is no longer where they were."""
        self._presence.skip(self._beliefs(), math.inf, self._controls.hold_s)
        self._forget_people()

    def _forget_people(self) -> None:
        if self._counter.has_counted:
            self._counter.forget()
            for locator in self._locators.values():
                locator.forget()

    def _hear(self, second: Second) -> None:
        self._seconds += 1
        heard, rows = [], []
        for name, features in second.items():
            heard.append(receiver := self._receiver(name, len(features["shape"])))
            receiver.heard_at = self._seconds
            rows.append(receiver.listener.hear(features, self._controls.sensitivity))
        outputs = self._net.run(np.array(rows))
        for receiver, features, output in zip(heard, second.values(), outputs, strict=True):
            receiver.take(features, output)

    def _count(self, heard: Sequence[LinkTracker]) -> np.ndarray:
        lively = any(x.listener.level > x.view.liveliest for x in heard)
        self._walking_s = self._walking_s + 1 if self._presence.moving and lively else 0
        if self._walking_s > self._tuning.fidget_s:
            return self._counter.walking({x.walkers: x.heard for x in heard})
        still = () if self._walking_s else heard
        return self._counter.still({x.sitters: x.heard for x in still if x.sitters})
