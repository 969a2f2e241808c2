"""`csi-agent radio`: runs firmware_hooks/radio with the settings of the config file."""

import argparse
import os
import subprocess
from pathlib import Path

import csi_agent
from csi_agent import config
from csi_agent.errors import UserError
from csi_agent.sources.spec import Spec

SCRIPT = Path(csi_agent.__file__).with_name("firmware_hooks") / "radio"
NAMED_BY_INTERFACE = ("iwlwifi", "mt76", "nexmon")
REMOTE = ("esp32", "forwarder")  # All that we can do for these is to make traffic.
RADIOS = ("intel5300", "ath9k", *NAMED_BY_INTERFACE, *REMOTE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("up", "down", "traffic"),
        help="set the radio up, put it back as it was, or keep packets flowing until stopped",
    )
    parser.add_argument("--config", metavar="FILE", help="its sources and [radio] say what to do")
    parser.add_argument("--dry-run", action="store_true", help="print the commands, run none")


def run(args: argparse.Namespace) -> int:
    script = ["sh", str(SCRIPT), *(["-n"] if args.dry_run else []), args.action]
    if args.action == "down":  # The script has noted what it changed, whatever the config says now.
        return subprocess.call(script)
    if args.config is None:
        raise UserError("name the config file with --config; its sources say which radio is meant")
    radios = _radios(config.load(args.config))
    if args.action == "traffic" and radios:
        os.execvp("sh", [*script, *radios[0]])  # The ping gets the service manager's signals.
    return max((subprocess.call([*script, *words]) for words in radios), default=0)


def _radios(settings: config.Config) -> list[list[str]]:
    """The script's words for each radio. [radio] describes the first, the host's own if any."""
    radios, words = [], settings.radio.words()
    for spec in sorted(map(Spec.parse, settings.sources), key=lambda spec: spec.kind in REMOTE):
        if spec.kind in RADIOS:
            named = spec.argument if spec.kind in NAMED_BY_INTERFACE else None
            if named and words.setdefault("interface", named) != named:
                raise spec.error(f"[radio] names another interface, {words['interface']}")
            radios.append([spec.kind, *(f"{key}={value}" for key, value in words.items())])
            words = {}
    if words:
        raise UserError(f"there is a [radio] section, but no source is one of {', '.join(RADIOS)}")
    return radios
