"""A manager's questions, through the command with no daemon, and as a spreadsheet."""

import csv
import io
import os
import subprocess
from contextlib import closing
from datetime import datetime, timedelta
from xml.etree import ElementTree
from zoneinfo import ZoneInfo

import pytest

from csi_agent.errors import UserError
from csi_agent.serving.history.schedule import Schedule
from csi_agent.serving.history.store import Store
from daemons import running, until
from peers import fetch, settings, store_history
from support import agent, free_port, program

BERLIN, HOUR_S = ZoneInfo("Europe/Berlin"), 3600
FRIDAY = datetime(2026, 3, 27, 9, tzinfo=BERLIN)  # Clocks go forward two days later.
# From 9:00: half an hour of two people with a short pause, later ten minutes of six.
MEETINGS = [2] * 900 + [0] * 30 + [None] * 30 + [2] * 840 + [0] * 1800 + [6] * 600 + [0] * 3000


@pytest.fixture
def history(tmp_path):
    file = tmp_path / "site-history.sqlite"
    for days in (0, 1, 3):
        store_history(file, "Aula", (FRIDAY + timedelta(days)).timestamp(), MEETINGS)
    store_history(file, "Booth", FRIDAY.timestamp(), [1] * HOUR_S, at_least=True)
    with closing(Store(file)) as store:
        store.append([], {"Aula": 6})
    before = file.read_bytes()
    usual = "history", "--site", tmp_path / "site", "--timezone", BERLIN.key, "--to", "2026-03-30"
    yield lambda *words: agent(*usual, *words).stdout
    assert (file.read_bytes(), [*tmp_path.iterdir()]) == (before, [file])


def test_the_summary_ranks_rooms_over_chosen_hours_and_weekdays(history):
    words = "--summary", "--hours", "9-11", "--weekdays", "mon-fri"
    assert history(*words, "--csv").splitlines() == [
        "room,coverage,occupied_share,mean_count,peak_count,at_least,capacity,capacity_share,"
        "occupied_s,uses,mean_use_s,longest_use_s",
        "Booth,0.25,1.0,1.0,1,1,,,3600,1,3600,3600",
        "Aula,0.99583,0.32636,0.987,6,0,6,0.504,4680,4,1200,1800",
    ]
    assert [line.split() for line in history(*words).splitlines()[1:]] == [
        ["25%", "100%", "1+", "-", "1", "1:00:00", "1:00:00", "Booth"],
        ["100%", "33%", "6", "50%", "4", "0:20:00", "0:30:00", "Aula"],
    ]
    assert history("--summary", "--weekdays", "sun", "--csv").endswith("Booth,0.0,,,,,,,,,,\n")


def test_weeks_begin_on_monday(history):
    rows = csv.DictReader(io.StringIO(history("--by", "week", "--room", "Aula", "--csv")))
    starts = [row["start"] for row in rows]
    assert starts == ["2026-03-23T00:00+01:00", "2026-03-30T00:00+02:00"]


def test_a_night_belongs_to_the_day_on_which_it_begins():
    start = int(FRIDAY.timestamp())
    [(low, high)] = Schedule.read("22:30-6", "Sat").spans(start, start + 7 * 86_400, BERLIN)
    assert (f"{datetime.fromtimestamp(low, BERLIN):%a %H:%M}", high - low) == ("Sat 22:30", 23_400)
    assert Schedule.read(None, "sat-mon, we").weekdays == {5, 6, 0, 2}


@pytest.mark.parametrize("fields", [("9", None), ("9-9", None), ("9-25", None), (None, "mon-")])
def test_a_schedule_that_cannot_be_read_gets_an_example(fields):
    with pytest.raises(UserError, match="expected such as"):
        Schedule.read(*fields)


@pytest.mark.parametrize("content", [None, b"", b"my notes" * 99])
def test_reading_makes_no_history_and_moves_no_file(tmp_path, content):
    file = tmp_path / "file"
    if content is not None:
        file.write_bytes(content)
    done = agent("history", "--file", file, check=False)
    assert done.returncode == 1 and str(file) in done.stderr
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [content] * (content is not None)


def test_a_german_spreadsheet_reads_numbers_times_and_names(tmp_path):
    port, nine = (
        free_port(),
        (datetime.now(BERLIN) - timedelta(1)).replace(hour=9, minute=0, second=0),
    )
    store_history(tmp_path / "site-history.sqlite", "=1+1", nine.timestamp(), [2] * 99 + [3] * 151)
    config = settings(tmp_path, history={"timezone": BERLIN.key})
    with running(tmp_path, *config, "--http", port) as daemon:
        until(lambda: "live page" in daemon.log.read_text())
        for by in ("hour", "summary"):
            reply = fetch(port, f"/history.xlsx?by={by}&to=yesterday&room=%3D1%2B1")
            (tmp_path / f"{by}.xlsx").write_bytes(reply.content)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [program("soffice"), profile, "--convert-to", "fods", "hour.xlsx", "summary.xlsx"]
    german = os.environ | {"LC_ALL": "de_DE.UTF-8"}
    subprocess.run(command, cwd=tmp_path, env=german, check=True, capture_output=True)

    def first_row(name):
        """Each cell's type, and its value or else its text."""
        row = ElementTree.parse(tmp_path / name).findall(".//{*}table-row")[1]
        cells = [{k.partition("}")[2]: v for k, v in cell.items()} for cell in row]
        assert not any("1+1" in cell.get("formula", "") for cell in cells)
        return [
            (
                kind,
                cell.get(f"{kind}-value") or cell.get("value") or "".join(text.itertext()).strip(),
            )
            for cell, text in zip(cells, row, strict=True)
            if (kind := cell.get("value-type"))
        ]

    hour = first_row("hour.fods")
    assert hour[:2] == [("date", f"{nine:%Y-%m-%d}T09:00:00"), ("string", "=1+1")]
    assert ("float", "2.604") in hour
    assert ("time", "PT00H04M10S") in first_row("summary.fods")
