"""`csi-agent replay`: recordings through the daemon's pipeline, at full speed."""

import argparse
import csv
import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from csi_agent.cli.status import describe, printable
from csi_agent.common.controls import add_control_arguments, given
from csi_agent.common.link import parse_sender
from csi_agent.estimating import methods
from csi_agent.report import ReceiverHealth, Report
from csi_agent.teaching.labels_table import as_text

if TYPE_CHECKING:
    from csi_agent.formats import Capture

COLUMNS = (
    "t,state,count,count_low,count_high,occupied,moving,confidence,zone,x,y,x2,y2,at_least,basis"
)
IGNORED = {  # by the state of a receiver that never gave anything
    "not_taught": "the site was not taught with a receiver for it. Files are replayed together, "
    "one for each receiver",
    "link_changed": "its link is not the one that the site was taught on",
    "no_signal": "it has no usable packets",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="one for each receiver")
    parser.add_argument("--site", type=Path, metavar="DIR", help="what `adapt` taught")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print JSON, one report a line")
    add("--csv", action="store_true", help="print a table, one row a second")
    add_control_arguments(parser)
    add_recording_arguments(parser)


def add_recording_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="FILE", help="a .tflite file, if not the shipped one")
    parser.add_argument(
        "--sender", action="append", default=[], metavar="MAC", help="use only this sender's frames"
    )
    parser.add_argument("--chip", metavar="NAME", help="the Nexmon chip, if a file does not say")


def run(args: argparse.Namespace) -> None:
    from csi_agent.sensing import recorded
    from csi_agent.sensing.pipeline import Pipeline
    from csi_agent.serving.room import Room
    from csi_agent.teaching.site import store

    if args.site:
        store.require(args.site)
    senders = [parse_sender(text) for text in args.sender]
    captures = recorded.captures(args.files, args.chip)
    simulated = any(capture.simulated for capture in captures.values())
    room = Room(methods.load(args.model), args.site, simulated=simulated)
    room.configure(given(args))
    show = _table() if args.csv else _lines(json.dumps if args.json else describe)
    states: dict[str, set[str]] = {name: set() for name in captures}
    for report in Pipeline(room, senders).play(recorded.seconds(captures)):
        show(report)
        _add_states(states, report["receivers"])
    for path, seen in zip(args.files, states.values(), strict=True):
        if seen <= IGNORED.keys():
            why = next(IGNORED[state] for state in IGNORED if state in seen | {"no_signal"})
            _note(f"ignored {path}: {why}")
    note_skipped(captures)


def note_skipped(captures: Mapping[str, "Capture"]) -> None:
    for name, capture in captures.items():
        if skipped := ", ".join(f"{why} {n:,}" for why, n in capture.skipped.items() if n):
            _note(f"skipped in the file of receiver {name}: {skipped}")
        for words in capture.notes:
            _note(words)


def _note(words: str) -> None:
    print(printable(f"note: {words}"), file=sys.stderr)


def _add_states(states: dict[str, set[str]], receivers: Mapping[str, ReceiverHealth]) -> None:
    for name, receiver in receivers.items():
        if (file := name.partition("/")[0]) in states:  # One file can hold several receivers.
            states[file].add(receiver["state"])


def _lines(words: Callable[[Report], str]) -> Callable[[Report], object]:
    return lambda report: sys.stdout.write(words(report) + "\n")


def _table() -> Callable[[Report], object]:
    """What is not known is left blank."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS.split(","))

    def row(r: Report) -> list:
        flags = r["occupied"], r["moving"], r["at_least"]
        occupied, moving, at_least = (None if flag is None else int(flag) for flag in flags)
        places = [*(value for pair in r["positions"] or () for value in pair), *[None] * 4][:4]
        counts = [r["count"], *(r["count_range"] or (None, None))]
        return [
            r["t"],
            r["state"],
            *counts,
            occupied,
            moving,
            r["confidence"],
            as_text(r["zone"] or ""),
            *places,
            at_least,
            r["basis"],
        ]

    return lambda report: writer.writerow(row(report))
