"""`csi-agent inspect`: what a capture holds, or why it holds no CSI."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from csi_agent.errors import UserError

PICTURES = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a capture in any format")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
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
        help="draw amplitude and phase over time (default: FILE's name with .png added, here)",
    )


def run(args: argparse.Namespace) -> None:
    from csi_agent.formats import Capture, plot
    from csi_agent.formats.summary import Summary

    picture = None if args.plot is None else Path(args.plot or f"{args.file.name}.png")
    if picture and picture.suffix.lower() not in PICTURES:
        raise UserError(f"cannot draw to {picture}; expected a name ending in .png, .svg or .pdf")
    summary = Summary(Capture(args.file, args.chip))
    try:
        for chunk in summary.capture.chunks():
            summary.add(chunk)
    except UserError as error:
        if args.json:
            print(json.dumps(summary.to_map() | {"error": str(error)}))
        raise
    print(json.dumps(summary.to_map()) if args.json else _describe(summary.to_map()))
    if picture:
        plot.draw(summary, picture)
        print(f"drew {picture}", file=sys.stderr)


def _describe(found: dict[str, Any]) -> str:
    rate = f", {found['rate_hz']:g} packets a second" if found["rate_hz"] else ""
    rows = [
        ("format", found["format"] + " (simulated)" * found["simulated"]),
        ("records", f"{found['records']} ({_listed(found['shapes'])})"),
        ("time", f"{found['seconds']:.1f} s{rate}, longest gap {found['longest_gap_s']:.2f} s"),
        ("clock", found["clock"]),
        ("signal", found["rssi_dbm"] and f"{found['rssi_dbm']:.0f} dBm"),
        ("skipped", _listed(found["skipped"]) or "nothing"),
        ("unusable", _unusable(found["unusable_packets"])),
        *(("" if n else "series", _series(series)) for n, series in enumerate(found["series"])),
        ("note", _serial_losses(found)),
    ]
    return "\n".join(f"{name:9} {text}" for name, text in rows if text)


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name}: {count}" for name, count in counts.items())


def _unusable(packets: int) -> str:
    why = "errored, incomplete or of an unknown layout"
    return f"{packets} packets ({why}), which sensing leaves out" if packets else ""


def _series(series: dict[str, Any]) -> str:
    parts = [
        f"{series['packets']} packets from {series['sender'] or 'an unnamed sender'}",
        series["channel"] and f"channel {series['channel']}",
        f"{series['width_mhz']} MHz",
        f"{series['shape']} with {series['valid_tones']} valid tones",
        f"antennas {'+'.join(map(str, series['antennas']))}",
    ]
    return ", ".join(filter(None, parts))


def _serial_losses(found: dict[str, Any]) -> str:
    from csi_agent.formats.decoder import DAMAGED

    damaged = found["skipped"].get(DAMAGED, 0)
    if found["format"] != "esp32" or not damaged:
        return ""
    share = damaged / (damaged + found["records"])
    return f"{share:.1%} of lines were damaged; if that is many, check the baud rate and the cable"
