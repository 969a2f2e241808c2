"""Judges a running daemon's room: does it give answers, and what needs a person?"""

from collections.abc import Iterator, Mapping
from typing import Any

from csi_agent.doctor.finding import FAULT, OK, WARNING, Finding
from csi_agent.report import HINTS

STATE_LEVELS = {"ok": OK, "warming_up": OK, "no_signal": FAULT, "link_changed": FAULT}
# Of the daemon's `attention`. What is in neither set stops the counts or keeps them from somebody.
SAID_ALREADY = {"no_signal", "changed", "silent_receiver", "untaught", "site_problem"}
HARMLESS = {"over_capacity", "history_problem"}
PLACEMENT = "`csi-agent doctor --placement` shows whether the radios stand well."
ADVICE = HINTS | {"no_signal": "", "weak_signal": PLACEMENT}  # Their hints lead to the doctor.


def examine(report: Mapping[str, Any]) -> Iterator[Finding]:
    state, attention = report["state"], report.get("attention", [])
    if problem := report.get("site_problem"):
        yield Finding(FAULT, "site", problem)
    for entry in attention:
        if entry["kind"] not in SAID_ALREADY:
            level = WARNING if entry["kind"] in HARMLESS else FAULT
            yield Finding(level, entry["kind"].partition("_")[0], entry["text"])
    if report["adapted"] is False and state != "no_signal":
        found = "The room has not been taught, so its counts are rough guesses at best."
        yield Finding(WARNING, "untaught", found, f"Run `csi-agent adapt`. {PLACEMENT}")
        if state in ("ok", "warming_up", "needs_adapting"):
            return
    # For no signal the daemon's attention has more to say than its reason: who stopped, and when.
    causes = [entry["text"] for entry in attention if entry["kind"] == "no_signal"]
    advice = " ".join([*(causes or [report["reason"] or ""]), ADVICE.get(state, "")])
    yield Finding(STATE_LEVELS.get(state, WARNING), "state", state.replace("_", " ") + ".", advice)
