"""The one way into every method's training, offline and on a site."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from csi_agent.errors import UserError
from csi_agent.estimating.methods import METHODS
from csi_agent.model import Model, seen
from csi_agent.teaching.site import store
from csi_training import files
from csi_training.job import Job, Trained
from csi_training.recordings import Recording

# The agent's module that runs a method -> the module that trains it.
TRAINERS = {
    "meta": "csi_training.meta",
    "papers.cnn": "csi_training.papers.cnn",
    "papers.distributions": "csi_training.papers.dense",
    "papers.ensemble": "csi_training.papers.dense",
}
TUNABLE = [
    name for name, (module, _) in METHODS.items() if module in ("papers.cnn", "papers.ensemble")
]


def train(job: Job) -> Trained:
    torch.manual_seed(job.seed)
    trained = import_module(TRAINERS[METHODS[job.method][0]]).train(job)
    training: dict[str, Any] = {"data": _data(job), "seed": job.seed}
    training |= trained.metadata.get("training", {})
    if job.init:
        earlier = {k: v for k, v in job.init.metadata["training"].items() if k != "seen"}
        training["started_from"] = earlier | {"digest": job.init.digest}
    training["seen"] = _seen(job.recordings or (), job.init)
    return trained.stating(method=job.method, training=training)


def same_network(job: Job) -> Job:
    """`transfer` differs from `pretrain` only on site, so one training can serve both."""
    return replace(job, method="pretrain") if job.method == "transfer" else job


def fine_tune(model: Model, taught: Sequence[Recording]) -> Model:
    """Update the network on a site's samples, as the method's paper does."""
    method = model.metadata["method"]
    if method not in TUNABLE:
        raise UserError(
            f"{model.name} is a {method} model, which plain `adapt` fits in full. Fine-tuning is "
            f"for {', '.join(TUNABLE)} models: name one with --model."
        )
    torch.manual_seed(0)
    tuned = import_module(TRAINERS[METHODS[method][0]]).fine_tune(model, taught)
    added = {"fine_tuned_from": model.digest, "seen": _seen(taught, model)}
    return tuned.stating(training=model.metadata["training"] | added).int8()


def tune_to_site(model: Path, folder: Path, out: Path) -> None:
    """The site stays as it is: it refits by itself for any model that it is used with."""
    with store.reading(folder) as site:
        taught = [Recording(t.label, list(filter(None, site.seconds(t)))) for t in site.visits]
    files.replace(out, fine_tune(Model.load(model), taught).content)


def _data(job: Job) -> str:
    if job.recordings is None:
        return "simulator"
    return "both" if job.method == "meta" and job.simulated else "recordings"


def _seen(recordings: Sequence[Recording], earlier: Model | None) -> list[str]:
    """What a model has been trained on, with all that the model before it was."""
    inherited = seen.trained_on(earlier) if earlier else set()
    return sorted(inherited.union(*(seen.to_remember(r.seconds) for r in recordings)))
