"""Reports in, and the right minutes, hours and days out."""

import asyncio
import csv
import functools
import io
import os
import random
import sqlite3
import stat
import subprocess
from collections import defaultdict
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from csi_agent.errors import UserError
from csi_agent.estimating.contract import Answer
from csi_agent.report import answered
from csi_agent.serving.history import live, query, table
from csi_agent.serving.history.seconds import Run
from csi_agent.serving.history.store import Store
from peers import store_history
from support import program, require

DAY_S = 86_400


def on_a_loop(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    return run


async def rows(history, **fields):
    """By start: coverage, occupied share, mean and peak."""
    found = {}
    while True:
        answer = await history.ask(fields)
        found |= {start: tuple(measures) for start, _, *measures, _ in table.rows(answer)}
        if not answer["next"]:
            return found
        fields["from"] = answer["next"]


@on_a_loop
async def test_a_month_with_gaps_restarts_and_a_change_of_daylight_saving(machine):
    rng, minutes = random.Random(0), {}  # the truth: each minute's count
    machine.now = began = datetime.fromisoformat("2026-10-05T00:00+00:00").timestamp()
    while machine.now < began + 29 * DAY_S:
        async with machine.history() as history:
            for _ in range(rng.randint(1, 60)):
                people = rng.choice([None, 0, 0, 0, 1, 2, rng.randint(3, 100)])
                for _ in range(length := rng.randint(1, 20)):
                    minutes[machine.now] = people
                    machine.count(history, people, 60)
                machine.wait(60 * length * rng.choice([0, 0, 20]))  # with no report at all
                await history.save()
        machine.wait(60 * rng.choice([0, 1, 300]))
    machine.wait(-machine.now % DAY_S + DAY_S)

    async with machine.history(days=60) as history:
        for name, by, lengths_h in [
            ("Europe/Berlin", "day", {24, 25}),
            ("Europe/Berlin", "hour", {1}),
            ("America/St_Johns", "day", {24, 25}),
            ("Asia/Kathmandu", "hour", {1}),
            ("Asia/Kathmandu", "minute", {1 / 60}),
        ]:
            zone, truth = ZoneInfo(name), defaultdict(list)
            for minute in range(int(began) - DAY_S, int(machine.now), 60):
                at = datetime.fromtimestamp(minute, zone).isoformat(timespec="minutes")
                key = {"day": at[:10], "hour": at[:13] + at[16:], "minute": at}[by]
                truth[key].append(minutes.get(minute))
            found, seen_h = await rows(history, by=by, timezone=name), set()
            for at, measures in list(found.items())[:-1]:
                period = truth.pop({"day": at[:10], "hour": at[:13] + at[16:], "minute": at}[by])
                counts = [count for count in period if count is not None]
                expected = (0, None, None, None)
                if counts:
                    occupied = sum(map(bool, counts)) / len(counts)
                    mean = sum(counts) / len(counts)
                    expected = len(counts) / len(period), occupied, mean, max(counts)
                assert measures == pytest.approx(expected, abs=6e-4), (name, at)
                seen_h.add(len(period) / 60)
            assert seen_h == lengths_h
            assert all(count is None for period in truth.values() for count in period)


@on_a_loop
async def test_silence_lowers_coverage_and_an_uncounted_person_is_no_number(machine):
    async with machine.history() as history:
        machine.count(history, 2, 15)
        machine.count(history, None, 30)
        machine.count(history, 0, 15)
        machine.count(history, None, 60)
        for _ in range(30):
            history.add("Lab", answered(Answer(zone="desk")))
            machine.wait(1)
        machine.wait(-0.5)
        assert await rows(history, by="minute") == {
            "2026-06-10T12:00+00:00": (0.5, 0.5, 1, 2),
            "2026-06-10T12:01+00:00": (0, None, None, None),
            "2026-06-10T12:02+00:00": (1, 1, None, None),  # so far
        }


@on_a_loop
async def test_one_second_with_a_floor_makes_its_period_s_figures_floors(machine):
    async with machine.history() as history:
        machine.count(history, 1, 1, at_least=True)
        machine.count(history, 3, 119)
        machine.wait(-1)
        lab = (await history.ask({"by": "minute"}))["rooms"]["Lab"]
        assert (lab["peak_count"], lab["at_least"]) == ([3, 3], [True, False])
        assert (await history.recent("Lab"))["counts"][-120:-118] == [1, 3]


@on_a_loop
async def test_uneven_reports_leave_no_holes_and_fast_ones_count_once(machine):
    rng = random.Random(0)
    async with machine.history() as history:
        start = machine.now
        for second in range(180):
            machine.wait(max(start + second + rng.uniform(0, 2) * bool(second) - machine.now, 0))
            history.add("Lab", answered(Answer(count=1)))
        for _ in range(1200):
            history.add("Lab", answered(Answer(count=1)))
            machine.wait(0.1)
        machine.wait(60)
        found = list((await rows(history, by="minute")).values())
    assert [coverage for coverage, *_ in found[:5]] == [1] * 5
    assert found[5][0] < 0.1


@on_a_loop
async def test_the_live_chart_outlasts_restarts(machine):
    for people in (2, 1):
        async with machine.history() as history:
            machine.count(history, people, 10)
        machine.wait(40)
    async with machine.history() as history:
        machine.count(history, 3, 2)
        recent = await history.recent("Lab")
    assert recent["counts"] == [None] * 498 + [2] * 10 + [None] * 40 + [1] * 10 + [None] * 40 + [
        3,
        3,
    ]
    assert recent["time"] == machine.now - 1


@pytest.mark.parametrize("error_s", [-1_781_092_000, -3 * DAY_S, -1800, 7200, 400 * DAY_S])
@on_a_loop
async def test_what_is_recorded_before_the_clock_is_set_moves_to_its_true_time(machine, error_s):
    store_history(machine.file, "Lab", machine.now - 3600, [5] * 3600)
    machine.now += error_s
    async with machine.history() as history:
        machine.count(history, 1, 100)
        await history.save()
        machine.count(history, 1, 20)
        machine.now -= error_s
        machine.count(history, 3, 120)
    machine.wait(500 * DAY_S)
    async with machine.history(days=3000) as history:
        found = await rows(history, by="hour")
    assert {start: measures for start, measures in found.items() if measures[0]} == {
        "2026-06-10T11:00+00:00": (1, 1, 5, 5),
        "2026-06-10T12:00+00:00": (0.06667, 1, 2, 3),
    }


@on_a_loop
async def test_a_clock_that_goes_back_later_moves_nothing_and_counts_no_second_twice(machine):
    async with machine.history() as history:
        machine.wait(DAY_S)
        machine.count(history, 1, 120)
        await history.save()
        machine.now -= 60
        machine.count(history, 2, 120)
        machine.wait(-1)
        assert list((await rows(history, by="minute")).values()) == [
            (1, 1, n, n) for n in (1, 1, 2)
        ]


@on_a_loop
async def test_old_days_go_but_a_wrong_clock_does_not_erase_the_rest(machine):
    def stored_days():
        with closing(sqlite3.connect(machine.file)) as db:
            return db.execute("SELECT count(*) FROM days").fetchone()[0]

    for days_ago in range(1, 21):
        store_history(machine.file, "Lab", machine.now - days_ago * DAY_S, [1] * 60)
    async with machine.history(days=10) as history:
        assert len(await rows(history, by="day")) == 11
        assert stored_days() == 12
        machine.now += 1000 * DAY_S
        await history.save()
        await history.save()
        machine.wait(3601)
        await history.save()
        machine.now -= 1000 * DAY_S
        assert sum(row[0] > 0 for row in (await rows(history, by="day")).values()) == 10
        assert stored_days() == 11
        machine.wait(20 * DAY_S)
        for _ in range(12):
            machine.wait(3601)
            await history.save()
        assert stored_days() == 0


@on_a_loop
async def test_with_no_days_nothing_is_written_and_the_live_chart_goes_on(machine):
    async with machine.history(days=0) as history:
        machine.count(history, 2, 5)
        await history.save()
        assert (await history.recent("Lab"))["counts"][-6:] == [None, 2, 2, 2, 2, 2]
        with pytest.raises(UserError, match="history is off"):
            await history.ask({})
    assert not list(machine.file.parent.iterdir())


@on_a_loop
async def test_every_file_is_private_and_a_deleted_one_begins_anew(machine):
    umask = os.umask(0)
    try:
        async with machine.history() as history:
            for people in (1, 2):
                machine.count(history, people, 60)
                await history.save()
                files = list(machine.file.parent.iterdir())
                assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600] * 3
                assert next(iter((await rows(history, by="minute")).values()))[3] == people
                machine.file.unlink()
    finally:
        os.umask(umask)


