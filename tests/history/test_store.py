"""The file, through kills, damage and later releases."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

from csi_agent.errors import UserError
from csi_agent.serving.history import query, table
from csi_agent.serving.history.live import Archive
from csi_agent.serving.history.seconds import EMPTY, Run, encode
from csi_agent.serving.history.store import Store
from support import ROOT

INPUTS = int(os.environ.get("FUZZ_INPUTS", 2000))
START = 1_781_092_800  # 2026-06-10 12:00 UTC
WRITER = f"""
import sys
from pathlib import Path
from csi_agent.serving.history.store import Run, Store

store = Store(Path(sys.argv[1]))
for minute in range(int(sys.argv[2]), 10**6):
    codes = bytes([{EMPTY} + minute % 9]) * 60
    store.append([Run(room, {START} + 60 * minute, codes) for room in "ab"])
    print(minute + 1, flush=True)
    if minute % 3 == 0:
        store.fold()
"""


def question(now, **fields):
    return query.Question.read(fields, now, 30, "UTC")


def test_a_kill_at_any_moment_loses_nothing_that_was_saved(tmp_path):
    rng, file, saved = random.Random(0), tmp_path / "history", 0
    for _ in range(max(INPUTS // 400, 1)):
        command = [sys.executable, "-c", WRITER, file, str(saved)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
            said = writer.stdout.readline()
            time.sleep(rng.uniform(0, 0.05))
            writer.kill()
            saved = int((said + writer.stdout.read()).split()[-1])
        with closing(Store(file)) as store:
            for room in "ab":
                codes = store.seconds(
                    room, START, START + 60 * saved, store.journal().get(room, [])
                )
                assert codes.tolist() == [EMPTY + s // 60 % 9 for s in range(60 * saved)]
        with closing(sqlite3.connect(file)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_file_of_format_1_opens_whole(tmp_path):
    file = shutil.copy(ROOT / "tests/fixtures/history-v1.sqlite", tmp_path / "history")
    with closing(Store(file)) as store:
        answer = query.answer(store, question(START + 7199))
    assert [row[1:] for row in table.rows(answer)] == [
        ("Lab", 0.5, 0.5, 1.5, 3, False),  # folded
        ("Lab", 0.25, 1, 2, 2, False),  # in the journal
    ]


def test_a_floor_joins_a_file_of_format_1_and_makes_it_format_2(tmp_path):
    file = shutil.copy(ROOT / "tests/fixtures/history-v1.sqlite", tmp_path / "history")
    with closing(Store(file)) as store:
        before = [*table.rows(query.answer(store, question(START + 7199)))]
        store.append([Run("Lab", START + 7200, bytes([encode(1, True, at_least=True)]) * 900)])
        for step in (lambda: None, store.fold):
            step()
            answer = query.answer(store, question(START + 10_799))
            assert [*table.rows(answer)][:2] == before
            assert table.to_csv(answer, header=False).endswith("Lab,0.25,1.0,1.0,1,1\n")
        assert query.answer(store, question(START + 7259, by="minute"))["rooms"]["Lab"]["at_least"][
            -1
        ]
    with closing(sqlite3.connect(file)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)


def test_fuzzed_files_give_an_answer_or_words(tmp_path):
    rng, whole = random.Random(0), (ROOT / "tests/fixtures/history-v1.sqlite").read_bytes()
    used = [place for place, byte in enumerate(whole) if byte]
    answered = 0
    for _ in range(rounds := INPUTS // 30):
        content = bytearray(whole)
        for _ in range(rng.choice([1, 2, 10])):
            content[rng.choice(used)] = rng.randrange(256)
        (folder := tmp_path / "state").mkdir()
        (folder / "history").write_bytes(content[: rng.choice([None] * 9 + [rng.choice(used)])])
        with closing(Archive(folder / "history", 30)) as archive:
            for step in (lambda: None, archive.open):
                step()
                archive.save([Run("Lab", START + 7000, bytes([EMPTY]))], START + 7001)
                with suppress(UserError):
                    by = rng.choice(["minute", "hour", "day"])
                    answer = archive.answer(question(START + 7199, by=by), [])
                    answered += bool(table.to_csv(answer, header=False))
        shutil.rmtree(folder)
    assert answered > rounds


def test_fuzzed_questions_give_an_answer_or_words(tmp_path):
    rng = random.Random(0)
    parts = [
        *"0123456789-/.:T+Z ,\0é٣",
        "2026",
        "06",
        "0001",
        "9999",
        "12-31",
        "23:59",
        "jun",
        "today",
    ]
    samples = [
        "2026-06-10",
        "2026-06-10T12:30+02:00",
        "9999-12-31",
        "0001-01-01",
        "Asia/Tokyo",
        "day",
    ]
    file = shutil.copy(ROOT / "tests/fixtures/history-v1.sqlite", tmp_path / "history")
    answered = 0
    with closing(Store(file)) as store:
        for _ in range(INPUTS):
            text = list(rng.choice(samples))
            for _ in range(rng.randrange(3)):
                text[rng.randrange(len(text))] = rng.choice(["", *parts])
            fields = {rng.choice(query.FIELDS): rng.choice(["".join(text)] * 9 + [[], 1.5, b""])}
            with suppress(UserError):
                answered += bool(query.answer(store, question(START + 7199, **fields))["starts"])
    assert answered > INPUTS // 50
