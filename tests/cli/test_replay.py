import csv
import json
import shutil

import pytest

from csi_agent.formats.recording import Writer
from csi_agent.input.simulator import Simulation
from support import ROOT, agent, data


def replay(*words):
    return [json.loads(line) for line in agent("replay", *words, "--json").stdout.splitlines()]


def test_replay_is_causal_and_repeatable_through_a_real_gap(tmp_path):
    whole = data("crowd-intel/room-b/5.dat")
    (tmp_path / "start.dat").write_bytes(whole.read_bytes()[:1_500_000])
    reports, early = replay(whole), replay(tmp_path / "start.dat")
    assert [report["t"] for report in reports] == list(range(1, 137))
    assert early[:-1] == reports[: len(early) - 1]
    silent = [report for report in reports if report["state"] == "no_signal"]
    assert len(silent) == 10  # of the 15 seconds without packets
    assert all(report["count"] is report["occupied"] is None for report in silent)
    assert not any(report["adapted"] or report["simulated"] for report in reports)


def test_the_sender_filter_picks_among_real_senders():
    capture = data("captures/esp32/tool_passive_reboot_mid_file.csv")
    last = replay(capture, "--sender", "28-D0-43-97-2C-4E")[-1]
    assert last["receivers"]["1"]["sender"] == "28:d0:43:97:2c:4e"
    assert last["losses"]["other_sender"] > 100


def test_a_site_of_format_1_opens_refits_and_is_not_written_to(tmp_path):
    site = shutil.copytree(ROOT / "tests/fixtures/site-v1", tmp_path / "site")
    before = {path: path.read_bytes() for path in site.iterdir()}
    room = Simulation(seed=1, radio="esp32", rate_hz=20)
    with Writer(tmp_path / "later.csi", simulated=True) as writer:
        for people in (0, 2):
            room.walk(people)
            writer.write(room.advance(15))
    reports = replay(tmp_path / "later.csi", "--site", site)
    assert (reports[13]["occupied"], reports[28]["occupied"]) == (False, True)
    assert all(report["adapted"] and report["simulated"] for report in reports)
    assert {path: path.read_bytes() for path in site.iterdir()} == before
    assert "[simulated]" in agent("replay", tmp_path / "later.csi").stdout


def test_the_settings_and_the_table_s_floor_and_basis(tmp_path):
    room = Simulation(seed=1, radio="esp32", rate_hz=20)
    room.walk(1)
    with Writer(path := tmp_path / "walk.csi", simulated=True) as writer:
        writer.write(room.advance(15))
    words = path, "--sensitivity", "high", "--hold", 0
    last = replay(*words)[-1]
    assert last["settings"] == {"sensitivity": "high", "hold_s": 0}
    *_, row = csv.DictReader(agent("replay", *words, "--csv").stdout.splitlines())
    assert (row["at_least"], row["basis"]) == (str(int(last["at_least"])), "moving")


def test_another_radio_than_the_sites_gives_no_count():
    capture = data("captures/intel5300/access_point_3x2.dat")
    reports = replay(capture, "--site", ROOT / "tests/fixtures/site-v1")
    assert {report["count"] for report in reports} == {None}
    assert "radio intel5300 (taught: esp32)" in reports[-1]["reason"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--site", "typo"], "no site at typo"),
        (["--site", __file__], "Not a directory"),
        (["--sender", "kitchen"], "expected an address"),
        (["missing.dat"], "missing.dat"),
    ],
)
def test_bad_arguments_are_explained(words, message):
    done = agent("replay", data("captures/feitcsi/ht20.dat"), *words, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
