import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from csi_agent.errors import UserError
from csi_agent.serving.room import OPERATIONS
from csi_agent.teaching.changes import MAX_UNDOS
from csi_agent.teaching.site import fitting, store
from daemons import until
from signals import Levels, Live

ZONES = st.sampled_from(["desk", "sofa", "door"])


@pytest.fixture
def live(tmp_path):
    return Live(tmp_path / "site")


def names(live):
    return [entry["name"] for entry in live.ask("labels")["labels"]]


def test_progress_rides_in_the_reports_and_the_result_needs_no_restart(live):
    live.run(3)
    assert live.ask("adapt", count=4, samples=5, delay_s=3)["remaining_s"] == 3
    assert live.room.needs_samples
    progress = [report["adaptation"] for report in live.run(8)]
    assert [p["remaining_s"] for p in progress[:3]] == [2, 1, 0]
    assert [p["gathered"] for p in progress[3:]] == [1, 2, 3, 4, 5]
    assert "4 people walk" in progress[0]["message"]
    assert live.finish()["phase"] == "done"
    assert (live.room.report["adapted"], live.room.report["count"]) == (True, 4)
    assert "adaptation" not in live.run(70)[-1]


def test_labels_are_listed_redone_and_removed(live):
    live.teach(1, count=0)
    live.teach(2, count=1)
    live.teach(3, zone="desk")
    assert "The site has 3 labels" in live.teach(7, count=1)["message"]
    assert names(live) == ["the empty room", 'zone "desk"', "1 person"]
    live.ask("remove", zone="desk")
    assert live.finish()["phase"] == "done"
    assert names(live) == ["the empty room", "1 person"]
    live.ask("remove", count=5)
    assert "was not taught 5 people" in live.finish()["message"]


def test_sensing_goes_on_while_the_site_is_fitted(tmp_path):
    release = threading.Event()

    class Slow(Levels):
        def fit(self, lessons):
            assert release.wait(60)
            return super().fit(lessons)

    live = Live(tmp_path, Slow())
    live.ask("adapt", count=4, samples=5)
    report = live.run(30)[-1]
    assert (report["count"], report["adaptation"]["phase"]) == (0, "fitting")
    with pytest.raises(UserError, match="already"):
        live.ask("adapt", count=2)
    release.set()
    assert live.finish()["phase"] == "done"


def test_only_its_own_id_cancels_an_adaptation(live):
    mine = live.ask("adapt", count=1)["id"]
    live.run(20)
    assert live.ask("cancel", id=mine + 1)["phase"] == "gathering"
    assert live.ask("cancel", id=mine)["phase"] == "cancelled"
    assert not live.run(60)[-1]["adapted"]


def test_a_draft_changes_nothing_until_it_is_saved(live):
    live.teach(1, count=9)
    live.teach(2, count=1, draft="abandoned")
    for count in (0, 2):
        assert live.teach(1 + count, count=count, draft="mine", fresh=True)["phase"] == "done"
    assert names(live) == ["9 people"]
    with pytest.raises(UserError, match="no draft"):
        live.ask("save", draft="abandoned")
    live.ask("save", draft="mine")
    live.finish()
    assert names(live) == ["the empty room", "2 people"]


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ({"names": ()}, "Timed out.*too few seconds had usable packets"),
        ({"channel": 11}, r"Timed out.*channel 11 \(taught: 6\).*start afresh"),
        ({"rate_hz": 1}, "too few packets"),
    ],
)
def test_gathering_fails_with_its_reason_and_the_site_stays(live, trouble, words):
    live.teach(1, count=0)
    live.ask("adapt", count=1, samples=20)
    live.run(1)
    with pytest.raises(UserError, match=words):
        raise UserError(live.finish(**trouble)["message"])
    assert names(live) == ["the empty room"]


def test_fresh_teaches_a_changed_link(live):
    live.teach(1, count=3)
    assert live.run(10, channel=11)[-1]["state"] == "link_changed"
    live.ask("adapt", count=1, samples=5, fresh=True)
    live.finish(channel=11)
    assert (names(live), live.run(2, channel=11)[-1]["count"]) == (["1 person"], 1)


