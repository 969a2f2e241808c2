"""`csi-agent settings`: show or change the running daemon's sensitivity and hold."""

import argparse

from csi_agent.cli.status import add_room_arguments, connect, describe_settings
from csi_agent.common.controls import add_control_arguments, given


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A change acts at once, and is kept over restarts."
    add_control_arguments(parser)
    add_room_arguments(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as client:
        print(describe_settings(client.settings(**given(args))))
