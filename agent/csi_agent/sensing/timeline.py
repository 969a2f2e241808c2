"""Cuts the receivers' packets into whole seconds of one shared signal time.

Signal time starts at the first packet and follows the receivers' own clocks, so a source may run
faster than real time. Live, the host's clock (`now`) only decides how long to wait.
"""

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import floor, inf, isfinite

import numpy as np

from csi_agent.common.batch import Batch, Chunk
from csi_agent.sensing.arrivals import Arrivals

MAX_RECEIVERS = 64
WAIT_S = 1.5  # for a late receiver, in host time
JOIN_S = 0.5  # for the other receivers at the start, in host time
MAX_BACKLOG_S = 30  # how far one receiver may run ahead while another is awaited
FORGET_S = 60  # a receiver silent for this long may give up its place to a new one
# A longer step ahead is a clock fault, not a gap. Live, this is beyond what the host saw pass.
MAX_LIVE_LEAP_S = 60
MAX_RECORDED_LEAP_S = 86_400

Cut = tuple[int, dict[str, Arrivals]]  # the end of a second, and what each receiver heard in it


@dataclass
class _Clock:
    """A receiver's clock read `origin` at signal time `anchor`."""

    origin: float
    anchor: float
    reached: float = 0.0  # signal time of its latest packet
    heard: float = 0.0  # host time of its latest packet


class Timeline:
    """Live: `add` and `seconds`, with the host's monotonic time. Recorded: `merge`."""

    def __init__(self) -> None:
        self.t = 0  # the start of the oldest open second
        self.losses: Counter[str] = Counter()
        self._clocks: dict[str, _Clock] = {}
        self._open: dict[int, dict[str, Arrivals]] = {}
        self._regulars: dict[str, set[int]] = {}  # senders of the latest second
        self._front = 0.0  # signal time of the latest packet of all
        self._heard = self._started = self._idled = -inf  # host times
        self._passed: deque[tuple[int, float]] = deque()  # when the front passed a whole second

    def add(self, name: str, chunk: Chunk, now: float | None = None) -> float:
        """Gives the signal time reached. Each board of a chunk that mixes them is a receiver."""
        boards: dict[str | None, Chunk] = {}
        for batch in filter(len, chunk):
            boards.setdefault(batch.layout.board, []).append(batch)
        reached = 0.0
        for board, own in boards.items():
            receiver = f"{name}/{board}" if board else name
            self._add(receiver, own, now)
            if receiver in self._clocks:
                reached = max(reached, self._clocks[receiver].reached)
        return reached

    def _add(self, name: str, chunk: Chunk, now: float | None) -> None:
        first, last = min(float(b.t[0]) for b in chunk), max(float(b.t[-1]) for b in chunk)
        leap_s = MAX_RECORDED_LEAP_S if now is None else MAX_LIVE_LEAP_S
        if not isfinite(last - first):
            self.losses["no_time"] += sum(map(len, chunk))
        elif name not in self._clocks and not self._has_room():
            self.losses["too_many_receivers"] += sum(map(len, chunk))
        elif last - first > leap_s and len(parts := _split_at_leaps(chunk, leap_s)) > 1:
            for part in parts:
                self._add(name, list(filter(len, part)), now)
        else:
            clock = self._align(name, first, last, now, leap_s)
            for batch in chunk:
                for sender, own in batch.by_sender() if batch.layout.is_usable else [(0, batch)]:
                    self._file(name, sender, own, own.t - clock.origin + clock.anchor)
            self._advance(clock, last - clock.origin + clock.anchor, now or 0.0)

    def seconds(self, now: float) -> Iterator[Cut]:
        """Every second that is complete, or no longer worth waiting for."""
        if not self._clocks and now >= self._idled + 1:  # Signal time has yet to start.
            self._idled = now
            yield 0, {}
        while self._clocks and self._is_due(now):
            yield self._close()

    def merge(self, recordings: Mapping[str, Iterator[Chunk]]) -> Iterator[Cut]:
        """Every second of simultaneous recordings, reading no further ahead than it must."""
        reached = dict.fromkeys(recordings, 0.0)
        while reached:
            name = min(reached, key=reached.__getitem__)
            while self.t + 1 <= reached[name]:
                yield self._close()
            if (chunk := next(recordings[name], None)) is None:
                del reached[name]
            else:
                reached[name] = max(reached[name], self.add(name, chunk))
        while self._open:
            yield self._close()

    def _has_room(self) -> bool:
        if len(self._clocks) >= MAX_RECEIVERS:
            clocks = self._clocks.items()
            self._clocks = {name: c for name, c in clocks if c.reached > self.t - FORGET_S}
        return len(self._clocks) < MAX_RECEIVERS

    def _align(
        self, name: str, first: float, last: float, now: float | None, leap_s: float
    ) -> _Clock:
        """The receiver's clock, set anew if it has restarted, fallen behind or leapt ahead."""
        if not self._clocks:
            self._started = now or 0.0
        clock = self._clocks.get(name)
        if clock is None and self.t == 0:
            return self._clocks.setdefault(name, _Clock(first, 0.0))
        earliest = max(self.t, clock.reached if clock else 0)
        present = earliest if now is None else self._front + now - self._heard
        if not (clock and earliest <= first - clock.origin + clock.anchor <= present + leap_s):
            clock = self._clocks[name] = _Clock(first, max(earliest, present - (last - first)))
        return clock

    def _file(self, name: str, sender: int, batch: Batch, t: np.ndarray) -> None:
        whole = np.floor(t)
        within = (t - whole).astype(np.float32)
        cuts = [] if whole[0] == whole[-1] else (np.flatnonzero(np.diff(whole)) + 1).tolist()
        layout, csi, rssi = batch.layout, batch.csi, batch.rssi
        for a, b in pairwise([0, *cuts, len(t)]):
            heard = self._open.setdefault(int(whole[a]), {})
            if name not in heard:
                heard[name] = Arrivals(self._regulars.get(name, ()))
            heard[name].hold(layout, sender, (csi[a:b], within[a:b], rssi[a:b]))

    def _advance(self, clock: _Clock, reached: float, now: float) -> None:
        if floor(reached) > max(self._front, self.t):
            self._passed.append((floor(reached), now))
        self._front = max(self._front, reached)
        clock.reached = reached
        clock.heard = self._heard = now

    def _is_due(self, now: float) -> bool:
        end = self.t + 1
        if self._front < end:  # Silence: only the host's clock moves.
            return self._front + now - self._heard >= end + WAIT_S
        if self._front > end + MAX_BACKLOG_S or now >= self._passed[0][1] + WAIT_S:
            return True
        clocks = self._clocks.values()
        awaited = any(clock.reached < end and now < clock.heard + WAIT_S for clock in clocks)
        return not awaited and now >= self._started + JOIN_S

    def _close(self) -> Cut:
        self.t += 1
        while self._passed and self._passed[0][0] <= self.t:
            self._passed.popleft()
        heard = self._open.pop(self.t - 1, {})
        self._regulars = {name: a.regulars() for name, a in heard.items()}
        return self.t, heard


def _split_at_leaps(chunk: Chunk, leap_s: float) -> list[Chunk]:
    t = np.sort(np.concatenate([batch.t for batch in chunk]))
    edges = [-inf, *t[1:][np.diff(t) > leap_s], inf]
    return [[b[slice(*np.searchsorted(b.t, span))] for b in chunk] for span in pairwise(edges)]
