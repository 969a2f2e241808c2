import threading
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi_agent.errors import UserError
from csi_agent.room import OPERATIONS
from signals import Levels, Live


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


def test_every_receiver_of_the_site_must_take_part(live):
    live.teach(1, names=("a", "b"), count=0)
    assert "Receiver b gave 0 of 10" in live.teach(2, names=("a",), count=1)["message"]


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
