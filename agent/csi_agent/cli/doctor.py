"""`csi-agent doctor`: what is wrong, from the radio to the room, and what to do about it."""

import argparse
import logging
import textwrap
from collections.abc import Iterable
from itertools import islice

from csi_agent import config
from csi_agent.cli.run import add_source_arguments
from csi_agent.cli.status import add_socket_argument, printable
from csi_agent.common.link import parse_sender
from csi_agent.common.schema import whole_number
from csi_agent.errors import UserError
from csi_agent.teaching.placement import INSTRUCTION, MIN_S, readings
from csi_agent.tools.doctor import examine, host, placement
from csi_agent.tools.doctor.finding import FAULT, PLACEMENT, WARNING, Finding
from csi_agent.tools.doctor.listening import listen
from csi_agent.tools.tap import Tap, open_tap

LISTEN_S, WALK_S = 6, 30
WIDTH, INDENT = 100, 21


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--placement", action="store_true", help="while you walk, show how well the radios stand")
    add("--seconds", type=int, help=f"how long to listen (default {LISTEN_S}), or walk ({WALK_S})")
    add_socket_argument(parser)
    add_source_arguments(parser)


def run(args: argparse.Namespace) -> int:
    work, usual_s, least_s = (_walk, WALK_S, 2 * MIN_S) if args.placement else (_check, LISTEN_S, 1)
    seconds = usual_s if args.seconds is None else args.seconds
    seconds = whole_number("--seconds", seconds, least_s, 600)
    settings = config.load(args.config, sources=args.source, socket=args.socket)
    logging.disable(logging.WARNING)  # The findings say it all.
    try:
        with open_tap(settings, args.room) as tap:
            print(f"Listening to {tap.origin} for {seconds} s.", flush=True)
            return work(tap, seconds, settings)
    except UserError as error:
        raise UserError(error if settings.sources else f"{error}. {host.radios()}") from None


def _check(tap: Tap, seconds: int, settings: config.Config) -> int:
    hearing = listen(tap, seconds)
    levels = _show(examine(hearing, settings))
    if FAULT in levels:
        print("\nMend the first FAULT, and ask again.")
    elif not hearing.receivers:
        print("\nNo CSI arrives.")
    else:
        print("\nCSI arrives, but see the warnings." if WARNING in levels else "\nCSI arrives.")
        if not hearing.status.get("adapted"):
            print(f"Before you teach the room, {PLACEMENT}")
    return int(FAULT in levels or not hearing.receivers)


def _walk(tap: Tap, seconds: int, settings: config.Config) -> int:
    print(f"Now {INSTRUCTION}", flush=True)
    meters = readings(tap.chunks(), [parse_sender(sender) for sender in settings.senders])
    latest = next(meters)
    for second, meter in enumerate(islice(meters, seconds), 1):
        if not meter["receivers"] and second > LISTEN_S:
            break
        latest = meter
        for line in placement.bars(meter):
            print(printable(line), flush=True)
    return int(FAULT in _show([("placement", list(placement.examine(latest)))]))


def _show(sections: Iterable[tuple[str, list[Finding]]]) -> set[str]:
    """Print the findings, and give their levels."""
    levels = set()
    for heading, findings in sections:
        print(f"\n{printable(heading)}", *map(_paragraph, findings), sep="\n")
        levels |= {finding.level for finding in findings}
    return levels


def _paragraph(finding: Finding) -> str:
    return textwrap.fill(
        printable(f"{finding.found} {finding.advice}"),
        WIDTH,
        initial_indent=f"  {finding.level:8}{finding.topic:10} ",
        subsequent_indent=" " * INDENT,
        break_on_hyphens=False,
    )
