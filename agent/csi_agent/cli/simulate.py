"""`csi-agent simulate`: a labelled capture of a simulated room."""

import argparse
import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from csi_agent.common.batch import Batch
from csi_agent.common.label import STILL, Label, add_label_arguments, label_from_arguments
from csi_agent.errors import UserError
from csi_agent.formats import encode, recording
from csi_agent.input.simulator import Simulation
from csi_agent.teaching import labels_table

LIMITS = {
    "seconds": (1, 86_400),
    "rate": (1, 20_000),
    "receivers": (1, 16),
    "boards": (0, 8),
    "seed": (0, 2**32),
    "take": (1, 100),
    "drift": (0, 5),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a new file; labels.csv beside it gains a row")
    add("--radio", default="intel5300", help="intel5300 (default), ath9k, iwlwifi, nexmon or esp32")
    add("--seconds", type=float, default=60, help="its length (default: 60)")
    add("--rate", type=float, default=50, help="packets a second (default: 50)")
    add("--receivers", type=int, default=1, help="above 1, each has a file with -rxN in its name")
    add("--boards", type=int, default=0, help="place so many, which measure each other, instead")
    add("--seed", type=int, default=0, help="chooses the room (default: 0)")
    add("--take", type=int, default=1, help="another visit to the same room (default: 1)")
    add("--drift", type=float, default=0, help="0.2 is another day, 1 is new furniture")
    add("--seated", action="store_true", help="the same as --activity still")
    add_label_arguments(parser)


def run(args: argparse.Namespace) -> None:
    for name, (low, high) in LIMITS.items():
        if not low <= getattr(args, name) <= high:
            raise UserError(f"--{name} is {getattr(args, name)}; expected {low} to {high}")
    label = label_from_arguments(args) or Label(count=1)
    if args.seated and label.count:
        label = replace(label, activity=STILL)
    simulation = _stage(args, label)
    file: Path = args.file
    numbered = [file.with_stem(f"{file.stem}-rx{n + 1}") for n in range(simulation.links)]
    paths = numbered if simulation.links > 1 else [file]
    file.parent.mkdir(parents=True, exist_ok=True)

    with ExitStack() as undo:
        with ExitStack() as files:
            writers = [_create(path, args.radio, files, undo) for path in paths]
            for second in range(math.ceil(args.seconds)):
                batches = simulation.advance(min(1, args.seconds - second))
                for write, batch in zip(writers, batches, strict=True):
                    write(batch)
        for number, path in enumerate(paths, 1):
            row = labels_table.Row(
                path, f"simulated-{args.seed}", str(args.take), str(number), label
            )
            labels_table.append(file.with_name("labels.csv"), row)
        undo.pop_all()
    print(f"simulated {args.seconds:g} s of {label}: {', '.join(map(str, paths))}")


def _stage(args: argparse.Namespace, label: Label) -> Simulation:
    simulation = Simulation(
        args.seed, args.radio, receivers=args.receivers, rate_hz=args.rate, boards=args.boards
    )
    if args.drift:
        simulation.drift(args.drift)
    for _ in range(1, args.take):  # Letting time pass gives other paths and other noise.
        simulation.advance(0.1)
    width, depth = simulation.size_m
    if not all(0 <= x <= width and 0 <= y <= depth for x, y in label.positions):
        raise UserError(f"--at is outside this room, which is {width:.1f} by {depth:.1f} m")
    if label.positions:
        simulation.stand(label.positions)
    elif label.zone is not None:
        raise UserError("a simulated room has no zones of its own; say where with --at X,Y")
    else:
        (simulation.sit if label.activity == STILL else simulation.walk)(label.count or 0)
    return simulation


def _create(path: Path, radio: str, files: ExitStack, undo: ExitStack) -> Callable[[Batch], object]:
    """A writer of the radio's own log format, if `encode` has it; otherwise of a recording."""
    if path.exists() or path.name == "labels.csv":
        raise UserError(f"{path} is taken; choose a new name")
    log = files.enter_context(path.open("xb"))
    undo.callback(partial(path.unlink, missing_ok=True))
    if radio == "intel5300":
        return lambda batch: log.write(encode.intel5300(batch, simulated=not log.tell()))
    if radio == "ath9k":
        return lambda batch: log.write(encode.atheros(batch, simulated=not log.tell()))
    writer = files.enter_context(recording.Writer(path, simulated=True))
    return lambda batch: writer.write([batch])
