"""`csi-agent doctor`: why no CSI arrives, and what to do about it."""

import argparse
import logging
import textwrap

from csi_agent import config
from csi_agent.cli.run import add_source_arguments
from csi_agent.cli.status import add_socket_argument, printable
from csi_agent.doctor import examine, host
from csi_agent.doctor.finding import FAULT, WARNING, Finding
from csi_agent.doctor.listening import listen
from csi_agent.errors import UserError
from csi_agent.recorder.tap import open_tap
from csi_agent.schema import whole_number

WIDTH, INDENT = 100, 21


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=int, default=6, help="how long to listen (default 6)")
    add_socket_argument(parser)
    add_source_arguments(parser)


def run(args: argparse.Namespace) -> int:
    seconds = whole_number("--seconds", args.seconds, 1, 600)
    settings = config.load(args.config, sources=args.source, socket=args.socket)
    logging.disable(logging.WARNING)  # The findings say it all.
    try:
        with open_tap(settings) as tap:
            print(f"Listening to {tap.origin} for {seconds} s.", flush=True)
            hearing = listen(tap, seconds)
    except UserError as error:
        raise UserError(error if settings.sources else f"{error}. {host.radios()}") from None
    levels = set()
    for heading, findings in examine(hearing, settings):
        print(f"\n{printable(heading)}", *map(_paragraph, findings), sep="\n")
        levels |= {finding.level for finding in findings}
    if FAULT in levels:
        print("\nMend the first FAULT, and ask again.")
    elif not hearing.receivers:
        print("\nNo CSI arrives.")
    else:
        print("\nCSI arrives, but see the warnings." if WARNING in levels else "\nCSI arrives.")
    return int(FAULT in levels or not hearing.receivers)


def _paragraph(finding: Finding) -> str:
    head = f"  {finding.level:8}{finding.topic:10} "
    words = printable(f"{finding.found} {finding.advice}")
    return textwrap.fill(
        words, WIDTH, initial_indent=head, subsequent_indent=" " * INDENT, break_on_hyphens=False
    )