def test_a_lesson_goes_on_without_a_dead_receiver_which_stays_in_the_site(live):
    live.teach(1, names=("a", "b"), count=0)
    progress = live.teach(2, names=("a",), count=1)
    assert progress["phase"] == "done"
    assert "Receiver b gave 0 of 10" in progress["warnings"][0]
    assert list(live.room.handle({"op": "labels"})["receivers"]) == ["a", "b"]


def offered(actions):
    return {action["name"]: action for action in reversed(actions)}


def press(live, action, **options):
    """As a view does, but with short lessons."""
    request = action["request"]
    live.room.handle(request | ({"samples": 10} if "samples" in request else {}))
    return live.finish(**options)


def test_the_guide_leads_from_the_empty_room_through_the_counts(live):
    texts = []
    for level in (1, 2, 3):
        guide = live.ask("guide")
        texts.append((teach := offered(guide["actions"])["teach"])["text"])
        assert press(live, teach, level=level)["phase"] == "done"
        assert live.room.report["guide_revision"] != guide["revision"]
        assert live.room.report["guide_revision"] == live.ask("guide")["revision"]
    assert texts == ["Teach the empty room", "Teach 1 person", "Teach 2 people"]


def test_a_double_tap_starts_once_and_undoes_once(live):
    live.teach(1, count=0)
    request = live.ask("guide")["actions"][0]["request"]
    first, second = live.room.handle(request), live.room.handle(request)
    assert (second["id"], second["phase"]) == (first["id"], "countdown")
    undo = offered(live.finish()["actions"])["undo"]
    for _ in range(2):
        assert "Undid teaching 1 person" in press(live, undo)["message"]
    assert names(live) == ["the empty room"]


def test_an_undo_that_was_offered_before_another_change_takes_nothing_back(live):
    undo = offered(live.teach(1, count=0)["actions"])["undo"]
    live.teach(2, count=1)
    assert "Nothing was undone" in press(live, undo)["message"]
    assert len(names(live)) == 2


@pytest.mark.parametrize("restart", [False, True])
def test_an_undo_after_a_cancelled_redo_says_what_it_takes_and_can_be_taken_back(tmp_path, restart):
    live = Live(tmp_path)
    for count in (0, 2):
        live.teach(1 + count, count=count)
    live.ask("adapt", count=2)
    assert live.ask("cancel")["actions"] == []
    undo = offered(live.ask("guide")["actions"])["undo"]
    assert undo["text"] == "Undo an earlier change: teaching 2 people"
    assert "forgets all of 2 people" in undo["confirm"]
    press(live, undo)
    assert names(live) == ["the empty room"]
    live.room.close()
    live = Live(tmp_path) if restart else live
    press(live, offered(live.ask("progress")["actions"])["reapply"])
    assert live.run(3, level=3)[-1]["count"] == 2


@pytest.mark.parametrize(
    ("fields", "text", "detail"),
    [
        ({"add": True}, "Undo adding a visit of 1 person", "drops only the latest visit"),
        ({}, "Undo redoing 1 person", "brings back what was taught before of 1 person"),
    ],
)
def test_an_undo_names_what_it_takes_back(live, fields, text, detail):
    live.teach(2, count=1)
    undo = offered(live.teach(2, count=1, **fields)["actions"])["undo"]
    assert undo["text"] == text and detail in undo["detail"] and "forgets" not in undo["detail"]


def test_starting_afresh_is_asked_for_erases_only_when_saved_and_can_be_undone(live):
    for count in (0, 1):
        live.teach(1 + count, count=count)
    fresh = offered(live.ask("guide")["actions"])["fresh"]
    assert "Erase" in fresh["confirm"]
    live.room.handle(live.room.handle(fresh["request"])["actions"][0]["request"])
    live.teach(5, zone="desk")
    assert len(names(live)) == 3
    done = press(live, fresh)
    assert names(live) == ["the empty room"]
    press(live, offered(done["actions"])["undo"])
    assert (len(names(live)), live.run(3, level=5)[-1]["zone"]) == (3, "desk")


def test_a_changed_link_is_offered_one_way_on(live):
    for count in (0, 1, 2):
        live.teach(1 + count, count=count)
    assert "--" not in live.run(10, channel=11)[-1]["reason"]
    actions = live.ask("guide")["actions"]
    assert (actions[0]["name"], "teach" in offered(actions)) == ("fresh", False)
    press(live, actions[0], channel=11)
    assert live.ask("guide")["actions"][0]["text"] == "Teach 1 person"


