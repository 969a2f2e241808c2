"""Tiny runs of every method, from `train` through `adapt` to `replay`, and of `evaluate`."""

import json
import re
import subprocess
import sys

import pytest

from csi_agent.cli import main
from csi_agent.common.label import Label
from csi_agent.estimating.methods import METHODS
from csi_agent.formats.recording import Writer
from csi_agent.input.simulator import Simulation
from csi_agent.model import Model
from csi_agent.teaching import labels_table
from csi_training.papers import cnn, dense
from support import data

SCENES = {
    "empty": Label(0),
    "door": Label(1, "door", ((1.0, 1.0),)),
    "desks": Label(2, "desks", ((3.0, 2.0), (5.0, 3.0))),
}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    table = tmp_path_factory.mktemp("recordings") / "labels.csv"
    room = Simulation(1, size_m=(6, 4), rate_hz=20)
    for name, label in SCENES.items():
        room.stand(label.positions)
        with Writer(table.with_name(f"{name}.csi"), simulated=True) as writer:
            writer.write(room.advance(40))
        labels_table.append(
            table, labels_table.Row(table.with_name(f"{name}.csi"), "a", "1", "1", label)
        )
    return table


@pytest.fixture
def run(capsys, monkeypatch):
    """The command line in this process, so that torch is imported only once."""
    for trainer in (cnn, dense):
        monkeypatch.setattr(trainer, "TUNING_STEPS", 2)

    def run(*words, fails=False):
        status, said = main(list(map(str, words))), capsys.readouterr()
        assert bool(status) == fails, said.err
        return said.err if fails else said.out

    return run


def teach(run, table, site, model):
    for count, name in enumerate(SCENES):
        source = ("--from", table.with_name(f"{name}.csi"), "--samples", 15, "--activity", "still")
        run("adapt", "--site", site, "--model", model, "--count", count, *source)


def counts(run, table, site, model):
    replays = [
        run("replay", table.with_name(f"{name}.csi"), "--site", site, "--model", model, "--json")
        for name in SCENES
    ]
    return [json.loads(lines.splitlines()[14])["count"] for lines in replays]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_goes_from_training_to_counts(run, table, tmp_path, method):
    model, site = tmp_path / "m.tflite", tmp_path / "site"
    steps = 40 if method == "meta" else 2  # The others leave more to the site.
    said = run("train", "--method", method, "--data", table, "--steps", steps, "--out", model)
    assert "by time" in said
    floats, int8 = map(float, re.findall(r"^(?:float|int8) +accuracy ([\d.]+)", said, re.M))
    assert abs(floats - int8) < 0.35
    assert list(tmp_path.iterdir()) == [model]
    teach(run, table, site, model)
    assert counts(run, table, site, model) == [0, 1, 2]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--method", "maml", "--task", "position", "--no-sanitise"], "int8  RMSE"),
        (["--method", "transfer", "--task", "zone"], "int8  accuracy"),
        (["--method", "ffnn-ensemble", "--domain", "space", "--moment", "mean"], "int8  accuracy"),
    ],
)
def test_a_seed_gives_the_same_file_for_any_task(run, table, tmp_path, words, said):
    def train(seed):
        out = tmp_path / "m.tflite"
        assert said in run(
            "train", *words, "--data", table, "--steps", 1, "--seed", seed, "--out", out
        )
        return Model.load(out).digest

    assert train(1) == train(1) != train(2)


def test_without_data_it_learns_from_the_simulator(run, tmp_path):
    said = run("train", "--method", "ffnn-ensemble", "--steps", 2, "--out", tmp_path / "m.tflite")
    assert "held out: simulated rooms" in said
    assert Model.load(tmp_path / "m.tflite").metadata["training"] == {
        "data": "simulator",
        "seed": 0,
        "steps": 2,
    }


@pytest.mark.parametrize("method", ["maml", "ffnn-ensemble"])
def test_a_fine_tuned_model_serves_the_same_site(run, table, tmp_path, method):
    model, tuned, site = tmp_path / "m.tflite", tmp_path / "tuned.tflite", tmp_path / "site"
    run("train", "--method", method, "--data", table, "--steps", 1, "--out", model)
    teach(run, table, site, model)
    run("adapt", "--site", site, "--model", model, "--fine-tune", tuned)
    assert Model.load(tuned).metadata["training"]["fine_tuned_from"] == Model.load(model).digest
    assert counts(run, table, site, tuned) == [0, 1, 2]


@pytest.mark.parametrize(("task", "unit"), [("zone", "second"), ("position", "packet")])
def test_evaluate_scores_every_method_on_the_same_answers(run, table, tmp_path, task, unit):
    options = ["--task", task, "--unit", unit, "--steps", 1, "--samples", 5, 10, "--fine-tune"]
    said = run(
        "evaluate",
        "--data",
        table,
        "--method",
        "transfer",
        "kl",
        "--raw",
        *options,
        "--out",
        tmp_path,
    )
    assert "split: by time" in said
    results = json.loads((tmp_path / "evaluation.json").read_text())["results"]
    names = ["transfer", "transfer (raw)"] + ["shipped", "kl"] * (unit == "second")
    assert {(r["method"], r["samples"]) for r in results} == {
        (n, s) for n in names for s in (5, 10)
    }
    assert len({result["answers"] for result in results}) == 1
    assert (tmp_path / "evaluation.html").read_text().count("<img") == 2


def test_real_rooms_are_left_out_in_turn_and_counted_well_above_chance(run, tmp_path):
    labels = data("crowd-intel/labels.csv")
    run(
        "evaluate",
        "--data",
        labels,
        "--method",
        "gaussian",
        "kl",
        "--samples",
        50,
        "--out",
        tmp_path,
    )
    found = json.loads((tmp_path / "evaluation.json").read_text())
    assert found["split"] == "leave one room out"
    assert [result["accuracy"] > 0.4 for result in found["results"]] == [True] * 3


def test_rooms_and_takes_that_say_nothing_of_the_task_are_left_out(run, table, tmp_path):
    rows = ["path,room,take,receiver,count,zone", "empty.csi,cellar,1,1,0,", "empty.csi,a,0,1,0,"]
    for take in "12":
        rows += [f"{name}.csi,a,{take},1,{x.count},{x.zone or ''}" for name, x in SCENES.items()]
    mixed = table.with_name("mixed.csv")
    mixed.write_text("\n".join(rows))
    options = ["--task", "zone", "--method", "kl", "--samples", 5]
    run("evaluate", "--data", mixed, *options, "--out", tmp_path)
    found = json.loads((tmp_path / "evaluation.json").read_text())
    assert list(found["results"][0]["folds"]) == ["take 1", "take 2"]


def test_mistakes_are_explained_and_overwrite_nothing(run, table, tmp_path):
    before, out = table.read_bytes(), tmp_path / "m.tflite"
    assert "ends in .tflite" in run("train", "--out", table, fails=True)
    assert "is for pretrain" in run("train", "--no-sanitise", "--out", out, fails=True)
    one = table.with_name("one.csv")
    one.write_text("\n".join(table.read_text().splitlines()[:2]))
    assert "fewer than two" in run("train", "--data", one, "--out", out, fails=True)
    assert (table.read_bytes(), out.exists()) == (before, False)


def test_without_the_extra_it_says_how_to_get_it(tmp_path):
    script = "import sys; sys.modules['torch'] = None; import csi_agent.__main__"
    words = [sys.executable, "-c", script, "train", "--out", tmp_path / "m.tflite"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, ".[train]" in done.stderr) == (1, True)
