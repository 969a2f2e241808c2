"""Tiny runs of every method, from `train` through `adapt` to `replay`, and of `evaluate`."""

import gzip
import json
import re
import subprocess
import sys

import numpy as np
import pytest

import csi_agent
from csi_agent.cli import main
from csi_agent.common.label import Label
from csi_agent.estimating.methods import METHODS
from csi_agent.formats.recording import Writer
from csi_agent.input.simulator import Simulation
from csi_agent.model import Model, seen
from csi_agent.teaching import labels_table
from csi_training.papers import cnn, dense
from support import ROOT, data

SCENES = {
    "empty": Label(0),
    "door": Label(1, "door", ((1.0, 1.0),)),
    "desks": Label(2, "desks", ((3.0, 2.0), (5.0, 3.0))),
}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    table = tmp_path_factory.mktemp("recordings") / "labels.csv"
    room = Simulation(1, "ath9k", size_m=(6, 4), rate_hz=20)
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


def scores(said):
    return {name: float(x) for name, x in re.findall(r"^(\w+) +accuracy ([\d.]+)", said, re.M)}


def likeness(first, second):
    """The correlation of two models' outputs, for the same random input."""
    x = np.random.default_rng(0).normal(0, 0.3, (50, *first.row_shapes[0]))
    outputs = [model.run(x) for model in (first, second)]
    return np.corrcoef([(y - y.mean(0)).ravel() for y in outputs])[0, 1]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_goes_from_training_to_counts(run, table, tmp_path, method):
    model, site = tmp_path / "m.tflite", tmp_path / "site"
    steps = 40 if method == "meta" else 2  # The others leave more to the site.
    said = run("train", "--method", method, "--data", table, "--steps", steps, "--out", model)
    assert "by time" in said
    mixed = method == "meta"
    assert ("with simulated rooms mixed in" in said) == mixed
    assert Model.load(model).metadata["training"]["data"] == ("both" if mixed else "recordings")
    # Ours holds people who vanish without walking out, as they do between the blocks of a test.
    least = 2 / 3 if mixed else 1
    assert scores(said)["int8"] == scores(said)["float"] >= least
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
    assert "trained on: simulated rooms" in said
    training = Model.load(tmp_path / "m.tflite").metadata["training"]
    assert training == {"data": "simulator", "seed": 0, "steps": 2, "seen": []}


def test_the_shipped_model_goes_on_learning_from_recordings_alone(run, table, tmp_path):
    out, shipped = tmp_path / "m.tflite", Model.load()
    options = ["--init", "shipped", "--no-simulated", "--task", "presence", "--steps", 3]
    said = run("train", *options, "--data", table, "--out", out)
    assert "trained on: recordings\n" in said
    assert scores(said) == {"before": 1, "float": 1, "int8": 1}
    tuned = Model.load(out)
    training = tuned.metadata["training"]
    assert (training["data"], training["simulated_days"]) == ("recordings", 0)
    assert training["started_from"]["credit"] == shipped.metadata["training"]["credit"]
    assert seen.trained_on(tuned) > seen.trained_on(shipped)
    assert 0.9 < likeness(shipped, tuned) < 1
    assert tuned.arrays.keys() == shipped.arrays.keys()
    for name in [name for name in shipped.arrays if not name.startswith("walking.")]:
        assert (tuned.arrays[name] == shipped.arrays[name]).all(), name


@pytest.mark.parametrize("words", [["maml", "--no-sanitise"], ["ffnn-ensemble", "--moment=mean"]])
def test_a_papers_model_goes_on_learning_with_its_own_settings(run, table, tmp_path, words):
    first, second = tmp_path / "first.tflite", tmp_path / "second.tflite"
    run("train", "--method", *words, "--data", table, "--steps", 1, "--out", first)
    run("train", "--init", first, "--data", table, "--steps", 1, "--seed", 1, "--out", second)
    first, second = Model.load(first), Model.load(second)
    assert second.metadata["settings"] == first.metadata["settings"]
    assert second.metadata["training"]["started_from"]["digest"] == first.digest
    assert likeness(first, second) > 0.8