def test_a_deleted_file_leaves_no_rows_beside_it(machine):
    with closing(Store(machine.file)) as store:
        store.append([Run("Lab", int(machine.now), b"\3")])
        machine.file.unlink()
    assert not list(machine.file.parent.iterdir())


@on_a_loop
async def test_two_daemons_with_one_file_each_move_only_their_own_room(machine):
    async with machine.history() as one:
        machine.count(one, 1, 60, "Lab")
        await one.save()
        async with machine.history() as other:
            await other.save()  # It has opened the file.
            machine.count(other, 1, 60, "Hall")
            await other.save()
            machine.now += 7200
            for history in (one, other):
                await history.save()
        answer = await one.ask({"by": "minute"})
    assert [row[:2] for row in table.rows(answer) if row[2]] == [
        ("2026-06-10T14:00+00:00", "Lab"),
        ("2026-06-10T14:01+00:00", "Hall"),
    ]


@pytest.fixture
def small_disk(machine, tmp_path):
    mount = [program("mount"), "-t", "tmpfs", "-o", "size=256k", "none", tmp_path]
    require(subprocess.run(mount, capture_output=True).returncode == 0, "mounting needs root")
    yield tmp_path
    subprocess.run([program("umount"), "--lazy", tmp_path], check=True)


@pytest.mark.parametrize("full_from_the_start", [False, True])
@on_a_loop
async def test_a_full_disk_is_told_of_and_loses_nothing_once_there_is_room(
    machine, small_disk, full_from_the_start
):
    def fill():
        with pytest.raises(OSError), (small_disk / "filler").open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(512))

    store_history(machine.file, "Lab", machine.now - 60, [1] * 60)
    if full_from_the_start:
        fill()
    async with machine.history() as history:
        await history.save()
        fill()
        for _ in range(10):
            machine.count(history, 1, 60)
            await history.save()
        assert "disk" in history.problem
        whole = [(1, 1, 1, 1)] * 11
        assert list((await rows(history, by="minute")).values())[:11] == whole
        (small_disk / "filler").unlink()
        await history.save()
        assert history.problem is None
    async with machine.history() as history:
        assert list((await rows(history, by="minute")).values())[:11] == whole


