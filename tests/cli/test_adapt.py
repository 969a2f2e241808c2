import csv
import json
import os

import pytest

from csi_agent.common.label import Label
from csi_agent.formats.recording import Writer
from csi_agent.input.simulator import Simulation
from csi_agent.teaching import labels_table
from csi_agent.teaching.labels_table import Row
from support import agent, data


def test_real_recordings_are_taught_listed_replayed_and_removed(tmp_path):
    site, room = ["--site", tmp_path / "site"], data("crowd-intel/room-a")
    agent("adapt", *site, "--from", room / "0.dat", "--count", 0)
    done = agent("adapt", *site, "--from", room / "4.dat", "--count", 4, "--samples", 40)
    assert "Taught 4 people (40 samples)" in done.stdout
    assert "%" not in done.stdout + done.stderr
    assert "50 samples  the empty room" in agent("adapt", *site, "--list").stdout
    lines = agent("replay", room / "0.dat", *site, "--json").stdout.splitlines()
    assert {json.loads(line)["count"] for line in lines[60:]} == {0}
    assert "has 1 label" in agent("adapt", *site, "--remove", "--count", 4).stdout


def test_a_refused_empty_room_keeps_the_previous_site(tmp_path):
    words = ["adapt", "--site", tmp_path, "--count", 0, "--from"]
    agent(*words, data("crowd-intel/room-b/0.dat"))
    before = (tmp_path / "site.json").read_bytes()
    done = agent(*words, data("crowd-intel/room-b/1.dat"), check=False)
    assert (done.returncode, (tmp_path / "site.json").read_bytes()) == (1, before)
    assert "movement" in done.stderr
    assert "warning" in agent(*words, data("crowd-intel/room-b/1.dat"), "--force").stderr


def test_visits_are_added_and_each_change_is_undone(tmp_path):
    words, walker = ["adapt", "--site", tmp_path], data("crowd-intel/room-b/1.dat")
    for more in ([], ["--add"], ["--activity", "still"]):
        agent(*words, "--from", walker, "--count", 1, "--samples", 10, *more)
    assert "1 person keeping still" in agent(*words, "--list").stdout
    assert "has 1 label from 2 visits" in agent(*words, "--undo").stdout
    assert "20 samples  1 person (2 visits)" in agent(*words, "--list").stdout
    assert "Reapplied teaching 1 person keeping still" in agent(*words, "--reapply").stdout


@pytest.fixture
def table(tmp_path):
    """Two takes of a simulated room, the second with a walker in its empty room."""
    room = Simulation(seed=2)
    for take, label, people in (("1", 0, 0), ("1", 2, 2), ("2", 0, 1), ("2", 2, 2)):
        room.walk(people)
        with Writer(path := tmp_path / f"{take}-{label}.csi", simulated=True) as writer:
            writer.write(room.advance(30))
        labels_table.append(tmp_path / "labels.csv", Row(path, "Lab", take, "1", Label(label)))
    return tmp_path / "labels.csv"


def test_a_table_is_taught_and_scored_without_pytorch(table, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    words = ["--data", table, "--site", "site"]
    assert "'Lab'" in agent("adapt", *words, "--room", "hall", check=False, **options).stderr
    done = agent("adapt", *words, "--room", "lab", "--samples", 20, **options)
    assert "2 labels from 3 visits" in done.stdout
    assert "the empty room: A recording was left out" in done.stderr
    done = agent("evaluate", *words, **options)
    found = json.loads((tmp_path / "evaluation/confusion.json").read_text())
    assert found["classes"][:2] == ["the empty room", "2 people"]
    assert [sum(row) for row in found["confusion"][:2]] == [10 + 20, 10 + 10]
    assert found["confusion"][0][0] == 10  # The walker is no empty room, whatever the table says.
    assert "Left out 30 seconds that the site was taught from" in done.stdout
    assert (tmp_path / "evaluation/confusion.png").read_bytes().startswith(b"\x89PNG")


def test_replay_gives_a_table_and_names_a_file_that_it_ignores(table, tmp_path):
    site, files = ["--site", tmp_path / "site"], [tmp_path / "1-2.csi", tmp_path / "2-2.csi"]
    agent("adapt", *site, "--from", tmp_path / "1-0.csi", "--count", 0)
    agent("adapt", *site, "--from", files[0], "--zone", "=1+1")
    agent("adapt", *site, "--from", tmp_path / "1-0.csi", "--zone", "elsewhere")
    done = agent("replay", *files, *site, "--csv")
    rows = list(csv.DictReader(done.stdout.splitlines()))
    alone = agent("replay", files[0], *site, "--json")
    counts = [json.loads(line)["count"] for line in alone.stdout.splitlines()]
    assert [int(row["count"]) if row["count"] else None for row in rows[:30]] == counts[:30]
    assert rows[20]["zone"] == "'=1+1"
    assert (done.stderr.count("ignored"), alone.stderr) == (1, "")
    assert f"ignored {files[1]}" in done.stderr


def test_a_frozen_buffer_is_no_empty_room(tmp_path):
    frozen = data("reported/esp32_frozen_buffer.txt")
    done = agent("adapt", "--site", tmp_path / "site", "--from", frozen, "--count", 0, check=False)
    assert ("frozen buffer" in done.stderr, list(tmp_path.iterdir())) == (True, [])
    assert "frozen buffer" in agent("replay", frozen).stdout.splitlines()[-1]


def test_named_receivers_and_a_file_that_ends_early(tmp_path):
    room, words = Simulation(seed=2, receivers=2), ["adapt", "--site", tmp_path / "site"]
    room.stand([(1, 2)])
    files = []
    for name, batch in zip(("door", "window"), room.advance(8), strict=True):
        with Writer(tmp_path / name, simulated=True) as writer:
            writer.write([batch])
        files += ["--from", tmp_path / name, "--receiver", name]
    assert "only 8 of 50 samples" in agent(*words, *files, "--at", "1,2").stderr
    done = agent(*words, *files[:2], "--zone", "desk", check=False)
    assert "the site has receivers door, window" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--from x --site s", "say which label"),
        ("--from x --count 1", "needs --site"),
        ("--undo --site s", "no site at s"),
        ("--data x --site s --count 1", "leave the label out"),
        ("--count 1 --sender aa", "given with --from"),
        ("--remove --count 1 --site s", "no site at s"),
        ("--count 1 --socket nobody.sock", "no daemon"),
    ],
)
def test_mistakes_are_explained_and_make_nothing(tmp_path, words, message):
    done = agent("adapt", *words.split(), check=False, cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert message in done.stderr