def test_removing_the_empty_room_warns_before_and_after(live):
    for count in (0, 1):
        live.teach(1 + count, count=count)
    remove = offered(live.ask("labels")["labels"][0]["actions"])["remove"]
    assert "Without the empty room" in remove["confirm"]
    assert "Without the empty room" in press(live, remove)["warnings"][0]


def test_a_zone_is_one_however_it_is_typed_and_a_known_label_is_a_redo(live):
    live.teach(2, zone="Big Sofa")
    live.teach(3, positions=[[1.5, 2]])
    assert list(offered(live.ask("guide", zone="big  sofa")["actions"])) == ["add", "redo"]
    assert live.ask("guide", positions=[[1.5, 2]])["actions"][0]["text"].startswith("Redo")
    live.teach(2, zone="big sofa", add=True)
    assert [len(entry["visits"]) for entry in live.ask("labels")["labels"]] == [2, 1]
    assert live.room.report["zones"] == ["Big Sofa"]


def test_the_outcome_outlives_a_restart_and_a_lesson_cut_short_can_be_tried_again(tmp_path):
    done = (live := Live(tmp_path)).teach(1, count=0)
    live.run(100)
    live.room.close()
    live = Live(tmp_path)
    assert live.ask("guide")["progress"] == done
    live.ask("adapt", count=1, samples=10)
    live.run(5)
    live.room.close()
    progress = (live := Live(tmp_path)).ask("progress")
    assert (progress["phase"], progress["cause"], progress["id"]) == ("failed", "interrupted", 2)
    assert press(live, offered(progress["actions"])["retry"])["phase"] == "done"
    assert names(live) == ["the empty room", "1 person"]


def test_a_lesson_that_was_saved_just_before_a_kill_is_not_called_lost(tmp_path):
    (live := Live(tmp_path)).ask("adapt", count=0, samples=5)
    while live.ask("progress")["phase"] != "fitting":
        live.run(1)
    until(lambda: store.contents(tmp_path).visits)
    assert Live(tmp_path).ask("progress")["phase"] == "done"


def test_a_site_that_was_moved_away_can_start_afresh_or_come_back(live, tmp_path):
    live.teach(1, count=0)
    live.teach(2, count=1)
    site, away = tmp_path / "site", tmp_path / "away"
    live.room.close()
    site.rename(away)
    until(lambda: "site_problem" in live.run(1)[-1])
    assert live.ask("guide")["actions"][0]["name"] == "fresh"
    live.room.close()
    assert not site.exists()
    away.rename(site)
    until(lambda: "site_problem" not in live.run(1)[-1])
    assert len(names(live)) == 2


def test_the_walk_test_says_how_often_the_site_was_right_and_adds_the_visit(live):
    for count in (0, 1, 2):
        live.teach(1 + count, count=count)
    step = offered(live.ask("guide")["actions"])["check"]
    first = press(live, step, level=1)
    assert "the empty room, the site was right in 7 of 7 seconds" in first["message"]
    second = press(live, offered(first["actions"])["check"], level=3)
    assert second["score"] == {"right": 7, "seconds": 14}
    assert "0 of 7 seconds. When wrong, it mostly said 2 people" in second["message"]
    assert [len(entry["visits"]) for entry in live.ask("labels")["labels"]] == [1, 1, 1]
    press(live, offered(second["actions"])["save"])
    assert [len(entry["visits"]) for entry in live.ask("labels")["labels"]] == [2, 2, 1]


def test_a_check_leads_on_and_its_steps_can_be_skipped_and_tried_again(live):
    for count in (0, 1, 2):
        live.teach(1 + count, count=count)
    poor = press(live, offered(live.ask("guide")["actions"])["check"], level=2)
    assert "too often wrong" in poor["warnings"][0]
    steps = live.ask("guide")["actions"]
    assert steps[0]["text"] == "Check 1 person"
    assert "Throw away the check" in offered(steps)["teach"]["confirm"]
    again = press(live, offered(poor["actions"])["retry"], level=1)
    assert (again["score"], again["warnings"]) == ({"right": 7, "seconds": 7}, [])
    assert press(live, offered(again["actions"])["skip"], level=3)["label"]["count"] == 2
    press(live, live.ask("guide")["actions"][0])
    assert [len(entry["visits"]) for entry in live.ask("labels")["labels"]] == [2, 1, 2]
    assert "Throw away" not in str(live.ask("guide"))