@on_a_loop
async def test_what_waits_for_the_disk_is_bounded_and_counted(machine, monkeypatch):
    monkeypatch.setattr(live, "MAX_UNSAVED_RUNS", 3)
    machine.file.mkdir()
    async with machine.history() as history:
        for _ in range(5):
            machine.count(history, 1, 30)
            await history.save()
    assert machine.dropped == {"history_seconds": 60}


@pytest.mark.parametrize(
    ("change", "words"),
    [("user_version = 3", "upgrade csi-agent"), ("application_id = 7", "not a history")],
)
@on_a_loop
async def test_a_newer_or_a_foreign_file_is_left_alone(machine, change, words):
    store_history(machine.file, "Lab", machine.now - 60, [1] * 60)
    with closing(sqlite3.connect(machine.file)) as db:
        db.execute(f"PRAGMA {change}")
    before = machine.file.read_bytes()
    async with machine.history() as history:
        machine.count(history, 1, 5)
        await history.save()
        assert words in history.problem
    assert machine.file.read_bytes() == before


@on_a_loop
async def test_a_file_of_another_kind_is_refused_and_stays(machine):
    machine.file.write_bytes(b"not SQLite" * 200)
    async with machine.history() as history:
        await history.save()
        assert "not a history" in history.problem
    assert [file.read_bytes() for file in machine.file.parent.iterdir()] == [b"not SQLite" * 200]


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [
        (b"SQLite format", b"SQLite f0rmat"),
        (b"quarters BLOB", b"quartets BLOB"),
        (b"ABLE", b"\xff" * 4),
    ],
)
@on_a_loop
async def test_a_damaged_file_is_kept_aside_and_recording_goes_on(machine, sound, damaged):
    store_history(machine.file, "Lab", machine.now - 60, [1] * 60)
    machine.file.write_bytes(content := machine.file.read_bytes().replace(sound, damaged))
    async with machine.history() as history:
        machine.count(history, 1, 60)
        await history.save()
        [aside] = machine.file.parent.glob("*.damaged-*")
        assert str(aside) in history.problem and aside.read_bytes() == content
        assert (await rows(history, by="minute"))["2026-06-10T12:00+00:00"] == (1, 1, 1, 1)


@on_a_loop
async def test_rooms_come_in_pages_and_their_names_stay_text(machine, monkeypatch):
    monkeypatch.setattr(query, "MAX_CELLS", 7)
    names = ["=1+1", 'A, "B"', "Кухня'; DROP TABLE days"]
    for people, name in enumerate(names):
        store_history(machine.file, name, machine.now - 300, [people] * 240)
    async with machine.history() as history:
        text, fields = "", {"by": "minute", "to": "2026-06-10 11:59"}
        for page in range(2):
            answer = await history.ask(fields)
            text += table.to_csv(answer, header=not page)
            fields["from"] = answer["next"]
        assert answer["next"] is None
        assert list((await history.ask({"room": names[2]}))["rooms"]) == names[2:]
    found = [(row["room"], row["peak_count"]) for row in csv.DictReader(io.StringIO(text))]
    assert found == [("'=1+1", "0"), (names[1], "1"), (names[2], "2")] * 4


@on_a_loop
async def test_one_answered_second_in_weeks_is_not_no_coverage(machine):
    async with machine.history() as history:
        machine.count(history, 1, 1)
        machine.wait(14 * 86_400)
        (use,) = (await history.ask({"by": "summary"}))["rooms"]
        weeks = (await history.ask({"by": "week"}))["rooms"]["Lab"]["coverage"]
    assert 0 < use["coverage"] < 1e-4 and weeks == [1e-5, 0, 0]
