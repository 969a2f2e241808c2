import json
import os
import random
import resource
import shutil
import signal
import stat
import time
import traceback
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import count
from timeit import timeit

import numpy as np
import pytest

from csi_agent.common.label import Label
from csi_agent.errors import UserError
from csi_agent.estimating import methods
from csi_agent.input.simulator import Simulation
from csi_agent.sensing.receiver import Receivers
from csi_agent.serving.room import Room
from csi_agent.teaching.changes import MAX_LABELS, MAX_UNDOS, remove, teach, undo
from csi_agent.teaching.gathering import Gathering
from csi_agent.teaching.site import fitting, notes
from csi_agent.teaching.site.store import reading
from signals import Levels, cuts, gather
from support import ROOT, require

ROUNDS = int(os.environ.get("FUZZ_INPUTS", 400))


def lesson(count, level=1):
    return gather(Label(count=count), level, seconds=5, tones=4)


@pytest.fixture
def site(tmp_path):
    teach(tmp_path / "site", Levels(), [lesson(1), lesson(2, 2)])
    return tmp_path / "site"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def kinds(folder):
    return Counter(path.stem.partition("-")[0] for path in folder.iterdir())


def levels(site):
    """What the site was taught, once its stored head has been shown to match its samples."""
    stored, refitted = (fitting.load(site, m).head["levels"] for m in (Levels(), Levels("other")))
    assert stored.tolist() == refitted.tolist()
    return stored.tolist()


def fork(work):
    if pid := os.fork():
        return pid
    try:
        work()
        os._exit(0)
    finally:
        traceback.print_exc()
        os._exit(1)


def test_the_stored_head_is_used_and_another_model_refits_without_writing(site):
    before, same, other = contents(site), Levels(), Levels("other")
    for method in (same, other):
        assert fitting.load(site, method).head["levels"].tolist() == [1, 2]
    assert (len(same.fits), len(other.fits), contents(site)) == (0, 1, before)


def test_lessons_are_fitted_in_the_order_taught_and_files_go_when_no_undo_needs_them(site):
    teach(site, method := Levels(), [lesson(1, 7)])
    assert [x.label.count for x in method.fits[-1]] == [2, 1]
    for people in (1, 2):
        remove(site, method, Label(count=people))
    assert (kinds(site), fitting.load(site, method).head) == ({"site": 1, "samples": 3}, None)
    for _ in range(MAX_UNDOS):
        teach(site, method, [lesson(1)])
    assert kinds(site) == {"site": 1, "samples": MAX_UNDOS, "features": 1, "head": 1}


def test_a_zone_name_is_text_and_never_a_path(site):
    teach(site, Levels(), [gather(Label(zone="../../x/\u00e9"), tones=4)])
    assert fitting.load(site, Levels()).head["zones"][-1] == "../../x/\u00e9"
    assert [path.name for path in site.parent.iterdir()] == ["site"]


def test_a_site_is_private_and_root_leaves_it_to_its_owner(site):
    assert {stat.S_IMODE(path.stat().st_mode) for path in (site, *site.iterdir())} == {0o700, 0o600}
    require(os.geteuid() == 0, "giving files away needs root")
    os.chown(site.parent, 1234, 1234)
    teach(new := site.parent / "new", Levels(), [lesson(1)])
    assert {path.stat().st_uid for path in (new, *new.iterdir())} == {1234}


def test_killed_at_any_moment_it_is_the_old_site_or_the_new(site):
    rng, took_s = random.Random(0), timeit(lambda: teach(site, Levels(), [lesson(2, 2)]), number=1)
    for _ in range(60):
        first = int(levels(site)[1])
        read, write = os.pipe()

        def reteach(first=first, write=write):
            for level in count(first + 1):
                new = lesson(2, level)
                os.write(write, b".")
                teach(site, Levels(), [new])

        pid = fork(reteach)
        os.close(write)
        with os.fdopen(read, "rb") as begun:
            assert begun.read(1)
            time.sleep(rng.uniform(0, 2 * took_s))
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            finished = len(begun.read())
        assert levels(site) in ([1, first + finished], [1, first + finished + 1])
    teach(site, Levels(), [lesson(2)])
    samples = 2 + len(fitting.load(site, Levels()).manifest.retired())
    assert kinds(site) == {"site": 1, "samples": samples, "features": 2, "head": 1}


