"""Sensitivity, hold and corrections, from a request to the tracker and back into reports."""

import pytest

from csi_agent.common.controls import Controls
from csi_agent.errors import UserError
from csi_agent.estimating.contract import Answer
from daemons import running, until
from signals import Live
from support import agent


def started(site, **configured):
    live = Live(site)
    live.room.configure(configured)
    return live


def in_force(live):
    live.room.close()
    controls = live.room.method.trackers[-1].controls
    assert live.run(2)[-1]["settings"] == vars(controls)
    return controls


def test_settings_outlive_a_restart_a_lesson_and_a_fresh_start(tmp_path):
    live = started(tmp_path / "site")
    assert in_force(live) == Controls()
    assert live.ask("settings", hold_s=0) == {"sensitivity": "normal", "hold_s": 0}
    live.ask("settings", sensitivity="low")
    assert in_force(live) == Controls("low", 0)
    live = started(tmp_path / "site")
    assert in_force(live) == Controls("low", 0)
    for fresh in (False, True):
        assert live.teach(1, count=0, fresh=fresh)["phase"] == "done"
        assert in_force(live) == in_force(started(tmp_path / "site")) == Controls("low", 0)


def test_the_later_of_a_choice_and_a_change_of_the_config_wins(tmp_path):
    live = started(tmp_path, sensitivity="low", hold_s=10)
    live.ask("settings", sensitivity="high", hold_s=20)
    assert in_force(live) == Controls("high", 20)
    assert in_force(started(tmp_path, sensitivity="low", hold_s=10)) == Controls("high", 20)
    assert in_force(started(tmp_path, sensitivity="low", hold_s=30)) == Controls("high", 30)
    assert in_force(started(tmp_path)) == Controls("high")
    assert in_force(started(tmp_path, sensitivity="normal")) == Controls("normal")


@pytest.mark.parametrize(
    ("op", "fields", "words"),
    [
        ("settings", {"sensitivity": "max"}, "expected one of 'low'"),
        ("settings", {"hold_s": -1}, "expected 0 to 86400"),
        ("settings", {"hold": 1}, "expected sensitivity, hold_s"),
        ("correct", {}, "`count` is missing"),
        ("correct", {"count": 101}, "expected 0 to 100"),
        ("correct", {"count": 0}, "no answer to correct. No CSI has arrived"),
    ],
)
def test_a_refusal_says_why(op, fields, words):
    with pytest.raises(UserError, match=words):
        Live().ask(op, **fields)


def test_a_correction_shows_at_once_holds_through_a_gap_and_is_saved(tmp_path):
    live = Live(tmp_path)
    assert live.run(3, level=3)[-1]["count"] == 2
    live.run(2, names=())
    live.ask("correct", count=0)
    for report in [live.room.report, *live.run(1, names=()), *live.run(2, level=3)]:
        assert (report["count"], report["basis"], report["corrections"]) == (0, None, 1)
    until((tmp_path / "tracker.msgpack").exists)


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        (Answer(count=1, at_least=True, basis="held"), ("1 or more", True, "held", None)),
        (Answer(count=1, count_range=(1, 5)), ("about 1", False, None, None)),
        (Answer(count=0, at_least=True, basis="held"), ("0", False, None, None)),
        (Answer("weak_signal", reason="It is noisy."), (None, None, None, "It is noisy.")),
    ],
)
def test_a_tracker_s_floor_basis_and_reason_reach_the_report(answer, shown):
    live = Live()
    live.room.method.trackers[0].step = lambda _: answer
    report = live.run(3)[-1]
    assert tuple(report[key] for key in ("count_text", "at_least", "basis", "reason")) == shown


def test_the_terminal_sets_and_corrects_a_running_daemon(tmp_path):
    words = "--source", "sim:speed=10,people=1", "--sensitivity", "low"
    with running(tmp_path, *words) as daemon:
        socket = "--socket", daemon.socket
        assert agent("settings", "--hold", 5, *socket).stdout == "sensitivity low, hold 5 s\n"
        daemon.report(lambda report: report["basis"] == "moving")
        assert "[moving]" in agent("status", *socket).stdout
        assert agent("correct", "--count", 2, *socket).stdout == "Corrected: 2 people.\n"
        assert daemon.status()["corrections"] == 1
        assert "whole seconds" in agent("settings", "--hold", "5m", check=False).stderr
    with running(tmp_path, *words):
        assert "settings: sensitivity low, hold 5 s" in agent("status", *socket).stdout