def test_the_verdict_names_a_mistake_only_where_the_site_makes_it(live):
    def teach(level, count):
        live.run(2, level=level)
        live.ask("adapt", count=count, samples=20)
        done = live.finish(level=level)
        assert "%" not in done["message"]
        return " ".join(done["warnings"])

    assert "mostly said" not in teach(1, 0) + teach(2, 1)
    assert "mostly said 1 person for 2 people" in teach(2, 2)


class Site(RuleBasedStateMachine):
    """`held` is what the user was told: each visit's zone and level, oldest first."""

    def __init__(self):
        super().__init__()
        self.folder = TemporaryDirectory()
        self.live = Live(Path(self.folder.name))
        self.held, self.past, self.undone = [], [], []

    def change(self, outcome, held):
        assert (outcome["phase"] == "done") == (held is not None), outcome
        if held is not None:
            self.past, self.held = [*self.past, self.held][-MAX_UNDOS:], held
            self.undone = []

    @rule(zone=ZONES, level=st.integers(1, 99), how=st.sampled_from(["", "", "add", "fresh"]))
    def teach(self, zone, level, how):
        kept = [v for v in self.held if how == "add" or (v[0] != zone and how != "fresh")]
        outcome = self.live.teach(level, zone=zone, force=True, **({how: True} if how else {}))
        self.change(outcome, [*kept, (zone, level)])

    @rule(zone=ZONES)
    def remove(self, zone):
        self.live.ask("remove", zone=zone)
        kept = [visit for visit in self.held if visit[0] != zone]
        self.change(self.live.finish(), kept if kept != self.held else None)

    @rule(zone=ZONES, fresh=st.booleans(), seconds=st.integers(0, 8), restart=st.booleans())
    def break_off(self, zone, fresh, seconds, restart):
        self.live.ask("adapt", zone=zone, fresh=fresh, samples=10)
        self.live.run(seconds)
        self.restart() if restart else self.live.ask("cancel")
        assert "as it was" in self.live.ask("progress")["message"]

    @rule()
    def undo(self):
        self.live.ask("undo")
        assert (self.live.finish()["phase"] == "done") == bool(self.past)
        if self.past:
            self.undone.append(self.held)
            self.held = self.past.pop()

    @rule()
    def reapply(self):
        self.live.ask("reapply")
        assert (self.live.finish()["phase"] == "done") == bool(self.undone)
        if self.undone:
            self.past.append(self.held)
            self.held = self.undone.pop()

    @rule()
    def restart(self):
        self.live.room.close()
        self.live = Live(Path(self.folder.name))

    @invariant()
    def it_loads_and_holds_what_the_user_was_told(self):
        for method in (Levels(), Levels("another model")):
            head = fitting.load(Path(self.folder.name), method).head
            visits = zip(head["zones"], head["levels"], strict=True) if head else []
            assert list(visits) == self.held
        assert set(names(self.live)) == {f'zone "{zone}"' for zone, _ in self.held}

    def teardown(self):
        self.live.room.close()
        self.folder.cleanup()


TestAnySeriesOfChanges = Site.TestCase
TestAnySeriesOfChanges.settings = settings(
    max_examples=8, stateful_step_count=25, phases=[Phase.generate]
)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 60) | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=5,
)
KEYS = st.sampled_from(
    sorted({key for keys in OPERATIONS.values() for key in keys} | {"op", "typo"})
)


@given(
    st.lists(
        st.tuples(st.sampled_from(list(OPERATIONS)), st.dictionaries(KEYS, VALUES, max_size=3))
    )
)
def test_any_request_is_answered_or_refused_in_words(tmp_path_factory, requests):
    live = Live(tmp_path_factory.mktemp("site"))
    for op, fields in requests:
        with suppress(UserError):
            assert isinstance(live.room.handle({"op": op, **fields}), dict)
    assert live.run(3)[-1]["state"] == "ok"
