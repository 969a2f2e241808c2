"""`csi-agent init`: writes a new config, as every installer does."""

import argparse
import json
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

import csi_agent
from csi_agent import config
from csi_agent.config import paths
from csi_agent.errors import UserError
from csi_agent.input.sources.spec import Spec

SAMPLE = Path(csi_agent.__file__).with_name("config") / "sample.toml"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="where to write it")
    parser.add_argument(
        "--source", metavar="SPEC", action="append", default=[], help="once per receiver"
    )
    parser.add_argument("--room", metavar="NAME", help="the room's name (default: a random one)")
    parser.add_argument(
        "--rooms",
        metavar="DIR",
        help="keep many rooms in this folder, unless a room or its receivers are named here",
    )


def run(args: argparse.Namespace) -> None:
    room = args.room or paths.fresh_room_name()
    is_lone = args.room or any(map(names_receivers, args.source))
    rooms = str(Path(args.rooms).absolute()) if args.rooms and not is_lone else None
    _create(args.file, _sample(room, rooms, args.source))
    what = f"rooms in {rooms}" if rooms else f"the room {room}"
    print(f"Wrote {args.file}: {what}, with {' and '.join(args.source) or 'no source'}.")
    if rooms:
        print("`csi-agent boards` lists the boards that it hears, to be put into rooms.")


def names_receivers(source: str) -> bool:
    """All but a source that is open to any board, whose rooms are yet to be told."""
    spec = Spec.parse(source)
    return spec.kind not in ("udp", "boards") or bool(spec.options.keys() & {"from", "only"})


def _sample(room: str, rooms: str | None, sources: list[str]) -> str:
    from csi_agent.serving.daemon.receivers import open_sources

    forwarded = any(Spec.parse(source).kind == "forwarder" for source in sources)
    secret = secrets.token_hex(16) if forwarded else None
    # A config is never overwritten, so a typo must not get in.
    open_sources(config.load(room=room, rooms=rooms, sources=sources, forwarder={"secret": secret}))

    def line(key: str, value: object) -> str:
        return f"{key} = {json.dumps(value, ensure_ascii=False, default=str)}\n"

    lines = {'room = "room"\n': line("room", room)}
    if rooms:
        lines['# rooms = "/var/lib/csi-agent/rooms"\n'] = line("rooms", rooms)
    lines['sources = ["intel5300"]\n'] = line("sources", sources)
    if secret:
        lines |= {"# [forwarder]\n": "[forwarder]\n", '# secret = ""\n': line("secret", secret)}
    return "".join(lines.get(old, old) for old in SAMPLE.read_text().splitlines(keepends=True))


def _create(file: Path, text: str) -> None:
    """It may come to hold secrets, so only its owner and the service can read it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise UserError(f"{file} is already there; edit it, or remove it first") from None
    with os.fdopen(descriptor, "w", encoding="utf-8") as stream:
        stream.write(text)
    if file.resolve().is_relative_to(paths.SYSTEM_CONFIG.parent.resolve()):
        with suppress(LookupError):  # The installer makes the group later, and sets this itself.
            shutil.chown(file, group="csi-agent")
            file.chmod(0o640)
