import json

import pytest

from csi_agent.formats.recording import Writer
from csi_agent.simulator import Simulation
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
        ("--count 1 --sender aa", "given with --from"),
        ("--remove --count 1 --site s", "no site at s"),
        ("--count 1 --socket nobody.sock", "no daemon"),
    ],
)
def test_mistakes_are_explained_and_make_nothing(tmp_path, words, message):
    done = agent("adapt", *words.split(), check=False, cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert message in done.stderr
