"""`csi-agent evaluate`: compare methods on the same splits or, with --site, score one site."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from csi_agent.cli.train import add_job_arguments, at_least, check_folder, job_of, training
from csi_agent.errors import UserError
from csi_agent.estimating.methods import METHODS
from csi_agent.model import Model

FORMAT = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--method",
        nargs="+",
        action="extend",
        choices=METHODS,
        default=[],
        metavar="M",
        help=f"train these for each fold: {', '.join(METHODS)} "
        "(default: the papers' seven, unless there is a --model)",
    )
    add(
        "--model",
        nargs="+",
        action="extend",
        type=Path,
        default=[],
        metavar="FILE",
        help="use these as they are; the shipped model always takes part",
    )
    add_job_arguments(parser)
    add("--site", type=Path, metavar="DIR", help="score this site on --data; needs no PyTorch")
    add("--room", metavar="NAME", help="with --site: which room of --data")
    add(
        "--samples",
        nargs="+",
        type=at_least(5),
        default=[5, 10, 20, 50],
        metavar="N",
        help="how many to teach for each label (default: 5 10 20 50)",
    )
    add(
        "--unit",
        choices=("second", "packet"),
        default="second",
        help="of a sample and an answer; only pretrain, transfer and maml can use packet",
    )
    add(
        "--fine-tune", action="store_true", help="update the papers' networks on the taught samples"
    )
    add("--raw", action="store_true", help="also train pretrain, transfer and maml on raw CSI")
    add(
        "--out",
        type=Path,
        default=Path("evaluation"),
        metavar="DIR",
        help="where the figures and pictures go (default: ./evaluation)",
    )


def run(args: argparse.Namespace) -> None:
    if args.site:
        from csi_agent.cli import confusion

        confusion.run(args)
    elif args.room:
        raise UserError("--room goes with --site; methods are compared on all rooms")
    else:
        _compare(args)


def _compare(args: argparse.Namespace) -> None:
    evaluation, files = training("evaluation"), training("files")
    models = {"shipped": Model.load()} | {str(path): Model.load(path) for path in args.model}
    jobs = {}
    for name in args.method or [name for name in METHODS if name != "meta" and not args.model]:
        job = jobs[name] = job_of(name, args)
        if args.raw and METHODS[name][0] == "papers.cnn":
            jobs[f"{name} (raw)"] = replace(job, sanitise=False)
    if args.unit == "packet":
        models = {name: m for name, m in models.items() if m.metadata["front_end"] == "packet"}
        jobs = {name: job for name, job in jobs.items() if METHODS[job.method][0] == "papers.cnn"}
        if not models and not jobs:
            raise UserError(
                "no chosen method reads single packets; add pretrain, transfer or maml."
            )
    check_folder(args.out)

    split, folds = evaluation.folds(args.data, args.task, models.values())
    print(f"split: {split}", flush=True)
    protocols = [
        evaluation.Protocol(args.task, samples, args.unit, args.fine_tune)
        for samples in sorted(set(args.samples))
    ]
    found = {
        "format": FORMAT,
        "data": str(args.data or "simulated"),
        "split": split,
        **{key: getattr(args, key) for key in ("task", "unit", "fine_tune", "steps", "seed")},
        "results": evaluation.compare(models, jobs, folds, protocols),
    }
    files.replace(args.out / "evaluation.json", json.dumps(found, indent=1).encode())
    files.replace(args.out / "evaluation.html", training("page").render(found).encode())
    for result in found["results"]:
        if result["samples"] == max(args.samples):
            mixed = f" (trained on {evaluation.DATA['both']})" * (result["trained_on"] == "both")
            print(f"{result['method']:16} {training('scoring').summary(result)}{mixed}")
    print(f"wrote evaluation.json and evaluation.html in {args.out}")
