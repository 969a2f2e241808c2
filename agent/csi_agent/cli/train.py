"""`csi-agent train`. The work is done by `csi_training`, which the daemon never imports."""

import argparse
import os
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from csi_agent.errors import UserError
from csi_agent.estimating import methods
from csi_agent.estimating.methods import METHODS
from csi_agent.model import Model
from csi_agent.sensing.features.moments import DOMAINS, MOMENTS

EXTRA = ("torch", "matplotlib", "ai_edge_litert")
TASKS = ("count", "presence", "zone", "position")
# An option -> the modules whose methods take it.
ONLY_FOR = {
    "no_sanitise": ("papers.cnn",),
    "domain": ("papers.distributions", "papers.ensemble"),
    "moment": ("papers.ensemble",),
}


def training(module: str) -> ModuleType:
    if missing := [package for package in EXTRA if not find_spec(package)]:
        raise UserError(
            f"this needs the train extra (missing: {', '.join(missing)}). Install it with "
            "`pip install '.[train]'` in a checkout, on a PC if this device is small. "
            "docs/training.md says how to leave out 5 GB of CUDA."
        )
    return import_module(f"csi_training.{module}")


def at_least(low: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not low <= int(text) < 1 << 31:
            raise argparse.ArgumentTypeError(f"{text} is not from {low} to {(1 << 31) - 1}")
        return int(text)

    return number


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--task", choices=TASKS, default="count", help="default: count")
    add("--data", type=Path, metavar="labels.csv", help="your recordings (default: the simulator)")
    add("--steps", type=at_least(1), metavar="N", help="training steps (default: the method's own)")
    add("--seed", type=at_least(0), default=0, metavar="N", help="default: 0")
    add("--no-simulated", action="store_true", help="meta: mix no simulated rooms in with --data")


def job_of(method: str, args: argparse.Namespace) -> Any:
    if args.no_simulated and not args.data:
        raise UserError("--no-simulated leaves nothing to train on; give --data labels.csv too.")
    options = {"steps": args.steps, "seed": args.seed, "simulated": not args.no_simulated}
    return training("job").Job(method, args.task, **options)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--method", choices=METHODS, help="default: that of --init, or meta")
    add("--init", metavar="FILE|shipped", help="start from this model's weights and settings")
    add("--out", type=Path, required=True, metavar="FILE", help="the .tflite file to write")
    add_job_arguments(parser)
    add("--no-sanitise", action="store_true", help="pretrain, transfer, maml: use raw CSI")
    add("--domain", choices=DOMAINS, help="gaussian, kl, ensembles: this one alone (default: both)")
    add("--moment", choices=MOMENTS, help="ensembles: this one alone (default: all four)")
    parser.epilog = "An interrupted run resumes from FILE.checkpoint when you repeat the command."


def run(args: argparse.Namespace) -> None:
    init = _initial_model(args) if args.init else None
    method = init.metadata["method"] if init else args.method or "meta"
    for option, modules in ONLY_FOR.items():
        if getattr(args, option) and METHODS[method][0] not in modules:
            takers = ", ".join(name for name, (module, _) in METHODS.items() if module in modules)
            raise UserError(f"--{option.replace('_', '-')} is for {takers}, not {method}.")
    check_model_path(args.out)
    job = replace(
        job_of(method, args),
        init=init,
        sanitise=not args.no_sanitise,
        domains=(args.domain,) if args.domain else tuple(DOMAINS),
        moments=(args.moment,) if args.moment else MOMENTS,
    )
    job = job.with_settings_of(init) if init else job
    for line in training("evaluation").train_and_check(job, args.data, args.out):
        print(line, flush=True)


def _initial_model(args: argparse.Namespace) -> Model:
    model = methods.load(None if args.init == "shipped" else args.init).model
    method = model.metadata["method"]
    if METHODS[method][0] == "papers.distributions":
        raise UserError(f"{model.name} is a {method} model, which has no weights to start from.")
    if args.method not in (None, method) or any(getattr(args, option) for option in ONLY_FOR):
        raise UserError(
            f"--init takes the method ({method}) and its settings from {model.name}; leave out "
            "--method, --no-sanitise, --domain and --moment."
        )
    return model


def check_model_path(path: Path) -> None:
    """Fail before training starts, and never overwrite a recording or a table by mistake."""
    if path.suffix != ".tflite" or path.is_dir():
        raise UserError(f"cannot write a model to {path}; give a file name that ends in .tflite.")
    check_folder(path.parent)


def check_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise UserError(f"cannot write in {folder}; choose another place.")
