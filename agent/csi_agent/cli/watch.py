"""`csi-agent watch`: every report as it is made."""

import argparse
import json

from csi_agent.cli.status import add_arguments, describe
from csi_agent.client import Client

__all__ = ["add_arguments", "run"]


def run(args: argparse.Namespace) -> None:
    with Client(args.socket) as client:
        for report in client.reports():
            print(json.dumps(report) if args.json else describe(report), flush=True)
