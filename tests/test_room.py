import json
import shutil

import msgpack
import pytest

from csi_agent.common.label import EMPTY, Label
from csi_agent.estimating.contract import Answer
from csi_agent.sensing.pipeline import Pipeline
from csi_agent.sensing.receiver import Receivers
from csi_agent.serving.room import SAVE_S, Room
from csi_agent.teaching.changes import teach
from daemons import until
from signals import STRAY, Levels, Live, cuts, gather, steady

ANSWER = ("count", "occupied", "confidence", "zone", "positions")


@pytest.fixture
def site(tmp_path):
    lessons = [gather(EMPTY, 1), gather(Label(zone="desk"), 5)]
    teach(tmp_path / "site", Levels(), lessons)
    return tmp_path / "site"


def replay(*chunks, site=None, method=None):
    return list(Pipeline(Room(method or Levels(), site)).play(cuts(*chunks)))


def states(reports):
    return [report["state"] for report in reports]


def test_a_report_is_the_same_in_json_and_msgpack(site):
    report = replay([steady(0, 3, level=5)], site=site)[-1]
    assert json.loads(json.dumps(report)) == msgpack.unpackb(msgpack.packb(report)) == report
    assert [report[key] for key in ANSWER] == [1, True, 0.9, "desk", None]
    assert [report[key] for key in ("t", "packets", "rate_hz", "adapted")] == [3, 60, 20, True]
    assert report["receivers"]["1"]["sender"] == "a4:cf:12:33:a5:dd"
    assert "time" not in report


def test_no_packets_are_no_signal_and_never_an_empty_room():
    live = Live()
    for report in [live.room.report, *live.run(3, names=())]:
        assert (report["state"], report["t"], report["packets"]) == ("no_signal", 0, 0)
        assert "No CSI has arrived" in report["reason"]
        assert all(report[key] is None for key in ANSWER)


def test_an_answer_holds_through_five_seconds_then_the_same_tracker_resumes():
    method = Levels()
    reports = replay([steady(0, 2)], [steady(7, 1)], [steady(16, 1, level=3)], method=method)
    assert [report["count"] for report in reports] == [0] * 13 + [None] * 3 + [2]
    assert states(reports[13:16]) == ["no_signal"] * 3
    assert [tracker.resumed for tracker in method.trackers] == [1]


def test_a_live_stream_that_stops_times_out_and_recovers():
    live = Live()
    live.run(5)
    assert live.run(8, names=())[-1]["state"] == "no_signal"
    assert live.run(3, level=3)[-1]["count"] == 2


def test_a_trickle_of_packets_cannot_keep_an_old_answer_alive():
    reports = replay([steady(0, 2)], [steady(2, 20, rate_hz=1)])
    assert states(reports) == ["ok"] * 12 + ["weak_signal"] * 10
    assert states(replay([steady(0, 12, rate_hz=1)]))[9:] == ["warming_up", *["weak_signal"] * 2]


@pytest.mark.parametrize("t", [50, 1])
def test_seconds_lost_on_the_way_or_a_restarted_edge_are_a_long_gap(t):
    room = Room(method := Levels())
    ((_, heard),) = cuts([steady(0)])
    observations = Receivers(method).observe(heard, {})
    room.step(9, observations)
    room.step(t, observations)
    assert method.trackers[0].resumed == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"channel": 11}, "channel 11 (taught: 6)"),
        ({"sender": STRAY}, "sender 00:df:1d:d4:90:e2"),
        ({"radio": "ath9k"}, "radio ath9k"),
        ({"antennas": (0, 1)}, "antennas 0+1"),
        ({"streams": 1}, "streams 1"),
        ({"tones": 56}, "other tones"),
    ],
)
def test_a_link_that_no_longer_fits_the_site_gives_no_count(site, change, words):
    chunks = [steady(0, 10)], [steady(10, 10, level=5, **change)], [steady(20, 2)]
    reports = replay(*chunks, site=site)
    assert [report["count"] for report in reports] == [0] * 15 + [None] * 5 + [0] * 2
    assert states(reports[15:20]) == ["link_changed"] * 5
    assert words in reports[19]["reason"]


def test_without_a_site_a_new_channel_resets_the_window():
    reports = replay([steady(0, 10)], [steady(10, 10, level=5, channel=11)], method=(m := Levels()))
    assert {report["count"] for report in reports} == {0, 4}
    assert m.trackers[0].resumed == 1


def test_a_dead_receiver_is_named_while_the_rest_carry_on():
    live = Live()
    live.run(3, names=("a", "b"))
    reports = live.run(10, names=("a",))
    assert set(states(reports)) == {"ok"}
    assert [r["receivers"]["b"]["state"] for r in reports[:8]] == [
        "ok",
        *["late"] * 5,
        *["no_signal"] * 2,
    ]


def test_a_one_receiver_site_works_whatever_its_receiver_is_called(site):
    live = Live(site)
    live.run(3, names=("hall",))
    report = live.run(3, names=("hall", "garage"))[-1]
    assert report["count"] == 0
    assert report["receivers"]["garage"]["state"] == "not_taught"
    assert list(live.room.method.trackers[-1].latest) == ["1"]


