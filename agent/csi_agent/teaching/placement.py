"""The placement meter: how far a walker stands out from each link's noise."""

import math
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np

from csi_agent.common.batch import Chunk
from csi_agent.report import Meter, MeterReading, Verdict
from csi_agent.sensing.features.recent import HOLD_S
from csi_agent.sensing.features.window import Window
from csi_agent.sensing.receiver import Observation, Receivers
from csi_agent.sensing.timeline import Timeline

INSTRUCTION = "1 person walks about the whole room without stopping, into every corner."
DB = 10 / math.log(10)  # for each unit of natural log
MIN_S, WINDOW_S = 8, 30  # A verdict is on the latest seconds, so that it follows a radio's move.
SHORTEST_S = 2 * MIN_S  # of a measurement: the first seconds give no reading
LOWEST_FLOOR = -10.0  # Empty rooms change by this much, however clean the link.
FAIR_DB, GOOD_DB, FULL_DB = 6.5, 12.0, 30.0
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
        self._window = Window()
        self._stirs: deque[np.ndarray] = deque(maxlen=WINDOW_S)

    def push(self, seen: Observation | None) -> None:
        sample = seen.sample if seen else None
        self.silent_s = 0 if sample else self.silent_s + 1
        if (features := self._window.push(sample)) and np.isfinite(features["stir"]).all():
            self._stirs.append(features["stir"])

    def reading(self) -> MeterReading:
        if not self._stirs:
            return {"now_db": 0.0, "db": 0.0, "level": 0.0, "verdict": "measuring"}
        change, noise = np.array(self._stirs, float).T
        # At few packets a second a walker also raises the estimate of the noise.
        floor = max(np.quantile(noise, 0.1), LOWEST_FLOOR)
        over = np.maximum(DB * (change - floor), 0)
        now_db, db = round(float(over[-1]), 1), round(float(np.median(over)), 1)
        verdict: Verdict = "good" if db >= GOOD_DB else "fair" if db >= FAIR_DB else "poor"
        return {
            "now_db": now_db,
            "db": db,
            "level": round(min(now_db / FULL_DB, 1), 2),
            "verdict": verdict if len(over) >= MIN_S else "measuring",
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
