"""What in a report needs a person, in the words that every view shows."""

from collections.abc import Iterable, Iterator, Sequence

from csi_agent.input.fleet.links import ends_of
from csi_agent.report import Attention, Report

KINDS = (  # worst first
    "offline",
    "twin",
    "refused_receiver",
    "no_signal",
    "no_worker",
    "changed",
    "silent_receiver",
    "over_capacity",
    "site_problem",
    "send_problem",
    "history_problem",
    "capacity_too_high",
    "untaught",
)
# Only the room's daemon can know of these. The others follow from the rest of a report.
DAEMONS_OWN = ("offline", "twin", "refused_receiver", "send_problem", "history_problem")
OF_STATES = {
    "no_signal": "no_signal",
    "weak_signal": "no_signal",
    "no_worker": "no_worker",
    "link_changed": "changed",
    "room_changed": "changed",
    "needs_adapting": "untaught",
    "failed": "site_problem",
}
MAX_NAMED = 8  # receivers in one sentence


def attention(report: Report, known: Sequence[Attention] = ()) -> list[Attention]:
    """`known` is what the report cannot show."""
    if offline := [each for each in known if each["kind"] == "offline"]:
        return offline  # Nothing else is known of it then.
    found: list[Attention] = [{"kind": kind, "text": text} for kind, text in _faults(report)]
    return sorted([*known, *found], key=lambda each: KINDS.index(each["kind"]))


def daemons_own(found: Iterable[Attention]) -> list[Attention]:
    return [each for each in found if each["kind"] in DAEMONS_OWN]


def _faults(report: Report) -> Iterator[tuple[str, str]]:
    state, count, capacity = report["state"], report["count"], report.get("capacity")
    if state == "no_signal":
        yield state, _silence(report)
    elif state in OF_STATES:
        yield OF_STATES[state], report["reason"] or state
    idle = _idle_boards(report) if state != "no_signal" else {}
    for words in idle.values():
        yield "silent_receiver", words
    for name, receiver in report["receivers"].items() if state != "no_signal" else ():
        if receiver["state"] == "no_signal" and not idle.keys() & ends_of(name):
            silent = _silent_for(receiver["silent_s"])
            advice = "The count may be wrong without it. Check its power and its connection."
            yield "silent_receiver", f"Receiver {name} {silent}. {advice}"
        elif state == "ok" and OF_STATES.get(receiver["state"]) == "changed":
            what = "hears the room" if receiver["state"] == "room_changed" else "has the link"
            advice = "Put it back as it was, or teach the room again."
            yield "changed", f"Receiver {name} no longer {what} that was taught. {advice}"
    if count and capacity and count > capacity:
        more = " or more" * bool(report["at_least"])
        yield "over_capacity", f"{count}{more} people are in a room for {capacity}."
    elif capacity and report["countable"] is not None and capacity >= report["countable"]:
        yield "capacity_too_high", _out_of_reach(capacity, report["countable"])
    if problem := report.get("site_problem"):
        yield "site_problem", problem


def _out_of_reach(capacity: int, countable: int) -> str:
    return (
        f'This room counts no further than "{countable} or more", so it cannot warn of more '
        f"than its capacity of {capacity}. Teach it {capacity + 1} people."
    )


def _idle_boards(report: Report) -> dict[str, str]:
    """Those of our own that measure nothing, and why. It stands for all their links."""
    boards = [board for source in report.get("sources", ()) for board in source.get("fleet", ())]
    return {
        board["name"]: f"Board {board['name']} measures nothing: {board['why']}."
        for board in boards
        if board["group"] and board["why"]
    }


def _silence(report: Report) -> str:
    sources = report.get("sources")
    words = [report["reason"] or "No CSI arrives."]
    silent = [(n, r) for n, r in report["receivers"].items() if r["state"] == "no_signal"]
    words += [f"Receiver {name} {_silent_for(r['silent_s'])}." for name, r in silent[:MAX_NAMED]]
    problems = [each["problem"] for each in sources or () if each.get("problem")]
    if problems:
        words += [f"The radio's fault: {str(each).rstrip('.')}." for each in problems[:MAX_NAMED]]
    elif idle := _idle_boards(report):
        words[1:] = idle.values()
    elif sources == []:
        words.append(
            "This agent has no radio of its own and waits for receivers to post to it. "
            "Check that they have power, that they run, and that they can reach its address."
        )
    else:
        words.append("Check that the transmitter is on, and that it sends on the radio's channel.")
    return " ".join(words)


def _silent_for(seconds: int | None) -> str:
    """Coarsely, so that the words do not change each second."""
    if seconds is None:
        return "has not been heard since the start"
    for unit, size_s in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size_s:
            return f"has been silent for {seconds // size_s} {unit}"
    return f"has been silent for over {max(seconds // 30 * 30, 5)} s"
