"""`csi-agent status`: the latest report."""

import argparse
import json

from csi_agent.client import Client


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--socket", metavar="PATH", help="the daemon's socket, if not the usual")
    parser.add_argument("--json", action="store_true", help="print JSON, one report a line")


def run(args: argparse.Namespace) -> None:
    with Client(args.socket) as client:
        report = client.status()
    print(json.dumps(report) if args.json else describe(report))


def describe(report: dict) -> str:
    """A report on one line."""
    return f"{report['t']:6.0f} s  {report['state']}  {report['count']}"
