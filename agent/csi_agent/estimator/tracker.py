"""One room's answers over time: is anybody there, how many, and where."""

from collections.abc import Mapping, Sequence

import numpy as np

from csi_agent.estimator.counting import Counter, Evidence
from csi_agent.estimator.encoder import Encoded, encode
from csi_agent.estimator.head import TASKS, View, places, walking_counts
from csi_agent.estimator.locating import Locator
from csi_agent.estimator.watch import Watch, watch_for
from csi_agent.features.recent import HOLD_S
from csi_agent.label import Label
from csi_agent.methods.contract import Answer, Second, State
from csi_agent.model import Model

WARM_UP_S = 2  # A room is not called empty before a still person has had time to stir.
SURE = 0.99
SURE_OF_STILL_COUNT = 0.6  # People who keep still are seen, but hardly counted.
# How likely a taught place that stirs nothing must be, to fill the room and to keep it filled.
STILL_ARRIVES, STILL_STAYS = 0.7, 0.02


class Listener:
    """One receiver's part in the tracker."""

    def __init__(self, view: View) -> None:
        self.watch, self.evidence = watch_for(view.quiet), Evidence(view.crowds)

    @property
    def past_repair(self) -> bool:
        """The empty room is the better witness: people who linger also make a room look strange."""
        witness = self.watch.reference if self.watch.seen_empty else self.evidence.drift
        return bool(witness and witness.past_repair)

    def as_taught(self, now: Encoded) -> Encoded:
        """This second, less what the empty room has drifted by since it was taught."""
        reference = self.watch.reference
        return now._replace(shape=now.shape - reference.shift) if reference else now


class MetaTracker:
    def __init__(
        self, model: Model, labels: Sequence[Label], views: Mapping[str, View], untaught: View
    ) -> None:
        self._model, self._untaught = model, untaught
        self._listeners = {name: Listener(view) for name, view in views.items()}
        self._counter = Counter(walking_counts(labels))
        self._locators = {
            task: Locator(labels, views, task) for task in TASKS if places(labels, task)
        }
        self._occupied = False
        self.resume()

    def resume(self) -> None:
        # Somebody who sat through the gap is still there, unless the room now looks empty.
        self._occupied &= any(x.watch.reference for x in self._listeners.values())
        self._seconds = 0
        self._latest: dict[Listener, tuple[int, Encoded]] = {}
        self._counter.forget()
        for listener in self._listeners.values():
            listener.watch.forget()
        for locator in self._locators.values():
            locator.forget()

    def save(self) -> State:
        return {"occupied": np.array(self._occupied)}

    def restore(self, state: State, age_s: float) -> None:
        self._occupied = bool(state.get("occupied", False))
        self.resume()

    def step(self, second: Second) -> Answer:
        self._seconds += 1
        fresh = {name: encode(self._model, features) for name, features in second.items()}
        for name, now in fresh.items():
            if name not in self._listeners:
                self._listeners[name] = Listener(self._untaught)
            listener = self._listeners[name]
            listener.watch.step(now, self._occupied)
            self._latest[listener] = self._seconds, now
        for locator in self._locators.values():
            locator.step({name: self._listeners[name].as_taught(x) for name, x in fresh.items()})
        # In bursty traffic receivers take turns to be silent, so each one's last second stands.
        heard = {x: now for x, (at, now) in self._latest.items() if self._seconds - at <= HOLD_S}

        moving = any(listener.watch.arrival for listener in heard)
        self._occupied = moving or self._someone_stays([listener.watch for listener in heard])
        if self._occupied:
            answer = self._describe(heard, moving)
        else:
            self._counter.forget()
            answer = (
                Answer(count=0, confidence=SURE)
                if self._seconds > WARM_UP_S
                else Answer("warming_up")
            )
        return Answer("room_changed") if any(x.past_repair for x in heard) else answer

    def _someone_stays(self, watches: Sequence[Watch]) -> bool:
        if self._occupied and any(watch.someone for watch in watches):
            return True
        needed = STILL_STAYS if self._occupied else STILL_ARRIVES
        still = any(x.chance_of_someone_still() > needed for x in self._locators.values())
        return still and not all(watch.settled for watch in watches)

    def _describe(self, heard: Mapping[Listener, Encoded], moving: bool) -> Answer:
        seconds = {listener.evidence: now for listener, now in heard.items()}
        if all(evidence.too_still(now) for evidence, now in seconds.items()):
            count, chance = self._counter.rest(), SURE_OF_STILL_COUNT
        else:
            count, chance = self._counter.step(seconds, moving)
        found = {task: locator.place() for task, locator in self._locators.items()}
        if count < len(found.get("positions", ())):
            count, chance = len(found["positions"]), SURE_OF_STILL_COUNT
        return Answer(count=count, confidence=min(chance, SURE), **found)
