"""`csi-agent radio`: runs firmware_hooks/radio with the settings of the config file."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import csi_agent
from csi_agent import config
from csi_agent.errors import UserError
from csi_agent.input.radios import KINDS
from csi_agent.input.sources.spec import Spec

SCRIPT = Path(csi_agent.__file__).with_name("firmware_hooks") / "radio"
RADIOS = {name: kind for name, kind in KINDS.items() if not kind.played}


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
        os.environ["CSI_AGENT_PYTHON"] = sys.executable
        os.execvp("sh", [*script, *radios[0]])  # The pinger gets the service manager's signals.
    return max((subprocess.call([*script, *words]) for words in radios), default=0)


def _radios(settings: config.Config) -> list[list[str]]:
    """The script's words for each radio. [radio] describes the first, the host's own if any."""
    radios, words = [], settings.radio.words()
    specs = [spec for spec in map(Spec.parse, settings.sources) if spec.kind in RADIOS]
    for spec in sorted(specs, key=lambda spec: not RADIOS[spec.kind].driver):
        kind = RADIOS[spec.kind]
        named = spec.argument if kind.named_by_interface else None
        if named and words.setdefault("interface", named) != named:
            raise spec.error(f"[radio] names another interface, {words['interface']}")
        steps = spec.kind if kind.driver else "remote"
        radios.append([steps, *(f"{key}={value}" for key, value in words.items())])
        words = {}
    if words:
        raise UserError(f"there is a [radio] section, but no source is one of {', '.join(RADIOS)}")
    return radios