def test_killed_in_an_undo_it_is_undone_or_not(site):
    rng, new = random.Random(0), [lesson(3, 3)]

    def to_and_fro():
        while True:
            teach(site, Levels(), new)
            undo(site, Levels())

    for _ in range(30):
        pid = fork(to_and_fro)
        time.sleep(rng.uniform(0, 0.03))
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        if levels(site) == [1, 2, 3]:
            undo(site, Levels())
        assert levels(site) == [1, 2]


def test_a_new_lesson_featurises_only_itself_unless_the_model_changed(site):
    class Counting(Levels):
        made = 0

        def front_end(self):
            self.made += 1
            return super().front_end()

    for digest, made in (("levels", 1), ("other", 3), ("other", 1)):
        teach(site, method := Counting(digest), [lesson(3, 3)])
        assert method.made == made


def test_a_site_that_would_not_load_is_never_committed(site):
    class Unstorable(Levels):
        def fit(self, lessons):
            return {"objects": np.array([None])}

    before = contents(site)
    with pytest.raises(UserError):
        teach(site, Unstorable(), [lesson(3)])
    assert contents(site) == before


def test_wherever_the_disk_fills_the_site_is_unchanged(site, monkeypatch):
    before, real, outcomes = contents(site), os.fsync, []
    for allowed in count():
        calls = iter(range(allowed))

        def fsync(descriptor, calls=calls):
            if stat.S_ISREG(os.fstat(descriptor).st_mode) and next(calls, None) is None:
                raise OSError(28, "No space left on device")
            real(descriptor)

        monkeypatch.setattr(os, "fsync", fsync)
        try:
            teach(site, Levels(), [lesson(3)])
            break
        except UserError as error:
            outcomes.append(("No space left" in str(error), contents(site) == before))
    assert outcomes == [(True, True)] * 4  # samples, features, head, manifest


def test_a_write_that_is_cut_short_leaves_nothing_behind(site):
    def cramped():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        with pytest.raises(UserError, match="unchanged"):
            teach(site, Levels(), [lesson(3)])

    before = contents(site)
    assert os.waitpid(fork(cramped), 0)[1] == 0
    assert contents(site) == before


def test_writers_at_once_lose_nothing_and_a_reader_sees_whole_sites(site):
    def writer(counts):
        return fork(lambda: [teach(site, Levels(), [lesson(n, n)]) for n in counts])

    writers = [writer(range(3, 13)), writer(range(13, 23))]
    for _ in range(20):
        assert fitting.load(site, Levels("other")).head["levels"][:2].tolist() == [1, 2]
    assert [os.waitpid(pid, 0)[1] for pid in writers] == [0, 0]
    assert sorted(levels(site)) == list(range(1, 23))


def refused(site, words):
    before = contents(site)
    with pytest.raises(UserError, match=words):
        fitting.load(site, Levels())
    with pytest.raises(UserError, match=words):
        teach(site, Levels(), [lesson(5)], fresh=True)
    assert contents(site) == before


def test_a_newer_site_is_refused_and_left_alone(site):
    (site / "site.json").write_text('{"format": 3}')
    refused(site, "newer.*Upgrade")


def test_any_missing_file_is_damage(site):
    for name, content in contents(site).items():
        (site / name).unlink()
        refused(site, "damaged")
        (site / name).write_bytes(content)


def mangled(rng, content):
    at = min(rng.randrange(len(content)), rng.choice([100, len(content)]))
    middle = rng.choice([bytes([content[at] ^ 1 << rng.randrange(8)]), b"", rng.randbytes(3)])
    return content[:at] + middle + rng.choice([content[at + 1 :]] * 4 + [b""])


def test_fuzzed_files_are_refused_or_mean_the_same(site):
    rng, files = random.Random(0), contents(site)
    for _ in range(ROUNDS):
        name = rng.choice(sorted(files, key=lambda name: (name[:4], files[name])))
        (site / name).write_bytes(mangled(rng, files[name]))
        try:
            assert levels(site) == [1, 2]  # White space in the manifest means nothing.
        except UserError:
            refused(site, "damaged|newer")
        (site / name).write_bytes(files[name])


