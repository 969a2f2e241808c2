"""What is compared: each method, how it is trained, and how it is adapted."""

from dataclasses import dataclass, replace

from csi_training.job import Job

# A third of the paper's 200,000 packets, for each of the two kinds of training.
CNN_STEPS = {"pretrain": 1040, "transfer": 1040, "maml": 260}
ENSEMBLES = ("ffnn-ensemble", "lstm-ensemble")


@dataclass(frozen=True)
class Row:
    name: str
    job: Job | None = None  # None is the shipped model
    unit: str = "second"
    fine_tune: bool = False

    @property
    def method(self) -> str:
        return self.job.method if self.job else "meta"


OURS = [Row("**`meta` (ours)**")]
DISTRIBUTIONS = [Row(f"`{method}`", Job(method)) for method in ("gaussian", "kl")]
TUNED_ENSEMBLES = [Row(f"`{method}`", Job(method), fine_tune=True) for method in ENSEMBLES]
ENSEMBLE_HEADS = [Row(f"`{method}`, head only", Job(method)) for method in ENSEMBLES]
CNN_HEADS = [
    *(Row(f"`{m}`, head only", Job(m, steps=CNN_STEPS[m])) for m in ("pretrain", "maml")),
    Row("the CNN untrained, head only", Job("pretrain", steps=1)),
]


def meta_paper() -> list[Row]:
    """Taught and scored by the second, and then the paper's six schemes by the packet."""
    jobs = {f"`{method}`": Job(method, steps=steps) for method, steps in CNN_STEPS.items()}
    rows = [Row(name, job, fine_tune=True) for name, job in jobs.items()]
    jobs |= {f"{name}, raw": replace(job, sanitise=False) for name, job in jobs.items()}
    return rows + [Row(f"{name}, 50 packets", job, "packet", True) for name, job in jobs.items()]


def dense_domains() -> list[Row]:
    """The paper's own variants. Fine-tuning trains an ensemble anew, so it starts from one step."""
    rows = []
    for domain in ("space", "frequency"):
        for method in ("gaussian", "kl"):
            rows.append(Row(f"`{method}`, {domain}", Job(method, domains=(domain,))))
        for method in ENSEMBLES:
            job = Job(method, steps=1, domains=(domain,), moments=("mean",))
            rows.append(Row(f"`{method}`, {domain}, mean", job, fine_tune=True))
    return rows
