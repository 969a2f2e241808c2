"""`csi-agent replay`: recordings through the daemon's pipeline, at full speed."""

import argparse
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from csi_agent import methods
from csi_agent.cli.status import describe
from csi_agent.link import parse_sender

if TYPE_CHECKING:
    from csi_agent.formats import Capture


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="one for each receiver")
    parser.add_argument("--site", type=Path, metavar="DIR", help="what `adapt` taught")
    parser.add_argument("--json", action="store_true", help="print JSON, one report a line")
    add_recording_arguments(parser)


def add_recording_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="FILE", help="a .tflite file, if not the shipped one")
    parser.add_argument(
        "--sender", action="append", default=[], metavar="MAC", help="use only this sender's frames"
    )
    parser.add_argument("--chip", metavar="NAME", help="the Nexmon chip, if a file does not say")


def run(args: argparse.Namespace) -> None:
    from csi_agent.room import Room
    from csi_agent.sensing import recorded
    from csi_agent.sensing.pipeline import Pipeline
    from csi_agent.site import store

    if args.site:
        store.require(args.site)
    senders = [parse_sender(text) for text in args.sender]
    captures = recorded.captures(args.files, args.chip)
    simulated = any(capture.simulated for capture in captures.values())
    room = Room(methods.load(args.model), args.site, simulated=simulated)
    show = json.dumps if args.json else describe
    for report in Pipeline(room, senders).play(recorded.seconds(captures)):
        sys.stdout.write(show(report) + "\n")
    note_skipped(captures)


def note_skipped(captures: Mapping[str, "Capture"]) -> None:
    for name, capture in captures.items():
        if skipped := ", ".join(f"{why} {n:,}" for why, n in capture.skipped.items() if n):
            print(f"note: skipped in the file of receiver {name}: {skipped}", file=sys.stderr)
