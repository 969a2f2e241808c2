"""The report, and all else that a room tells its views, defined once.

These are plain maps, so every output carries them as they are. docs/protocol.md describes each key.
"""

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, cast

from csi_agent.common.controls import Settings
from csi_agent.common.label import LabelMap, Pair
from csi_agent.common.schema import Within, check

if TYPE_CHECKING:  # `status` should not wait for NumPy.
    from csi_agent.estimating.contract import Answer

ACTIVE = ("countdown", "gathering", "fitting")  # the phases in which nothing else can start
# What somebody at a terminal can do about a state. Reasons name no commands: a page shows them too.
HINTS = {
    "no_signal": "`csi-agent doctor` says why.",
    "weak_signal": "`csi-agent doctor` says what to do.",
    "needs_adapting": "Run `csi-agent adapt`.",
    "room_changed": "Run `csi-agent adapt`.",
    "link_changed": "To start afresh, run `csi-agent adapt --fresh`.",
}


class Action(TypedDict):
    """A button: a view shows `text`, asks `confirm` if there is one, and sends `request`."""

    name: str
    text: str
    detail: str
    confirm: str | None
    request: dict[str, Any]


Verdict = Literal["measuring", "good", "fair", "poor"]


class MeterReading(TypedDict):
    now_db: float  # over the link's noise, in the latest second
    db: float  # and in the walk so far
    level: float  # `now_db` from 0 to 1, for a bar
    verdict: Verdict


class Meter(TypedDict):
    verdict: Verdict
    advice: str
    receivers: dict[str, MeterReading]


class Score(TypedDict):
    right: int
    seconds: int


class Progress(TypedDict):
    """One task of the guided flow, from its countdown to its outcome."""

    id: int
    kind: str | None  # lesson, check, placement, remove, undo, reapply or save
    phase: str  # idle, then ACTIVE, then done, failed or cancelled
    title: str
    label: LabelMap | None
    message: str
    warnings: list[str]
    cause: str | None  # of a failure, as one word
    time: float  # when this phase began
    remaining_s: int
    gathered: int
    samples: int
    left_out: int
    meter: Meter | None
    score: Score | None
    actions: list[Action]


class VisitEntry(TypedDict):
    time: int
    samples: int


class LabelEntry(TypedDict):
    label: LabelMap
    name: str
    samples: int
    taught: int
    visits: list[VisitEntry]
    actions: list[Action]


class Listing(TypedDict):
    labels: list[LabelEntry]
    receivers: dict[str, str]
    site: str | None
    model: str


class Guide(Listing):
    revision: str
    progress: Progress
    advice: str
    actions: list[Action]  # the first is the next step


class ReceiverHealth(TypedDict):
    state: str
    rate_hz: float
    silent_s: int | None
    sender: str | None
    link: str | None


class Signal(TypedDict):
    """What arrives, whether or not it gives an answer."""

    packets: int
    rate_hz: float
    losses: dict[str, int]
    receivers: dict[str, ReceiverHealth]


class Occupancy(TypedDict):
    """The answer, or why there is none."""

    state: str
    reason: str | None
    count: int | None
    count_range: Annotated[list[int], Within(2, 2)] | None
    count_text: str | None
    at_least: bool | None  # The count is only a floor.
    countable: int | None  # the highest count that it gives; larger crowds read alike
    occupied: bool | None
    basis: str | None  # why it says occupied: moving, breathing or held
    moving: bool | None
    confidence: float | None
    zone: str | None
    positions: list[Pair] | None


class Attention(TypedDict):
    kind: str
    text: str


class RefusedPoster(TypedDict):
    receiver: str | None
    address: str
    cause: str
    text: str


class Running(TypedDict, total=False):
    """What only some reports have: mostly those of a running daemon or worker."""

    settings: Settings
    corrections: int
    version: str | None  # of the csi-agent in the room
    time: float
    guide_revision: str
    adaptation: Progress
    site_problem: str
    sources: list[dict[str, Any]]
    dropped: dict[str, int]
    capacity: int | None
    page: str | None  # where the room's page is, for a link to it
    attention: list[Attention]
    refused: list[RefusedPoster]


class Report(Occupancy, Signal, Running):
    t: int
    room: str
    simulated: bool
    adapted: bool | None  # None on an edge that cannot reach its worker
    zones: list[str]  # those that were taught


def new_progress(number: int = 0, **fields: Any) -> Progress:
    progress: Progress = {
        "id": number,
        "kind": None,
        "phase": "idle",
        "title": "",
        "label": None,
        "message": "Nothing is being taught.",
        "warnings": [],
        "cause": None,
        "time": 0,
        "remaining_s": 0,
        "gathered": 0,
        "samples": 0,
        "left_out": 0,
        "meter": None,
        "score": None,
        "actions": [],
    }
    progress.update(fields)  # type: ignore[typeddict-item]
    return progress


def no_answer(state: str, reason: str | None) -> Occupancy:
    unknown = dict.fromkeys(Occupancy.__annotations__)
    return cast(Occupancy, unknown | {"state": state, "reason": reason})


def no_signal() -> Signal:
    return {"packets": 0, "rate_hz": 0, "losses": {}, "receivers": {}}


def answered(answer: "Answer") -> Occupancy:
    """A tracker's answer in plain numbers. An empty room has no place, and nothing moves in it."""
    count = None if answer.count is None else int(answer.count)
    located = answer.zone is not None or bool(answer.positions)
    occupied = (located or None) if count is None else count > 0
    bounds = None if count is None or not answer.count_range else [*map(int, answer.count_range)]
    positions = answer.positions if occupied else None
    at_least = None if count is None else bool(count and answer.at_least)
    moving = False if occupied is False else answer.moving
    return {
        "state": "ok",
        "reason": None,
        "count": count,
        "count_range": bounds,
        "count_text": None if count is None else count_text(count, bounds, at_least),
        "at_least": at_least,
        "countable": None if answer.countable is None else int(answer.countable),
        "occupied": occupied,
        "basis": str(answer.basis) if occupied and answer.basis else None,
        "moving": None if moving is None else bool(moving),
        "confidence": None if answer.confidence is None else round(float(answer.confidence), 3),
        "zone": str(answer.zone) if occupied and answer.zone is not None else None,
        "positions": [[round(float(v), 3) for v in p] for p in positions] if positions else None,
    }


def count_text(count: int, bounds: list[int] | None, at_least: bool | None) -> str:
    """No more than is known: "3", "1 or 2", "about 4" or "2 or more"."""
    if at_least:
        return f"{count} or more"
    low, high = bounds or (count, count)
    low = max(low, 1)  # Whether anybody is there at all is for `confidence` to say.
    if not count or low >= high:
        return str(count)
    return f"{low} or {high}" if high == low + 1 else f"about {count}"


def people(count: str) -> str:
    """A `count_text` with its noun."""
    return {"0": "empty", "1": "1 person", "about 1": "about 1 person"}.get(
        count, f"{count} people"
    )


def make_report(
    t: int,
    room: str,
    simulated: bool,
    occupancy: Occupancy,
    signal: Signal,
    adapted: bool | None,
    zones: list[str],
) -> Report:
    return {
        "t": t,
        **occupancy,
        "adapted": adapted,
        "zones": zones,
        **signal,
        "room": room,
        "simulated": simulated,
    }


def read_report(value: Any) -> Report:
    """A report from another machine. Keys that a newer csi-agent has added are kept."""
    return check(value, Report, "the report", unknown="keep")