def test_a_taught_receiver_that_never_appears_is_named(tmp_path):
    assert Live(tmp_path).teach(1, names=("a", "b"), count=0)["phase"] == "done"
    report = Live(tmp_path).run(3, names=("a",))[-1]
    assert (report["count"], report["receivers"]["b"]["state"]) == (0, "no_signal")
    report = Live(tmp_path).run(3, names=("c", "d"))[-1]
    assert (report["count"], report["state"]) == (None, "link_changed")
    assert Live(tmp_path).run(3, names=("1", "2"))[-1]["count"] == 0


def test_a_lone_board_at_a_new_address_is_taken_without_a_restart(site):
    live = Live(site)
    live.run(3, names=("10.0.0.1",))
    report = live.run(10, names=("10.0.0.2",))[-1]
    assert (report["count"], list(report["receivers"])) == (0, ["10.0.0.2"])


def test_members_come_and_go_and_the_others_keep_their_lessons(tmp_path):
    live = Live(tmp_path)
    assert live.teach(1, names=("a", "b", "gone"), count=0)["phase"] == "done"
    live.room.admit({"a": "a", "spare": "b", "new": "new", "dead": "dead"})
    names = ("a", "spare", "new", "stranger")
    receivers = live.run(3, names=names)[-1]["receivers"]
    assert {name: each["state"] for name, each in receivers.items()} == {
        **dict.fromkeys(names[:3], "ok"),
        "dead": "no_signal",
    }
    assert live.room.method.trackers[-1].latest.keys() == {"a", "b", "new"}
    progress = live.teach(2, names=names[:3], count=1)
    assert (progress["phase"], progress["warnings"]) == ("done", [])
    empty, walking = (lesson.seconds[-1].keys() for lesson in live.room.method.fits[-1])
    assert (empty, walking) == ({"a", "b", "gone"}, {"a", "b", "new"})


def settle(live, **options):
    live.run(2, **options)
    live.room.close()
    return live.run(2, **options)[-1]


def test_a_live_room_notices_what_another_process_does_to_its_site(site):
    live = Live(site)
    teach(site, Levels(), [gather(Label(count=7), 9)])
    assert settle(live, level=9)["count"] == 7
    (site / "site.json").write_text("{")
    report = settle(live, level=9)
    assert (report["count"], "damaged" in report["site_problem"]) == (7, True)
    shutil.rmtree(site)
    report = settle(live)
    assert (report["adapted"], "moved or deleted" in report["site_problem"]) == (True, True)
    assert not site.exists()


def test_a_receiver_that_no_longer_hears_its_room_is_marked_while_the_rest_answer():
    live = Live()
    live.room.method.trackers[0].step = lambda _: Answer(count=1, changed=("b",))
    report = live.run(3, names=("a", "b"))[-1]
    assert [report["receivers"][name]["state"] for name in "ab"] == ["ok", "room_changed"]
    assert report["count"] == 1


def test_a_stranger_that_falls_silent_is_forgotten(site):
    live = Live(site)
    live.run(3)
    live.run(3, names=("1", "garage"))
    assert list(live.run(8)[-1]["receivers"]) == ["1"]


def test_the_reason_says_why_most_packets_are_unusable():
    report = replay([steady(0, 2, valid=False)])[0]
    assert report["reason"].startswith("Most packets cannot be used. The packets were recorded")


def learned(live):
    return live.room.method.trackers[-1].resumed


def experienced(site):
    """Its tracker's state is the number of long gaps that it has seen."""
    live = Live(site)
    live.run(3)
    live.run(8, names=())
    live.run(3)
    assert learned(live) == 1
    return live


def test_what_a_tracker_learned_outlives_a_restart_and_a_lesson(site):
    experienced(site).room.close()
    live = Live(site)
    assert learned(live) == 1
    assert 0 <= live.room.method.trackers[-1].age_s < 600
    live.teach(3, count=2)
    assert learned(live) == 1
    live.teach(1, count=0, fresh=True)
    assert learned(live) == 0


def test_it_is_not_given_to_another_model_a_fresh_site_or_a_replay(site):
    experienced(site).room.close()
    before = {path: path.read_bytes() for path in site.iterdir()}
    replay([steady(0, SAVE_S + 1, rate_hz=3)], site=site, method=(method := Levels()))
    assert method.trackers[0].resumed == 0
    assert {path: path.read_bytes() for path in site.iterdir()} == before
    assert learned(Live(site, Levels("other"))) == 0
    teach(site, Levels(), [gather(EMPTY)], fresh=True)
    assert learned(Live(site)) == 0


def test_it_is_stored_now_and_then_so_a_kill_loses_little(site):
    live = experienced(site)
    assert not (site / "tracker.msgpack").exists()
    live.run(SAVE_S, rate_hz=3)
    until((site / "tracker.msgpack").exists)
    assert learned(Live(site)) == 1
