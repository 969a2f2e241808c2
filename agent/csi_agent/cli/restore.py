"""`csi-agent restore`: put a backup's rooms into a folder that no daemon is using."""

import argparse
from pathlib import Path

from csi_agent.cli.status import printable
from csi_agent.serving.home import backup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="from `csi-agent backup`; or a lone room's .toml"
    )
    parser.add_argument("--rooms", type=Path, metavar="DIR", required=True, help="where to put it")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--add", action="store_true", help="put its rooms beside those that DIR has")
    add("--overwrite", action="store_true", help="delete the rooms that DIR has")


def run(args: argparse.Namespace) -> None:
    restored = backup.restore(args.file, args.rooms, args.add, args.overwrite)
    print(printable(f"Restored {', '.join(restored.names.values()) or 'no rooms'}."))
    config = args.rooms / backup.CONFIG
    flags = f" --config {config}" * config.exists()
    print(f"Start the service, or: csi-agent run --rooms {args.rooms}{flags}")
