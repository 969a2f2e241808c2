"""`csi-agent inspect`: what captures hold, or why they hold no CSI."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from csi_agent.common import losses
from csi_agent.errors import UserError
from csi_agent.formats import Capture, plot
from csi_agent.formats.decoder import DAMAGED
from csi_agent.formats.summary import Summary, printable

PICTURES = (".png", ".svg", ".pdf")
MAX_IN_PICTURE = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="captures in any format")
    parser.add_argument("--json", action="store_true", help="print a JSON object for each file")
    parser.add_argument(
        "--chip",
        metavar="NAME",
        help="Nexmon's chip, if it is misjudged: 43455c0, 4339, 4358 or 4366c0",
    )
    parser.add_argument(
        "--plot",
        nargs="?",
        const="",
        metavar="PICTURE",
        help="draw amplitude, phase and movement over time (default: each FILE's name with .png "
        "added, here)",
    )


def run(args: argparse.Namespace) -> None:
    files, picture = _files_and_picture(args)
    summaries, failures = [], 0
    for path in files:
        try:
            summary = _inspect(path, args, titled=len(files) > 1)
            if picture:
                summaries.append(summary)
            elif args.plot is not None:
                plot.draw([summary], own := Path(f"{Path(path).name}.png"))
                print(f"drew {own}", file=sys.stderr)
        except UserError as error:
            if len(files) == 1:
                raise
            print(f"csi-agent: {error}", file=sys.stderr)
            failures += 1
    if picture and summaries:
        plot.draw([summary for summary in summaries if summary.series] or summaries, picture)
        print(f"drew {picture}", file=sys.stderr)
    if failures:
        raise UserError(f"{failures} of the {len(files)} files failed, as said above")


def _files_and_picture(args: argparse.Namespace) -> tuple[list[str], Path | None]:
    """The word after --plot is a picture if it is named like one, and otherwise a capture."""
    files, picture = args.files, Path(args.plot) if args.plot else None
    if picture and picture.suffix.lower() not in PICTURES:
        if files and not picture.is_file():
            raise UserError(
                f"cannot draw to {picture}; expected a name ending in .png, .svg or .pdf"
            )
        files, picture = [args.plot, *files], None
    if not files:
        raise UserError("expected a capture to inspect, as in `csi-agent inspect hall.dat`")
    if picture and len(files) > MAX_IN_PICTURE:
        raise UserError(
            f"one picture takes at most {MAX_IN_PICTURE} files, not {len(files)}; "
            "leave its name out to get a picture of each"
        )
    return files, picture


def _inspect(path: str, args: argparse.Namespace, titled: bool) -> Summary:
    summary = None
    try:
        summary = Summary(Capture(path, args.chip))
        for chunk in summary.capture.chunks():
            summary.add(chunk)
    except UserError as error:
        if args.json:
            found = summary.to_map() if summary else {"path": path, "format": None, "records": 0}
            print(json.dumps(found | {"error": str(error)}))
        raise
    if args.json:
        print(json.dumps(summary.to_map()))
    elif titled:
        print(f"{'file':9} {printable(path)}\n{_describe(summary.to_map())}\n", flush=True)
    else:
        print(_describe(summary.to_map()))
    return summary


def _describe(found: dict[str, Any]) -> str:
    rate = f", {found['rate_hz']:g} packets a second" if found["rate_hz"] else ""
    rows = [
        ("format", found["format"] + " (simulated)" * found["simulated"]),
        ("records", f"{found['records']} ({_listed(found['shapes'])})"),
        ("values", "amplitudes only, so every phase is zero" * found["amplitudes_only"]),
        ("time", f"{found['seconds']:.1f} s{rate}, longest gap {found['longest_gap_s']:.2f} s"),
        ("clock", found["clock"]),
        ("signal", found["rssi_dbm"] and f"{found['rssi_dbm']:.0f} dBm"),
        ("skipped", _listed(found["skipped"]) or "nothing"),
        *(("unusable", _unusable(*fault)) for fault in found["unusable"].items()),
        *(("" if n else "series", _series(series)) for n, series in enumerate(found["series"])),
        *(("note", f"it {remark}") for remark in found["remarks"]),
        ("note", _serial_losses(found)),
    ]
    return "\n".join(f"{name:9} {text}" for name, text in rows if text)


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name}: {count}" for name, count in counts.items())


def _unusable(fault: str, packets: int) -> str:
    return f"{packets} packets ({fault}). {losses.UNUSABLE[fault]}"


def _series(series: dict[str, Any]) -> str:
    parts = [
        f"{series['packets']} packets from {series['sender'] or 'an unnamed sender'}",
        series["board"] and f"heard by {series['board']}",
        series["channel"] and f"channel {series['channel']}",
        f"{series['width_mhz']} MHz",
        f"{series['shape']} with {series['valid_tones']} valid tones",
        f"antennas {'+'.join(map(str, series['antennas']))}",
    ]
    return ", ".join(filter(None, parts))


def _serial_losses(found: dict[str, Any]) -> str:
    damaged = found["skipped"].get(DAMAGED, 0)
    if found["format"] != "esp32" or not damaged:
        return ""
    share = damaged / (damaged + found["records"])
    return f"{share:.1%} of lines were damaged; if that is many, check the baud rate and the cable"