def test_what_trained_a_model_is_not_tested_on_under_any_name(run, table, tmp_path):
    def listed(name, rooms):
        rows = [f"{room}-{x}.gz,{room},{n}" for room in rooms for n, x in enumerate(SCENES)]
        (tmp_path / name).write_text("\n".join(["path,room,count", *rows]))
        return ["--data", tmp_path / name]

    other = Simulation(2, size_m=(6, 4), rate_hz=20)
    for name, label in SCENES.items():
        copy = gzip.compress(table.with_name(f"{name}.csi").read_bytes())
        (tmp_path / f"a-{name}.gz").write_bytes(copy)
        other.stand(label.positions)
        csi_agent.write(tmp_path / f"b-{name}.gz", other.advance(40))
    model, site = tmp_path / "m.tflite", tmp_path / "site"
    run("train", "--method", "kl", *listed("ab.csv", "ab"), "--out", model)  # It holds b out.
    options = ["--model", model, "--samples", 5, "--out", tmp_path]
    assert "less 3 test recordings" in run("evaluate", *listed("ab.csv", "ab"), *options)
    results = json.loads((tmp_path / "evaluation.json").read_text())["results"]
    assert [list(result["folds"]) for result in results] == [["room b"]] * 2
    assert "no model has seen" in run("evaluate", "--data", table, *options, fails=True)
    teach(run, table, site, model)
    said = run("evaluate", "--data", table, "--site", site, *options)
    assert "all seconds that the site was taught from or the model was trained on" in said


def test_the_half_that_was_held_out_can_still_be_tested_on(run, table, tmp_path):
    model = tmp_path / "m.tflite"
    run("train", "--method", "kl", "--data", table, "--out", model)
    said = run("evaluate", "--data", table, "--model", model, "--samples", 5, "--out", tmp_path)
    assert "less" not in said.splitlines()[0]


@pytest.mark.parametrize(
    ("takes", "words"), [("1122", "held out: take 2"), ("1234", "int8  no score")]
)
def test_a_take_of_one_label_gives_no_accuracy(run, table, tmp_path, takes, words):
    rows = [f"{('empty', 'door')[n % 2]}.csi,{take},{n % 2}" for n, take in enumerate(takes)]
    (lone := table.with_name("lone.csv")).write_text(
        "\n".join(["path,take,count", *rows, "door.csi,last,1"])
    )
    assert words in run("train", "--method", "kl", "--data", lone, "--out", tmp_path / "m.tflite")


def test_presence_is_scored_in_simulated_rooms(run, tmp_path):
    run("evaluate", "--task", "presence", "--method", "kl", "--samples", 20, "--out", tmp_path)
    shipped, _ = json.loads((tmp_path / "evaluation.json").read_text())["results"]
    assert (shipped["classes"], shipped["majority"]) == ([False, True], 0.5)
    assert shipped["accuracy"] > 0.85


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
    assert all(r["accuracy"] == 1 for r in results if r["method"] in ("shipped", "kl"))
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
    accuracy = {result["method"]: result["accuracy"] for result in found["results"]}
    assert accuracy["shipped"] > 0.75
    assert min(accuracy["gaussian"], accuracy["kl"]) > 0.5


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
    assert "give --data" in run("train", "--no-simulated", "--out", out, fails=True)
    for words, init, *more in (
        ("leave out --method", "shipped", "--method", "maml"),
        ("no weights", ROOT / "tests/fixtures/model-format-1.tflite"),
        ("another version", ROOT / "tests/fixtures/model-0.2.0.tflite", "--data", table),
    ):
        assert words in run("train", "--init", init, *more, "--out", out, fails=True)
    one = table.with_name("one.csv")
    one.write_text("\n".join(table.read_text().splitlines()[:2]))
    assert "fewer than two" in run("train", "--data", one, "--out", out, fails=True)
    assert (table.read_bytes(), out.exists()) == (before, False)


def test_without_the_extra_it_says_how_to_get_it(tmp_path):
    script = "import sys; sys.modules['torch'] = None; import csi_agent.__main__"
    words = [sys.executable, "-c", script, "train", "--out", tmp_path / "m.tflite"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, ".[train]" in done.stderr) == (1, True)
