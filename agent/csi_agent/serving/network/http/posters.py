"""Who posts CSI, how fast their clocks run, and who has been refused."""

import math
import time
from dataclasses import dataclass, replace

from csi_agent.common.batch import Chunk
from csi_agent.report import RefusedPoster
from csi_agent.sensing.features.recent import HOLD_S
from csi_agent.sensing.timeline import MAX_RECEIVERS, WAIT_S
from csi_agent.serving.network.http.guard import Refusal

MAX_LEAD_S = 2.0  # how far a poster's clock may get ahead of the room's
DRIFT = 0.02  # Clocks drift, so this much of a lead is written off each second.
MAX_DELAY_S = 10.0  # how much a poster that was held up may catch up on
TRIAL_S = 3.0  # for which a refused poster must keep time, within TRIAL_ERROR, to be taken back
TRIAL_ERROR = 0.1
REMEMBER_S = 30  # a refusal
MAX_REFUSALS = 16


@dataclass
class Poster:
    """`last` is by its own clock, and the other times are by ours."""

    owner: object
    heard: float
    last: float | None = None
    lead_s: float = 0.0  # gained on real time
    delay_s: float = 0.0  # lost to real time, and yet to be caught up
    shift_s: float = 0.0  # taken off its times, so that the room never sees a leap
    leapt: float = -math.inf
    contested: float = math.inf  # when another first tried its name
    trial: tuple[float, float] | None = None  # while it is refused: a `last`, and its `heard`

    def advance(self, first: float, last: float, now: float) -> None:
        elapsed_s, before = now - self.heard, self.last
        self.last, self.heard = last, now
        if before is None or last < before:
            return
        leap_s = first - before - elapsed_s
        if leap_s > MAX_LEAD_S and now > self.leapt + MAX_DELAY_S and not self.trial:
            self.shift_s += leap_s  # Its clock was set. One that keeps leaping is fast.
            self.leapt, before = now, before + leap_s
        gained_s = last - before - elapsed_s - self.delay_s
        self.lead_s = max(self.lead_s + max(gained_s, 0) - DRIFT * elapsed_s, 0)
        self.delay_s = min(max(-gained_s, 0), MAX_DELAY_S)

    def keeps_pace(self, others_lead_s: float) -> bool:
        assert self.last is not None
        if self.trial and self.heard >= self.trial[1] + TRIAL_S:
            speed = (self.last - self.trial[0]) / (self.heard - self.trial[1])
            self.trial = None
            if speed < 1 + TRIAL_ERROR:
                self.shift_s += self.lead_s - others_lead_s
                self.lead_s = others_lead_s
        if not self.trial and self.lead_s > others_lead_s + MAX_LEAD_S:
            self.trial = self.last, self.heard
        return not self.trial


class Posters:
    """The room follows its fastest clock, so one that runs away would silence all the others."""

    def __init__(self, has_local_receivers: bool) -> None:
        self._has_local_receivers = has_local_receivers
        self._posters: dict[str, Poster] = {}

    def admit(
        self, name: str, address: str, instance: str | None, chunk: Chunk, is_taught: bool = True
    ) -> Chunk:
        """The chunk as the room should have it."""
        now = time.monotonic()
        self._posters = {n: p for n, p in self._posters.items() if now - p.heard <= HOLD_S}
        lead_s = self._lead_of_others(name) if is_taught else 0.0
        if name not in self._posters:
            if len(self._posters) >= MAX_RECEIVERS:
                raise Refusal(409, f"a room takes at most {MAX_RECEIVERS} receivers")
            self._posters[name] = Poster((address, instance), now, lead_s=lead_s or 0.0)
        poster = self._posters[name]
        if poster.owner != (address, instance):  # Two under one name would look like a crowd.
            words = f"another receiver is posting as {name!r}; give each its own name"
            poster.contested = min(poster.contested, now)
            # Unless the first posts again, the second is the same receiver, restarted.
            raise Refusal(409, words, "twin" if poster.heard > poster.contested else None)
        if not (chunk := [batch for batch in chunk if len(batch)]):
            return chunk
        first, last = float(min(b.t[0] for b in chunk)), float(max(b.t[-1] for b in chunk))
        if poster.last is None and lead_s is not None:  # Its pace is unknown, so take little.
            chunk = [batch[batch.t >= last - WAIT_S] for batch in chunk]
        poster.advance(first, last, now)
        if lead_s is None:
            poster.trial = None
        elif not poster.keeps_pace(lead_s):
            words = (
                "its clock runs ahead of the room's; give `t` in seconds, and post CSI as it comes"
            )
            raise Refusal(409, words, "fast_clock")
        return [replace(batch, t=batch.t - poster.shift_s) for batch in chunk]

    def _lead_of_others(self, name: str) -> float | None:
        """Recordings may be played fast, if all are. None if there is nobody to disturb."""
        leads = [p.lead_s for n, p in self._posters.items() if n != name and not p.trial]
        return 0.0 if self._has_local_receivers else max(leads, default=None)


class Refusals:
    def __init__(self) -> None:
        self._refusals: dict[tuple[str | None, str, str], tuple[str, float]] = {}

    def note(self, name: str | None, address: str, cause: str, why: str) -> None:
        who = f"The receiver {name!r} at {address}" if name else f"A receiver at {address}"
        self._refusals.pop(key := (name, address, cause), None)
        self._refusals[key] = f"{who} is refused: {why[:300]}.", time.monotonic()
        if len(self._refusals) > MAX_REFUSALS:
            del self._refusals[next(iter(self._refusals))]

    def latest(self) -> list[RefusedPoster]:
        since = time.monotonic() - REMEMBER_S
        lately = [(key, text) for key, (text, at) in self._refusals.items() if at > since]
        return [
            {"receiver": name, "address": address, "cause": cause, "text": text}
            for (name, address, cause), text in sorted(lately, key=lambda each: each[1])
        ]
