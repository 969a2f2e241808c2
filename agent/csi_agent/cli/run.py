"""`csi-agent run`: the daemon."""

import argparse
from pathlib import Path

from csi_agent import config
from csi_agent.common.controls import add_control_arguments
from csi_agent.config import paths
from csi_agent.input.radios import KINDS
from csi_agent.serving.daemon.footprint import spare_openssl


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add_control_arguments(parser)
    parser.add_argument(
        "--site", metavar="DIR", help=f"what it has been taught (default {paths.default_site()})"
    )
    parser.add_argument("--rooms", metavar="DIR", help="serve many rooms, all kept in this folder")
    parser.add_argument(
        "--socket", metavar="PATH", help=f"where to listen (default {paths.default_socket()})"
    )
    parser.add_argument("--model", metavar="FILE", help="a .tflite file (default: the shipped one)")
    parser.add_argument("--http", metavar="HOST:PORT", help="serve the live page and the HTTP API")
    parser.add_argument("--mqtt", metavar="URL", help="publish to this broker")
    parser.add_argument(
        "--role",
        metavar="ROLE",
        help="with --mqtt: agent (default), edge (publishes features) or worker (answers edges)",
    )
    parser.add_argument("--send", metavar="URL", help="post the CSI to this agent's --http")


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", help="settings in TOML; flags override them")
    parser.add_argument(
        "--source",
        metavar="SPEC",
        action="append",
        help=f"one of {', '.join(KINDS)}, with an optional :ARGUMENT; once per receiver",
    )
    parser.add_argument("--room", metavar="NAME", help="the room's name")


def run(args: argparse.Namespace) -> None:
    settings = config.load(
        args.config,
        room=args.room,
        sources=args.source,
        site=args.site,
        rooms=args.rooms,
        socket=args.socket,
        model=args.model,
        sensitivity=args.sensitivity,
        hold_s=args.hold_s,
        http={"listen": args.http},
        send={"url": args.send},
        mqtt={"url": args.mqtt, "role": args.role},
    )
    spare_openssl(settings)
    # Only now, so that --help and a mistake in the settings do not wait for NumPy.
    import asyncio

    from csi_agent.serving.daemon import logs, receivers, service

    logs.set_up()
    file = Path(args.config) if args.config else None
    asyncio.run(service.serve(settings, receivers.open_sources(settings), file))
