"""Compares models on the same folds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from csi_agent.errors import UserError
from csi_agent.estimating import methods
from csi_agent.estimating.papers.voting import truth
from csi_agent.model import Model, seen
from csi_agent.teaching.gathering import SAMPLES
from csi_training import files, recordings, scenes, scoring, trainers
from csi_training.job import FloatModel, Job, Trained
from csi_training.loop import Checkpoint, say
from csi_training.recordings import Recording
from csi_training.splits import Fold, split

SIMULATED_ROOMS = 2
DATA = {  # A model's `training.data`, in words.
    "simulator": "simulated rooms",
    "recordings": "recordings",
    "both": "recordings, with simulated rooms mixed in",
}


@dataclass(frozen=True)
class Protocol:
    """How a site is taught, and what it is asked."""

    task: str
    samples: int = SAMPLES  # of each label
    unit: str = "second"  # or packet, the Meta paper's: for teaching and for answers alike
    fine_tune: bool = False


def folds(table: Path | None, task: str, models: Iterable[Model] = ()) -> tuple[str, list[Fold]]:
    """The split in words, and its folds: of a `labels.csv`, or of the simulator.

    No fold tests on a recording that one of `models` was trained on.
    """
    if table is None:
        words = "simulated rooms that no network was trained on"
        return words, scenes.unseen_rooms(task, SIMULATED_ROOMS)
    words, found = split(recordings.read(table, task))
    known = {digest for model in models for digest in seen.trained_on(model)}
    kept, left_out = [], 0
    for fold in found:
        # The empty room has no zone or position to ask for.
        asked = [r for r in fold.test if truth(r.label, task) is not None]
        unseen = [r for r in asked if known.isdisjoint(seen.hashes(r.seconds))]
        left_out += len(asked) - len(unseen)
        if unseen:
            kept.append(replace(fold, test=unseen))
    if not left_out:
        return words, kept
    if not _has_two_values([r for fold in kept for r in fold.test], task):
        raise UserError(
            f"{left_out} test recordings of {table} trained a model that takes part, and the rest "
            f"have fewer than two values of {task}. Add recordings that no model has seen."
        )
    return f"{words}, less {left_out} test recordings that a model was trained on", kept


def trial(
    model: Model,
    teach: Sequence[Recording],
    tests: Sequence[Sequence[Recording]],
    protocol: Protocol,
) -> list[list[scoring.Outcome]]:
    """Teach a site once, and give the outcomes of each test."""
    teach = scoring.shortened(teach, protocol.samples, protocol.unit)
    if protocol.fine_tune and model.metadata["method"] in trainers.TUNABLE:
        model = trainers.fine_tune(model, teach)
    method = methods.of(model)
    head = scoring.fit(method, teach)
    return [scoring.outcomes(method, head, test, protocol.task, protocol.unit) for test in tests]


def train_and_check(job: Job, table: Path | None, out: Path) -> Iterator[str]:
    """Train and write a model, and say how it does on one fold, which is held out."""
    words, held_out = folds(table, job.task, [job.init] if job.init else [])
    about = f"{job!r} on {table.resolve() if table else 'the simulator'}"
    if table:
        held_out = ([f for f in held_out if _has_two_values(f.test, job.task)] or held_out)[-1:]
        words = f"{held_out[0].name}; the split is {words}"
        job = replace(job, recordings=held_out[0].train)
    checkpoint = Checkpoint(out.with_name(out.name + ".checkpoint"), about)
    trained = trainers.train(replace(job, checkpoint=checkpoint))
    model = trained.int8()
    files.replace(out, model.content)
    checkpoint.path.unlink(missing_ok=True)
    yield f"wrote {out} ({len(model.content) / 1000:.0f} KB)"
    yield f"trained on: {DATA[model.metadata['training']['data']]}"
    versions: dict[str, Model] = {"float": FloatModel(model, trained.network), "int8": model}
    if job.init:
        earlier = DATA.get(job.init.metadata["training"].get("data"), "unknown data")
        yield f"started from: {job.init.name}, which was trained on {earlier}"
        versions = {"before": job.init} | versions
    yield f"held out: {words}"
    for name, version in versions.items():
        trials = [trial(version, f.teach, [f.test], Protocol(job.task)) for f in held_out]
        scored = [outcome for (outcomes,) in trials for outcome in outcomes]
        yield f"{name:5} {scoring.summary(scoring.figures(scored, job.task))}"


def compare(
    models: Mapping[str, Model],
    jobs: Mapping[str, Job],
    held_out: Sequence[Fold],
    protocols: Sequence[Protocol],
) -> list[dict[str, Any]]:
    """Figures for each model and protocol. `models` are used as they are; `jobs` are trained."""
    scored: dict[tuple[str, Protocol], dict[str, list[scoring.Outcome]]] = defaultdict(dict)
    trained: dict[str, Model] = {}
    for fold in held_out:
        if fold.train or not trained:  # Simulated folds share their networks.
            trained = _trained(jobs, fold)
        for name, model in {**models, **trained}.items():
            say(f"{fold.name}: testing {name}")
            for protocol in protocols:
                (scored[name, protocol][fold.name],) = trial(
                    model, fold.teach, [fold.test], protocol
                )
    return [
        {
            "method": name,
            "samples": protocol.samples,
            "trained_on": {**models, **trained}[name].metadata["training"].get("data"),
            **scoring.figures(
                [o for outcomes in by_fold.values() for o in outcomes], protocol.task
            ),
            "folds": {
                fold: scoring.figures(outcomes, protocol.task) for fold, outcomes in by_fold.items()
            },
        }
        for (name, protocol), by_fold in scored.items()
    ]


def _has_two_values(test: Sequence[Recording], task: str) -> bool:
    return len({truth(recording.label, task) for recording in test}) > 1


def _trained(jobs: Mapping[str, Job], fold: Fold) -> dict[str, Model]:
    networks: dict[Job, Trained] = {}
    models = {}
    for name, job in jobs.items():
        shared = trainers.same_network(job)
        if shared not in networks:
            say(f"{fold.name}: training {name}")
            networks[shared] = trainers.train(replace(shared, recordings=fold.train or None))
        models[name] = networks[shared].stating(method=job.method).int8()
    return models
