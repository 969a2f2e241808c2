"""Judges a running daemon's room by what its report says needs a person."""

from collections.abc import Iterator, Mapping
from typing import Any

from csi_agent.report import HINTS
from csi_agent.tools.doctor.finding import FAULT, OK, WARNING, Finding

MORE = "Send 10 packets a second or more, evenly spaced."
# Only warnings. The other kinds spoil or withhold counts.
HARMLESS = {"over_capacity", "capacity_too_high", "history_problem"}
# A report's words name no commands, since pages show them too.
ADVICE = HINTS | {"no_signal": "", "weak_signal": MORE, "untaught": "Run `csi-agent adapt`."}


def examine(report: Mapping[str, Any]) -> Iterator[Finding]:
    state, attention = report["state"], report.get("attention", [])
    for entry in attention:
        kind = entry["kind"]
        if kind != "silent_receiver":  # It has a heading of its own.
            advice = ADVICE.get(state if kind in ("no_signal", "changed") else kind, "")
            level = WARNING if kind in HARMLESS else FAULT
            topic = kind.removesuffix("_problem").replace("_", " ")
            yield Finding(level, topic, entry["text"], advice)
    if state in ("ok", "warming_up") and report["adapted"] is False:
        yield Finding(
            WARNING, "untaught", "Its count is rough until it is taught.", ADVICE["untaught"]
        )
    elif not attention:
        yield Finding(OK, "state", report["reason"] or "It is taught, and counts.")