def test_a_fuzzed_note_is_whole_or_ignored(site):
    rng, note = random.Random(2), {"a": [1, 2.5, "text"] * 9}
    notes.write(site, "note", note)
    content = (path := site / "note.msgpack").read_bytes()
    assert notes.read(site, "note", dict) == note
    for _ in range(ROUNDS):
        path.write_bytes(mangled(rng, content))
        assert notes.read(site, "note", dict) in (note, None)
    assert levels(site) == [1, 2]


def test_killed_while_it_writes_a_note_the_old_one_or_the_new_is_there(site):
    rng = random.Random(0)
    notes.write(site, "note", [0] * 9999)
    for _ in range(30):
        pid = fork(lambda: [notes.write(site, "note", [n] * 9999) for n in count()])
        time.sleep(rng.uniform(0, 0.01))
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        assert len(set(notes.read(site, "note", list))) == 1


@pytest.mark.parametrize(
    "label",
    [
        lambda n: Label(zone=f"{n:03}" + "\u0436" * 61),
        lambda n: Label(positions=((n / 7, -n / 3),)),
    ],
    ids=["zones", "positions"],
)
def test_a_site_at_the_limits_loads_and_one_more_label_is_refused(tmp_path, label):
    room, method = Simulation(seed=1, antennas=1, streams=1), methods.load()
    room.walk(1)
    gathering, receivers = Gathering(Label(1), 5, {}), Receivers(None)
    for _, heard in cuts(room.advance(5)):
        gathering.add(receivers.observe(heard, {}))
    lessons = [replace(gathering.finish(), label=label(n)) for n in range(MAX_LABELS + 1)]
    teach(tmp_path, method, lessons[1:])
    with pytest.raises(UserError, match="at most 256 labels"):
        teach(tmp_path, method, lessons[:1])
    assert Room(method, tmp_path).report["adapted"]


def test_a_site_of_format_1_is_migrated_whole_by_its_first_change(tmp_path):
    def samples():
        with reading(site) as opened:
            return [
                (visit.label, visit.time, [s["1"].csi.tobytes() for s in opened.seconds(visit)])
                for visit in opened.visits
            ]

    site, method = shutil.copytree(ROOT / "tests/fixtures/site-v1", tmp_path / "s"), methods.load()
    before = samples()
    assert [(label.count, len(seconds)) for label, _, seconds in before] == [(0, 12), (2, 12)]
    remove(site, method, Label(2))
    assert (json.loads((site / "site.json").read_text())["format"], samples()) == (2, before[:1])
    undo(site, method)
    assert samples() == before


def test_nonsense_behind_right_checksums_is_refused_in_words(site):
    rng, files = random.Random(1), contents(site)
    odd = [None, -1, 1e400, "", "../x", [], {}, [[]], ["a", "b"], {"1": {}}, True]
    for _ in range(ROUNDS):
        manifest = json.loads(files["site.json"])
        del manifest["crc32"]
        stored = rng.choice(
            [manifest["head"], *map(manifest["visits"][0].get, ("file", "features"))]
        )
        content = mangled(rng, files[stored[0]])
        (path := site / stored[0]).write_bytes(content)
        stored[1] = zlib.crc32(content)
        if rng.random() < 0.5:
            part = rng.choice(
                [
                    manifest,
                    manifest["visits"][1],
                    manifest["changes"][0],
                    manifest["receivers"]["1"],
                ]
            )
            part[rng.choice(list(part))] = rng.choice(odd)
        manifest["crc32"] = zlib.crc32(json.dumps(manifest, sort_keys=True).encode())
        (site / "site.json").write_text(json.dumps(manifest))
        with suppress(UserError), reading(site) as opened:
            head = opened.head(opened.manifest.head) if opened.manifest.head else {}
            fitting.lessons(opened, Levels())
            assert all(isinstance(a, np.ndarray) for a in head.values())
            for second in (s for visit in opened.visits for s in opened.seconds(visit)):
                assert all(s.csi.shape[:2] == (len(s.t), len(s.tones)) for s in second.values())
        path.write_bytes(files[path.name])
