import re
import signal
import stat
import subprocess

import numpy as np
import pytest

import csi_agent
from csi_agent.cli import main, record
from csi_agent.common.label import Label
from csi_agent.errors import UserError
from csi_agent.formats import Capture
from csi_agent.teaching import labels_table
from csi_agent.tools.take import Take
from daemons import PATIENCE_S, running, until
from signals import steady
from support import AGENT, agent, data


def words(folder, *more):
    return ["record", folder / "out", "--socket", folder / "socket", "--delay", "0", *more]


def rows(folder):
    return labels_table.read(folder / "out" / "labels.csv")


def values(path):
    return np.concatenate([batch.csi for batch in csi_agent.read(path)])


def test_through_the_daemon_each_receiver_gets_a_file(tmp_path):
    with running(tmp_path, "--source", "sim:receivers=2,speed=20", "--room", "Lab"):
        done = agent(*words(tmp_path, "--zone", "../=desk", "--seconds", 10))
    assert "from the daemon" in done.stderr
    [recording] = labels_table.recordings(tmp_path / "out" / "labels.csv")
    assert (recording.room, recording.take, recording.label) == ("Lab", "1", Label(zone="../=desk"))
    assert sorted(recording.paths) == ["1", "2"]
    for path in recording.paths.values():
        assert path.parent == tmp_path / "out" and stat.S_IMODE(path.stat().st_mode) == 0o600
        assert Capture(path).simulated
        assert 10 <= max(batch.t[-1] for batch in csi_agent.read(path)) < 14


def test_with_no_daemon_a_real_source_is_saved_exactly(tmp_path):
    original = data("crowd-intel/room-a/0.dat")
    agent(*words(tmp_path, "--count", 0, "--seconds", 5, "--source", f"file:{original},speed=50"))
    [row] = rows(tmp_path)
    saved = values(row.path)
    assert len(saved) > 100 and not Capture(row.path).simulated
    np.testing.assert_array_equal(saved, next(csi_agent.read(original)).csi[: len(saved)])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_what_an_interrupted_run_has_is_kept_with_its_label(tmp_path, number):
    command = words(tmp_path, "--count", "2", "--seconds", "9999", "--source", "sim:speed=20")
    with subprocess.Popen([*AGENT, *command]) as recording:
        try:
            until(lambda: any(path.stat().st_size > 1e5 for path in tmp_path.glob("out/*.csi")))
        finally:
            recording.send_signal(number)
        assert recording.wait(PATIENCE_S) == (0 if number == signal.SIGTERM else -number)
    [row] = rows(tmp_path)
    assert row.label == Label(count=2) and len(values(row.path))


def test_it_never_becomes_a_second_reader(tmp_path):
    with running(tmp_path, "--source", f"ath9k:{tmp_path}/absent"):
        done = agent(*words(tmp_path, "--count", 1, "--source", f"ath9k:{tmp_path}/b"), check=False)
    assert done.returncode == 1 and "would cut it off" in done.stderr


@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        ([], "say what is being recorded"),
        (["--count", "1"], "no daemon is listening"),
        (["--count", "1", "--seconds", "0"], "--seconds is 0"),
        (["--count", "1", "--source", "esp32:./absent"], "nothing was saved: .*absent"),
    ],
)
def test_a_refusal_says_why_and_saves_nothing(tmp_path, monkeypatch, capsys, more, complaint):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(record, "SILENCE_S", 0.5)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert main([*map(str, words(tmp_path, *more))]) == 1
    assert re.search(complaint, capsys.readouterr().err)
    assert list(tmp_path.glob("out/*")) == []


def save(folder, take=None, count=1):
    with Take(folder / "out", "lab", take, Label(count=count), simulated=False) as saved:
        saved.write("1", [steady(0)])
    return saved.files["1"].path


def test_nothing_is_overwritten_and_a_repeat_is_another_take(tmp_path):
    first = save(tmp_path)
    content = first.read_bytes()
    paths = [first, save(tmp_path, count=2), save(tmp_path), save(tmp_path, take="1")]
    assert [row.take for row in rows(tmp_path)] == ["1", "1", "2", "1"]
    assert len(set(paths)) == 4 and first.read_bytes() == content


def test_a_table_that_cannot_be_read_is_left_alone(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "labels.csv").write_text("my notes")
    with pytest.raises(UserError, match="has no header"):
        save(tmp_path)
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["my notes"]
