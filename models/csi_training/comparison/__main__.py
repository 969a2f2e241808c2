"""Runs every method on every set-up, and rewrites the rows of the tables in a Markdown page."""

import argparse
import hashlib
import json
import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from csi_agent.estimating.methods import METHODS
from csi_agent.model import Model
from csi_training import evaluation, files, scoring, trainers
from csi_training.comparison import rows, setups
from csi_training.comparison.rows import Row
from csi_training.comparison.setups import Setup
from csi_training.job import Job
from csi_training.loop import say


def tables(data: Path) -> dict[str, tuple[list[Setup], list[Row]]]:
    first = rows.OURS + rows.meta_paper()
    every = first + rows.DISTRIBUTIONS + rows.ENSEMBLE_HEADS
    return {
        "real": (setups.real(data), every + rows.TUNED_ENSEMBLES + rows.CNN_HEADS),
        "dense": (setups.dense_paper(), every + rows.TUNED_ENSEMBLES + rows.dense_domains()),
        "count": (setups.meta_paper("count"), every),
        "zone": (setups.meta_paper("zone"), every),
        "position": (setups.meta_paper("position"), list(filter(_locates, first))),
    }


@dataclass(frozen=True)
class Cache:
    """Trained models and finished cells, so that a run can be stopped and continued."""

    folder: Path

    def model(self, job: Job) -> Model:
        shared = trainers.same_network(job)
        path = self._path(shared, ".tflite")
        if not path.exists():
            say(f"training {shared.method} for {shared.task}")
            files.replace(path, trainers.train(shared).int8().content)
        model = Model.load(path)
        model.metadata["method"] = job.method
        return model

    def cells(self, setup: Setup, row: Row, redo: bool) -> list[str]:
        if setup.task == "position" and not _locates(row):
            return [""] * len(setup.columns)
        model = self.model(replace(row.job, task=setup.task)) if row.job else Model.load()
        path = self._path((setup.name, row, model.digest), ".json")
        if redo or not path.exists():
            files.replace(path, json.dumps(_measure(setup, row, model)).encode())
        cells = [_cell(figures) for figures in json.loads(path.read_bytes())]
        say(f"{setup.name}, {row.name}: {', '.join(cells)}")
        return cells

    def _path(self, key: object, suffix: str) -> Path:
        return self.folder / (hashlib.sha256(repr(key).encode()).hexdigest()[:16] + suffix)


def _locates(row: Row) -> bool:
    """The Meta paper regresses positions only with its preprocessing, and the Dense paper never."""
    return not row.job or (METHODS[row.method][0] == "papers.cnn" and row.job.sanitise)


@lru_cache(maxsize=1)
def _sites(setup: Setup) -> list[setups.Site]:
    return setup.sites()


def _measure(setup: Setup, row: Row, model: Model) -> list[dict[str, Any]]:
    protocol = evaluation.Protocol(setup.task, unit=row.unit, fine_tune=row.fine_tune)
    trials = [evaluation.trial(model, teach, tests, protocol) for teach, tests in _sites(setup)]
    columns = zip(*trials, strict=True)
    return [scoring.figures([o for site in column for o in site], setup.task) for column in columns]


def _cell(figures: dict[str, Any]) -> str:
    if "error_90" in figures:
        return f"{figures['error_90']:.2f} ({figures['rmse']:.2f})"
    error = f" ({figures['mean_error']:.2f})" if "mean_error" in figures else ""
    return f"{figures['accuracy']:.0%}{error}"


def rewritten(page: str, table: str, columns: list[str], cells: dict[str, list[str]]) -> str:
    """The page with these rows of one marked table renewed. Its other rows stay as they are."""
    before, marker, rest = page.partition(f"<!-- table: {table} -->\n")
    old, _, after = rest.partition("\n\n")
    lines = {line.split(" | ")[0]: line for line in old.splitlines()[2:]}
    lines |= {f"| {name}": _line(name, values) for name, values in cells.items()}
    header = [_line("Method", columns), "|---" * (len(columns) + 1) + "|"]
    return before + marker + "\n".join([*header, *lines.values()]) + "\n\n" + after


def _line(first: str, rest: list[str]) -> str:
    return f"| {' | '.join([first, *rest])} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m csi_training.comparison", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=METHODS, help="renew these methods' rows, and keep the rest")
    add("--redo", action="store_true", help="measure cells again even if they are cached")
    add("--cache", type=Path, default=Path(".cache/comparison"), help="default: %(default)s")
    add("--page", type=Path, default=Path("docs/comparison.md"), help="default: %(default)s")
    args = parser.parse_args()
    cache, data = Cache(args.cache), Path(os.environ.get("CSI_AGENT_DATA", "../shared/data"))
    for table, (where, compared) in tables(data).items():
        chosen = [row for row in compared if row.method in (args.only or METHODS)]
        cells: dict[str, list[str]] = {row.name: [] for row in chosen}
        for setup in where:
            for row in chosen:
                cells[row.name] += cache.cells(setup, row, args.redo)
        columns = [column for setup in where for column in setup.columns]
        files.replace(args.page, rewritten(args.page.read_text(), table, columns, cells).encode())


if __name__ == "__main__":
    main()
