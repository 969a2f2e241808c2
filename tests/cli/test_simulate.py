import numpy as np
import pytest

import csi_agent
from csi_agent.cli import main
from csi_agent.common.label import Label
from csi_agent.formats import Capture
from csi_agent.input.simulator import Simulation
from csi_agent.teaching import labels_table


def simulate(path, *words):
    return main(["simulate", str(path), "--seconds", "2", *map(str, words)])


@pytest.mark.parametrize(
    ("radio", "name"), [("intel5300", "intel5300"), ("ath9k", "atheros"), ("esp32", "recording")]
)
def test_a_capture_holds_the_simulation_and_says_so(tmp_path, radio, name):
    assert simulate(tmp_path / "a", "--radio", radio, "--count", 3, "--seed", 5) == 0
    capture, simulation = Capture(tmp_path / "a"), Simulation(5, radio)
    simulation.walk(3)
    assert (capture.format, capture.simulated) == (name, True)
    assert np.array_equal(
        np.concatenate([batch.csi for chunk in capture.chunks() for batch in chunk]),
        np.concatenate([simulation.advance(1)[0].csi for _ in range(2)]),
    )
    assert not capture.skipped


def test_receivers_and_takes_are_labelled(tmp_path):
    for take in (1, 2):
        simulate(tmp_path / f"{take}.dat", "--receivers", 2, "--at", "1,2", "--take", take)
    first, second = labels_table.recordings(tmp_path / "labels.csv")
    assert (first.label, first.take, second.take) == (Label(positions=((1, 2),)), "1", "2")
    assert first.paths == {"1": tmp_path / "1-rx1.dat", "2": tmp_path / "1-rx2.dat"}
    one, two = (next(csi_agent.read(take.paths["1"])).csi[:9] for take in (first, second))
    assert not np.array_equal(one, two)


def test_boards_give_a_file_for_each_link(tmp_path):
    assert simulate(tmp_path / "a.csi", "--radio", "esp32", "--boards", 3, "--count", 1) == 0
    (take,) = labels_table.recordings(tmp_path / "labels.csv")
    assert take.paths == {str(n): tmp_path / f"a-rx{n}.csi" for n in range(1, 7)}


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--receivers", 2], "is taken"),
        (["--boards", 2], "is taken"),
        (["--boards", 1], "a lone board"),
        (["--rate", "nan"], "expected 1 to"),
        (["--radio", "x"], "choose from"),
        (["--at", "99,1"], "outside"),
        (["--zone", "desk"], "--at"),
    ],
)
def test_a_refusal_changes_nothing(tmp_path, capsys, words, reason):
    (tmp_path / "a-rx2.dat").write_text("mine")
    assert simulate(tmp_path / "a.dat", *words) == 1
    assert reason in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
