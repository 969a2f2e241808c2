"""A question about the past, and its answer: a column of each measure for each room."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Any

import numpy as np

from csi_agent.common.schema import check, plain_name
from csi_agent.errors import UserError, quoted
from csi_agent.serving.history import periods
from csi_agent.serving.history.periods import MINUTE_S, QUARTER_S
from csi_agent.serving.history.schedule import Schedule
from csi_agent.serving.history.seconds import AT_LEAST, MAX_CODE, Run, total
from csi_agent.serving.history.store import Store

FIELDS = ("from", "to", "by", "room", "timezone", "hours", "weekdays")
SUMMARY = "summary"  # in place of a period: one row for each room
# In one answer, so that the daemon's memory does not grow with the question.
MAX_PERIODS, MAX_CELLS = 2_000, 50_000


@dataclass(frozen=True)
class Question:
    kept: int  # Unix time, from which seconds are kept
    start: int
    end: int
    now: int
    by: str
    room: str | None
    zone: periods.Zone
    schedule: Schedule

    @classmethod
    def read(cls, fields: Mapping[str, Any], now: float, days: int, zone: str | None) -> "Question":
        """From a request's fields, cut down to the days that are kept."""
        given = {key: value for key, value in fields.items() if value is not None and key != "op"}
        for key, value in given.items():
            if key not in FIELDS:
                raise UserError(f"history takes {', '.join(FIELDS)}, and no {quoted(key)}")
            check(value, str, f"`{key}`")
        if (by := given.get("by", "hour").lower()) not in (known := (*periods.PERIODS, SUMMARY)):
            raise UserError(f"`by` is {quoted(by)}; expected {', '.join(known)}")
        if by != SUMMARY and given.keys() & {"hours", "weekdays"}:
            raise UserError("hours and weekdays can be chosen only for the summary")
        schedule = Schedule.read(given.get("hours"), given.get("weekdays"))
        there = periods.zone_named(given.get("timezone", zone))
        kept = max(periods.midnight(periods.local(now, there).date() - timedelta(days), there), 0)
        end = int(now) + 1
        asked = {
            key: periods.parse(given[key], there, now, end=key == "to")
            for key in ("from", "to")
            if key in given
        }
        if len(asked) == 2 and asked["from"] >= asked["to"]:
            raise UserError(f"`from` is {given['from']}, which is not before `to`, {given['to']}")
        room = plain_name("the room", given["room"]) if "room" in given else None
        start, end = max(kept, asked.get("from", kept)), min(end, asked.get("to", end))
        return cls(kept, start, end, int(now), by, room, there, schedule)


def stored(
    store: Store, question: Question, unsaved: Iterable[Run]
) -> tuple[dict[str, int], dict[str, list[Run]]]:
    """The first second of each room that is asked about, by name; and the runs not yet folded."""
    runs = store.journal(question.room)
    for run in unsaved:
        runs.setdefault(run.room, []).append(run)
    firsts = store.rooms(question.kept, question.end)
    for room, of_room in runs.items():
        firsts[room] = min(firsts.get(room, question.end), *(run.start for run in of_room))
    return {room: firsts[room] for room in sorted(firsts) if question.room in (None, room)}, runs


def answer(store: Store, question: Question, unsaved: Iterable[Run] = ()) -> dict[str, Any]:
    """Periods are whole, but for the one under way. `next` is the `from` of what did not fit."""
    rooms, runs = stored(store, question, unsaved)
    start = max(question.start, min(rooms.values(), default=question.end))  # Before is no gap.
    edges = _edges(question, start, len(rooms))
    names = [periods.local(edge, question.zone).isoformat(timespec="minutes") for edge in edges]
    lengths_s = np.diff(np.minimum(edges, question.now + 1)).astype(int)
    return {
        "by": question.by,
        "starts": names[:-1],
        "seconds": lengths_s.tolist(),
        "next": names[-1] if edges and edges[-1] < question.end else None,
        "rooms": {
            room: _measures(store, room, runs.get(room, []), question.by, edges, lengths_s)
            for room in (rooms if edges else ())
        },
    }


def _edges(question: Question, start: int, rooms: int) -> list[int]:
    """When each period begins, and then when the last one ends."""
    edges: list[int] = []
    if start < question.end:
        most = max(min(MAX_PERIODS, MAX_CELLS // rooms), 1)
        for edge in islice(periods.starts(question.by, start, question.zone), most + 1):
            edges.append(edge)
            if edge >= question.end:
                break
    return edges


def _measures(
    store: Store, room: str, runs: list[Run], by: str, edges: list[int], lengths_s: np.ndarray
) -> dict[str, list]:
    if by == "minute":
        step_s, totals = MINUTE_S, total(store.seconds(room, edges[0], edges[-1], runs), MINUTE_S)
    else:
        step_s, totals = QUARTER_S, store.quarters(room, edges[0], edges[-1], runs)
    cuts = (np.array(edges[:-1]) - edges[0]) // step_s
    answered, occupied, counted, people = (
        np.add.reduceat(totals[key], cuts, dtype=np.int64)
        for key in ("answered", "occupied", "counted", "people")
    )
    return {
        "coverage": share(answered, lengths_s).tolist(),
        "occupied_share": _where(answered, share(occupied, answered)),
        "mean_count": _where(counted, (people / np.maximum(counted, 1)).round(3)),
        "peak_count": _where(counted, np.maximum.reduceat(totals["peak"] & MAX_CODE, cuts)),
        "at_least": _where(counted, np.maximum.reduceat(totals["peak"], cuts) >= AT_LEAST),
    }


def share(part: Any, whole: Any) -> np.ndarray:
    """To five places, and 0 only where the part is."""
    rounded = np.round(part / np.maximum(whole, 1), 5)
    return np.clip(rounded, np.where(part, 1e-5, 0), 1)


def _where(known: np.ndarray, values: np.ndarray) -> list:
    return np.where(known > 0, values.astype(object), None).tolist()  # type: ignore[call-overload]
