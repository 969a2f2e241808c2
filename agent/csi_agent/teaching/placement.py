"""The placement meter: how far a walker stands out from each link's noise."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np

from csi_agent.common.batch import Chunk
from csi_agent.report import Meter, MeterReading, Verdict
from csi_agent.sensing.features.recent import HOLD_S
from csi_agent.sensing.receiver import Observation, Receivers
from csi_agent.sensing.timeline import Timeline
from csi_agent.teaching.movement import DB, Motion, grade

INSTRUCTION = "1 person walks about the whole room without stopping, into every corner."
MIN_S, WINDOW_S = 8, 30  # A verdict is on the latest seconds, so that it follows a radio's move.
SHORTEST_S = 2 * MIN_S  # of a measurement: the first seconds give no reading
FULL_DB = 30.0
VERDICTS: tuple[Verdict, ...] = ("poor", "poor", "fair", "good")  # by grade
MOVE = (
    "Move the radios to opposite sides of the room, 2 to 6 m apart and at chest height, "
    "so that people pass between them."
)
ADVICE: dict[Verdict, str] = {
    "measuring": "Keep walking.",
    "good": "A walker stands out clearly. Leave the radios where they are.",
    "fair": f"A walker stands out, but people who sit may be missed. {MOVE}",
    "poor": "No walker was felt. If nobody walked, measure again while somebody does. "
    f"Otherwise a walker hardly stands out from the noise. {MOVE}",
}


class _Gauge:
    def __init__(self, seen: Observation) -> None:
        self.link = seen.link
        self.silent_s = 0
        self._motion = Motion()

    def push(self, seen: Observation | None) -> None:
        sample = seen.sample if seen else None
        self.silent_s = 0 if sample else self.silent_s + 1
        self._motion.push(sample)

    def reading(self) -> MeterReading:
        if not len(over := np.maximum(DB * self._motion.rises(WINDOW_S), 0)):
            return {"now_db": 0.0, "db": 0.0, "level": 0.0, "verdict": "measuring"}
        now_db, db = round(float(over[-1]), 1), round(float(np.median(over)), 1)
        return {
            "now_db": now_db,
            "db": db,
            "level": round(min(now_db / FULL_DB, 1), 2),
            "verdict": VERDICTS[grade(db / DB)] if len(over) >= MIN_S else "measuring",
        }


class Placement:
    def __init__(self) -> None:
        self._gauges: dict[str, _Gauge] = {}

    def add(self, observations: Mapping[str, Observation]) -> Meter:
        """Take the next second. The room is as well covered as its best receiver says."""
        for name, seen in observations.items():
            if seen.sample and (name not in self._gauges or self._gauges[name].link != seen.link):
                self._gauges[name] = _Gauge(seen)
        for name, gauge in self._gauges.items():
            gauge.push(observations.get(name))
        self._gauges = {name: g for name, g in self._gauges.items() if g.silent_s <= HOLD_S}
        receivers = {name: gauge.reading() for name, gauge in self._gauges.items()}
        ready = [each for each in receivers.values() if each["verdict"] != "measuring"]
        verdict = max(ready, key=lambda each: each["db"])["verdict"] if ready else "measuring"
        advice = ADVICE[verdict] if receivers else "No signal arrives."
        poor = [name for name, each in receivers.items() if each["verdict"] == "poor"]
        if poor and verdict == "good":
            advice = f"A walker stands out clearly, but not at receiver {', '.join(poor)}: move it."
        return {"verdict": verdict, "advice": advice, "receivers": receivers}


def readings(chunks: Iterable[tuple[str, Chunk]], senders: Collection[int] = ()) -> Iterator[Meter]:
    """One for each second of live CSI, given with its receiver's name as a tap gives it."""
    timeline, receivers, placement = Timeline(), Receivers(None, senders), Placement()
    for name, chunk in chunks:
        now = time.monotonic()
        if chunk:
            timeline.add(name, chunk, now)
        for _, heard in timeline.seconds(now):
            yield placement.add(receivers.observe(heard, {}))
