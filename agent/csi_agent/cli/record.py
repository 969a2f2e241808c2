"""`csi-agent record`: save a labelled capture, through the daemon if one runs."""

import argparse
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from csi_agent import config
from csi_agent.cli.run import add_source_arguments
from csi_agent.cli.status import add_socket_argument
from csi_agent.common.label import add_label_arguments, label_from_arguments
from csi_agent.common.schema import plain_name, whole_number
from csi_agent.errors import UserError
from csi_agent.serving.daemon.inbox import QUEUE_FULL
from csi_agent.tools.take import Take
from csi_agent.tools.tap import Tap, open_tap

MAX_SECONDS = 86_400
SILENCE_S = 10
OVERRUN_S = 2  # how long recording goes on past its end, waiting for a receiver that is behind


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        default="recordings",
        type=Path,
        help="where the captures and their labels.csv go (default recordings)",
    )
    add_label_arguments(parser)
    parser.add_argument("--seconds", type=int, default=60, help="how long to record (default 60)")
    parser.add_argument(
        "--delay", type=int, default=10, help="seconds for people to take their places (default 10)"
    )
    parser.add_argument("--take", help="names this visit (default: the first number still free)")
    add_socket_argument(parser)
    add_source_arguments(parser)


def run(args: argparse.Namespace) -> None:
    label = label_from_arguments(args)
    if label is None:
        raise UserError("say what is being recorded, with --count, --zone or --at")
    seconds = whole_number("--seconds", args.seconds, 1, MAX_SECONDS)
    delay_s = whole_number("--delay", args.delay, 0, MAX_SECONDS)
    name = None if args.take is None else plain_name("the take", args.take)
    settings = config.load(args.config, sources=args.source, socket=args.socket)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_tap(settings, args.room) as tap:
        status = tap.status()
        room = plain_name("the room", status["room"] if args.room is None else args.room)
        with Take(args.folder, room, name, label, status["simulated"]) as take:
            _say(label.instruction() + (f" Recording starts in {delay_s} s." if delay_s else ""))
            time.sleep(delay_s)
            _say(f"Recording {seconds} s from {tap.origin}. Ctrl-C ends it early.")
            try:
                with suppress(KeyboardInterrupt):
                    _record(tap, take, seconds)
            finally:
                for file in take.files.values():
                    print(f"{file.path}: {file.packets:,} packets in {file.seconds:.0f} s")
    if not take.files:
        raise UserError("stopped before the first packet, so nothing was saved")
    print(f"Listed in {take.table} as {label}, take {take.name}.")


def _record(tap: Tap, take: Take, seconds: int) -> None:
    lost, heard = _lost(tap.status()), time.monotonic()
    for receiver, chunk in tap.chunks():
        if chunk:
            heard = time.monotonic()
            take.write(receiver, chunk)
            held = [file.seconds for file in take.files.values()]
            if min(held) >= seconds or max(held) >= seconds + OVERRUN_S:
                break
        elif time.monotonic() - heard > SILENCE_S:
            problems = [source["problem"] for source in tap.status()["sources"]]
            why = "; ".join(filter(None, problems)) or "`csi-agent doctor` says why"
            if not take.files:
                raise UserError(f"no CSI came for {SILENCE_S} s, so nothing was saved: {why}")
            _say(f"Ending early, after {SILENCE_S} s without CSI: {why}")
            break
    if lost := _lost(tap.status()) - lost:
        _say(f"Warning: {lost:,} losses on the way; `csi-agent doctor` says of what kind.")


def _lost(status: dict) -> int:
    by_sources = sum(sum(source["losses"].values()) for source in status["sources"])
    return by_sources + status["losses"].get(QUEUE_FULL, 0)


def _say(words: str) -> None:
    print(words, file=sys.stderr, flush=True)
