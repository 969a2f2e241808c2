"""`csi-agent history`: how full each room has been, as a table or as CSV."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from csi_agent.cli.status import add_socket_argument, printable
from csi_agent.client import Client, NoDaemon
from csi_agent.config import paths
from csi_agent.errors import UserError
from csi_agent.serving.history import periods, table

HEADINGS: tuple[str, ...] = ("coverage", "in use", "mean", "peak")
FORMATS = {"mean_count": ".1f", "peak_count": "d", "uses": "d"}  # The rest are shares or seconds.
FLOORS = ("mean_count", "peak_count", "capacity_share")  # wherever a count was one
START_CHARACTERS = {"minute": 16, "hour": 16, "day": 10, "week": 10}
SUMMARY_HEADINGS = {
    "coverage": "coverage",
    "occupied_share": "in use",
    "peak_count": "peak",
    "capacity_share": "of capacity",
    "uses": "uses",
    "mean_use_s": "mean use",
    "longest_use_s": "longest",
}

Ask = Callable[..., dict[str, Any]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from",
        dest="start",
        metavar="DATE",
        help="such as 2027-01-31, '2027-01-31 14:00', today or yesterday (default: the first kept)",
    )
    parser.add_argument("--to", metavar="DATE", help="the last day to show, or a time to stop at")
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument(
        "--by",
        choices=periods.PERIODS,
        type=str.lower,
        default="hour",
        help="the length of each row (default hour)",
    )
    rows.add_argument("--summary", action="store_true", help="a row for each room, most used first")
    parser.add_argument("--hours", metavar="FROM-TO", help="of the summary, such as 9-17")
    parser.add_argument("--weekdays", metavar="DAYS", help="of the summary, such as mon-fri")
    parser.add_argument("--room", metavar="NAME", help="only this one of the daemon's rooms")
    parser.add_argument(
        "--timezone", metavar="ZONE", help="such as Europe/Berlin (default: $TZ, or the daemon's)"
    )
    parser.add_argument("--csv", action="store_true", help="print CSV, for a program")
    add_socket_argument(parser)
    stopped = parser.add_argument_group("to read the file, as when the daemon is stopped")
    stopped.add_argument("--config", metavar="FILE", help="the daemon's config file")
    stopped.add_argument("--site", metavar="DIR", help="the daemon's site")
    stopped.add_argument("--rooms", metavar="DIR", help="the daemon's folder of rooms")
    stopped.add_argument("--file", metavar="FILE", help="the history file itself")


def run(args: argparse.Namespace) -> None:
    question = {"from": args.start, "to": args.to, "room": args.room}
    question |= {"by": "summary" if args.summary else args.by}
    question |= {"hours": args.hours, "weekdays": args.weekdays}
    question["timezone"] = args.timezone or _own_zone()
    render = table.to_csv if args.csv else _summary_to_text if args.summary else _to_text
    with ExitStack() as parts:
        for number, answer in enumerate(_answers(_open(args, parts), question)):
            sys.stdout.write(render(answer, not number))
    if not number and not answer["rooms"]:
        where = f" for the room {args.room!r}" if args.room else ""
        kept = f" {answer['days']} days are kept." if "days" in answer else ""
        print(f"Nothing is stored{where} then.{kept}", file=sys.stderr)


def _own_zone() -> str | None:
    with suppress(UserError):  # $TZ may also hold a rule or a path.
        name = os.environ.get("TZ", "").lstrip(":") or None
        periods.zone_named(name)
        return name
    return None


def _open(args: argparse.Namespace, parts: ExitStack) -> Ask:
    """The file if one is named; otherwise the daemon, or failing that the usual daemon's file."""
    config_file = args.config
    if not (config_file or args.site or args.rooms or args.file):
        try:
            return partial(parts.enter_context(_connect(args.socket)).request, "history")
        except NoDaemon as error:
            if args.socket:
                raise UserError(f"{error}. To read its file, give --config or --site") from None
        if os.geteuid() == 0 and paths.SYSTEM_CONFIG.exists():
            config_file = paths.SYSTEM_CONFIG
    from csi_agent import config
    from csi_agent.serving.history import offline

    settings = config.load(
        config_file, site=args.site, rooms=args.rooms, history={"file": args.file}
    )
    if not settings.history_file.exists():
        raise UserError(
            f"there is no history at {settings.history_file}; "
            "start the daemon, or give its --config, its --site, its --rooms or the --file"
        )
    return parts.enter_context(offline.reading(settings))


def _connect(socket: str | None) -> Client:
    try:
        return Client(socket)
    except NoDaemon:
        if not socket:
            from csi_agent.config import worker_socket

            with suppress(NoDaemon):
                return Client(worker_socket())
        raise


def _answers(ask: Ask, question: dict[str, Any]) -> Iterator[dict[str, Any]]:
    question = {
        key: text and os.fsencode(text).decode(errors="replace") for key, text in question.items()
    }
    while True:
        yield (answer := ask(**question))
        if not answer["next"]:
            return
        question["from"] = answer["next"]


def _to_text(answer: dict[str, Any], header: bool) -> str:
    width = START_CHARACTERS[answer["by"]]
    lines = [("start", HEADINGS, "room")] if header and answer["starts"] else []
    names = {room: printable(room) for room in answer["rooms"]}
    for start, room, *measures, at_least in table.rows(answer):
        cells = (_cell(*each, at_least) for each in zip(table.MEASURES[:-1], measures, strict=True))
        lines.append((start[:width].replace("T", " "), tuple(cells), names[room]))
    return "".join(
        f"{start:{width}}{''.join(cell.rjust(10) for cell in cells)}  {room}\n"
        for start, cells, room in lines
    )


def _summary_to_text(answer: dict[str, Any], header: bool) -> str:
    lines = [[*SUMMARY_HEADINGS.values(), "room"]] if header and answer["rooms"] else []
    for use in answer["rooms"]:
        cells = (_cell(key, use[key], use["at_least"]) for key in SUMMARY_HEADINGS)
        lines.append([*cells, printable(use["room"])])
    return "".join(f"{''.join(f'{c:>12}' for c in cells)}  {room}\n" for *cells, room in lines)


def _cell(key: str, value: Any, at_least: bool) -> str:
    if value is None:
        return "-"
    if key.endswith("_s"):
        return f"{value // 3600}:{value // 60 % 60:02}:{value % 60:02}"
    if key not in FORMATS and 0 < value <= 0.005:
        return "<1%"
    return format(value, FORMATS.get(key, ".0%")) + "+" * bool(at_least and key in FLOORS)
