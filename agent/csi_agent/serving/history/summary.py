"""One row for each room, over chosen hours and weekdays, the most used first."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from csi_agent.errors import UserError
from csi_agent.serving.history import query
from csi_agent.serving.history.periods import local
from csi_agent.serving.history.seconds import AT_LEAST, EMPTY, MAX_CODE, NO_ANSWER, UNCOUNTED, Run
from csi_agent.serving.history.store import Capacities, Store

PAUSE_S = 60  # A use goes on through an absence, or a gap in the answers, of up to this.
MAX_ROOM_DAYS = 40_000  # Saving waits while they are read.
DAYS_AT_ONCE = 32


def answer(
    store: Store, question: query.Question, unsaved: Iterable[Run], capacities: Capacities
) -> dict[str, Any]:
    firsts, runs = query.stored(store, question, unsaved)
    start = min(max(question.start, min(firsts.values(), default=question.end)), question.end)
    spans = [*question.schedule.spans(start, question.end, question.zone)]
    if len(spans) * len(firsts) > MAX_ROOM_DAYS:
        raise UserError(
            f"that is {len(spans)} days of {len(firsts)} rooms; "
            f"ask for {MAX_ROOM_DAYS // len(firsts)} days at most, or for one room"
        )
    rows = []
    for room, first in firsts.items():
        use = _Use()
        # Time before a room's first second is no gap.
        own = [(max(low, first), high) for low, high in spans if high > first]
        for at in range(0, len(own), DAYS_AT_ONCE):
            some = own[at : at + DAYS_AT_ONCE]
            edges, codes = store.stretches(room, some[0][0], some[-1][1], runs.get(room, []))
            for low, high in some:
                begin, end = edges.searchsorted(low, "right") - 1, edges.searchsorted(high)
                use.add(edges[begin : end + 1].clip(low, high), codes[begin:end])
        rows.append({"room": room, **use.measures(capacities.get(room))})
    rows.sort(key=lambda row: 1 if row["occupied_share"] is None else -row["occupied_share"])
    since, until = (
        local(at, question.zone).isoformat("T", "minutes") for at in (start, question.end)
    )
    return {"by": query.SUMMARY, "from": since, "to": until, "next": None, "rooms": rows}


class _Use:
    def __init__(self) -> None:
        self._seconds = np.zeros(256)  # that had each code
        self._starts: list[np.ndarray] = [np.zeros(0, int)]  # of each occupied stretch
        self._ends: list[np.ndarray] = [np.zeros(0, int)]

    def add(self, edges: np.ndarray, codes: np.ndarray) -> None:
        self._seconds += np.bincount(codes, np.diff(edges), 256)
        occupied = np.concatenate([[False], (codes != NO_ANSWER) & (codes != EMPTY), [False]])
        changes = edges[np.flatnonzero(occupied[1:] != occupied[:-1])]
        self._starts.append(changes[::2])
        self._ends.append(changes[1::2])

    def measures(self, capacity: int | None) -> dict[str, Any]:
        by_count = (self._seconds[:AT_LEAST] + self._seconds[AT_LEAST:])[EMPTY : MAX_CODE + 1]
        counted, people = by_count.sum(), (by_count * np.arange(len(by_count))).sum()
        answered = counted + self._seconds[UNCOUNTED]
        occupied, lengths = answered - by_count[0], self._lengths_s()
        return {
            "coverage": float(query.share(answered, self._seconds.sum())),
            "occupied_share": float(query.share(occupied, answered)) if answered else None,
            "mean_count": _ratio(people, counted),
            "peak_count": int(np.flatnonzero(by_count)[-1]) if counted else None,
            "at_least": bool(self._seconds[AT_LEAST:].any()) if counted else None,
            "capacity": capacity,
            "capacity_share": _ratio(people, by_count[1:].sum() * (capacity or 0)),
            "occupied_s": int(occupied) if answered else None,
            "uses": len(lengths) if answered else None,
            "mean_use_s": round(float(lengths.mean())) if occupied else None,
            "longest_use_s": int(lengths.max()) if occupied else None,
        }

    def _lengths_s(self) -> np.ndarray:
        starts, ends = np.concatenate(self._starts), np.concatenate(self._ends)
        if not len(starts):
            return starts
        breaks = starts[1:] - ends[:-1] > PAUSE_S
        return ends[np.append(breaks, True)] - starts[np.append(True, breaks)]


def _ratio(part: float, whole: float) -> float | None:
    return round(float(part / whole), 3) if whole else None
