"""`csi-agent replay`: recordings through the daemon's pipeline, at full speed."""

import argparse
import csv
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from csi_agent.cli.status import describe, printable
from csi_agent.common.controls import add_control_arguments, given
from csi_agent.report import Report
from csi_agent.teaching.labels_table import as_text

COLUMNS = (
    "t,state,count,count_low,count_high,occupied,moving,confidence,zone,x,y,x2,y2,at_least,basis"
)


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


def recording_options(args: argparse.Namespace) -> dict[str, Any]:
    """How the library is to read the files."""
    return {"sender": args.sender, "chip": args.chip, "note": _note}


def run(args: argparse.Namespace) -> None:
    from csi_agent.library import replay

    options: dict[str, Any] = {**recording_options(args), **given(args)}
    reports = replay(args.files, args.site, model=args.model, **options)
    show = _table() if args.csv else _lines(json.dumps if args.json else describe)
    for report in reports:
        show(report)


def _note(words: str) -> None:
    print(printable(f"note: {words}"), file=sys.stderr)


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
