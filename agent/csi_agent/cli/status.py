"""`csi-agent status`: the latest report."""

import argparse
import json

from csi_agent.client import Client
from csi_agent.common.controls import Settings
from csi_agent.report import ACTIVE, HINTS, Report, count_text, people

BASES = {"moving": "moving", "breathing": "still, breathing", "held": "held, no sign of life"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_room_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, one report a line")


def add_socket_argument(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    about = "the daemon's socket, if not the usual"
    parser.add_argument("--socket", metavar="PATH", default=default, help=about)


def add_room_arguments(parser: argparse.ArgumentParser) -> None:
    add_socket_argument(parser)
    parser.add_argument("--room", metavar="NAME", help="which room, where there are several")


def connect(args: argparse.Namespace) -> Client:
    return Client(args.socket, room=args.room)


def run(args: argparse.Namespace) -> None:
    with connect(args) as client:
        report = client.status()
    print(json.dumps(report) if args.json else "\n".join([describe(report), *_details(report)]))


def describe(report: Report) -> str:
    """A report on one line."""
    line = f"{report['t']:6.0f} s  {_answer(report)}"
    progress = report.get("adaptation")
    if progress and progress["phase"] in ACTIVE:
        line += f"  [adapting: {progress['message']}]"
    if report.get("simulated"):
        line += "  [simulated]"
    return printable(line)


def _answer(report: Report) -> str:
    if report["state"] != "ok":
        why = " ".join(filter(None, [report["reason"], HINTS.get(report["state"])]))
        return ": ".join(filter(None, [report["state"].replace("_", " "), why]))
    count, at_least, basis = report["count"], report.get("at_least"), report.get("basis")
    text = None if count is None else count_text(count, report.get("count_range"), at_least)
    words = [people(text) if text else "occupied"]
    if count and not basis and report.get("moving") is False:
        words.append("keeping still")
    if report["zone"] is not None:
        words.append(f"in {report['zone']}")
    if report["positions"]:
        words.append("at " + " and ".join(f"({x:.1f}, {y:.1f})" for x, y in report["positions"]))
    if report["confidence"] is not None:
        # It is about the count, which "1 or 2" and "about 4" go beyond.
        of = "" if at_least or text in (None, str(count)) else f" of exactly {count}"
        words.append(f"({report['confidence']:.0%} sure{of})")
    if basis:
        words.append(f"[{BASES.get(basis, basis)}]")
    if report["adapted"] is False:
        words.append("- rough, until you run `csi-agent adapt`")
    return " ".join(words)


def describe_settings(settings: Settings) -> str:
    return f"sensitivity {settings.get('sensitivity')}, hold {settings.get('hold_s')} s"


def _details(report: Report) -> list[str]:
    rows = [("room", report["room"]), ("packets", f"{report['packets']:,}")]
    if version := report.get("version"):
        rows.append(("version", version))
    if "settings" in report:
        rows.append(("settings", describe_settings(report["settings"])))
    for source in report["sources"]:
        rows.append((f"source {source['spec']}", source["problem"] or "running"))
    for name, receiver in report["receivers"].items():
        state = receiver["state"].replace("_", " ")
        rows.append((f"receiver {name}", f"{state}, {receiver['rate_hz']:.0f} packets a second"))
    for key, counts in (("losses", report["losses"]), ("dropped", report["dropped"])):
        if counts:
            rows.append((key, ", ".join(f"{what} {n:,}" for what, n in counts.items())))
    for each in report.get("attention", ()):
        if each["text"] != report["reason"]:  # That is said above.
            rows.append((each["kind"].replace("_", " "), each["text"]))
    return [printable(f"{'':10}{name}: {value}") for name, value in rows]


def printable(text: str) -> str:
    """Names come from other machines, and must not steer this terminal."""
    return "".join(each if each.isprintable() else "?" for each in text)
