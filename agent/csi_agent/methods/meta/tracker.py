"""One room's answers over time: is anybody there, how many, and where."""

from collections.abc import Mapping, Sequence

import numpy as np

from csi_agent.features.recent import HOLD_S
from csi_agent.label import Label
from csi_agent.methods.contract import Answer, Second
from csi_agent.methods.meta import counting, head
from csi_agent.methods.meta.encoder import Encoded, encode
from csi_agent.methods.meta.pairs import untaught_pairs
from csi_agent.methods.meta.placing import Placer
from csi_agent.methods.meta.presence import Watch
from csi_agent.model import Model

WARM_UP_S = 2  # A room is not called empty before a still person has had time to stir.
SURE_OF_PRESENCE = 0.99
SURE_OF_STILL_COUNT = 0.6  # People who sit still are seen, but hardly counted.


class Locator:
    """The taught zones or positions, and the likeliest of them."""

    def __init__(self, labels: Sequence[Label], views: Mapping[str, head.View], task: str) -> None:
        taught = head.places(labels, task)
        self._places: list = list(taught)
        self._first = int(None in taught)
        self._still = [
            all(view.still is not None and view.still[indices].all() for view in views.values())
            for indices in taught.values()
        ]
        blends = np.empty((0, len(taught)))
        if task == "positions":
            pairs, blends = untaught_pairs([spots or () for spots in self._places])
            self._places += pairs
        seeing = {name: getattr(view, task) for name, view in views.items() if getattr(view, task)}
        self.placer = Placer(seeing, blends)

    def place(self) -> object:
        return self._places[self.placer.best(self._first)]

    def sees_someone_still(self) -> bool:
        """Whether the room looks like a place where a person was taught that did not stir it."""
        best = int(self.placer.chances.argmax())
        return (
            bool(self._first)
            and 0 < best < len(self._still)
            and self._still[best]
            and self.placer.chances[0] < 0.01
        )


class MetaTracker:
    def __init__(
        self,
        model: Model,
        labels: Sequence[Label],
        views: Mapping[str, head.View],
        untaught: head.View,
    ) -> None:
        self._model, self._views, self._untaught = model, dict(views), untaught
        self._watches: dict[str, Watch] = {}
        self._crowds = {name: view.crowds for name, view in views.items()}
        taught = head.walking_counts(labels)
        self._counter = counting.Counter(
            counting.candidates(taught), np.array(taught), self._crowds
        )
        self._locators = {
            task: Locator(labels, views, task) for task in head.TASKS if head.places(labels, task)
        }
        self.resume()

    def resume(self) -> None:
        self._occupied = False
        self._seconds = 0
        self._latest: dict[str, tuple[int, Encoded]] = {}
        self._counter.forget()
        for watch in self._watches.values():
            watch.forget()
        for locator in self._locators.values():
            locator.placer.forget()

    def step(self, second: Second) -> Answer:
        self._seconds += 1
        fresh = {name: self._watch(name, now) for name, now in encode(self._model, second).items()}
        # In bursty traffic receivers take turns to be silent, so each one's last second stands.
        self._latest |= {name: (self._seconds, now) for name, now in fresh.items()}
        heard = {n: now for n, (at, now) in self._latest.items() if self._seconds - at <= HOLD_S}
        watches = [self._watches[name] for name in heard]
        for locator in self._locators.values():
            locator.placer.step(fresh)

        was_occupied = self._occupied
        moving = any(watch.arrival for watch in watches)
        staying = was_occupied and any(watch.someone for watch in watches)
        still = any(locator.sees_someone_still() for locator in self._locators.values())
        self._occupied = moving or staying or (still and not all(w.settled for w in watches))
        if was_occupied and not self._occupied:
            self._counter.forget()
        answer = (
            self._describe(heard, moving)
            if self._occupied
            else Answer(count=0, confidence=SURE_OF_PRESENCE)
        )
        if self._counter.past_repair or any(watch.past_repair for watch in watches):
            return Answer("room_changed")
        return answer if self._occupied or self._seconds > WARM_UP_S else Answer("warming_up")

    def _watch(self, name: str, now: Encoded) -> Encoded:
        if name not in self._watches:
            view = self._views.get(name, self._untaught)
            self._watches[name], self._crowds[name] = Watch(view.quiet), view.crowds
        watch = self._watches[name]
        watch.step(now, self._occupied)
        if (change := watch.refresh()) is not None:
            self._counter.explain(name, change)
        return watch.as_taught(now)

    def _describe(self, heard: Mapping[str, Encoded], moving: bool) -> Answer:
        count, chance = self._counter.step(heard, moving)
        found: dict = {task: locator.place() for task, locator in self._locators.items()}
        if "positions" in found and count < len(found["positions"]):
            count, chance = len(found["positions"]), SURE_OF_STILL_COUNT
        chance = min(chance, SURE_OF_PRESENCE if moving else SURE_OF_STILL_COUNT)
        return Answer(count=count, confidence=chance, **found)
