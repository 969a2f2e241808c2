import logging

from csi_agent.serving.daemon.logs import LINES_PER_HOUR, Changes, RateLimit


def test_a_repeated_line_is_cut_short_and_others_still_pass(monkeypatch):
    def passes(line):
        return sparse.filter(logging.makeLogRecord({"pathname": "a.py", "lineno": line}))

    sparse = RateLimit()
    for hour in range(2):
        monkeypatch.setattr("time.monotonic", lambda hour=hour: 3600 * hour)
        assert sum(passes(1) for _ in range(1000)) == LINES_PER_HOUR
        assert passes(2)


def test_only_changes_are_logged_and_never_a_count(caplog):
    caplog.set_level(logging.INFO)
    changes = Changes()
    done = {"id": 1, "phase": "done", "message": "Taught."}
    for report in [
        {"state": "no_signal", "reason": "Nothing yet."},
        {"state": "warming_up", "reason": "Wait."},
        *({"state": "ok", "reason": None, "count": n, "adaptation": done} for n in range(5)),
        *3 * [{"state": "no_signal", "reason": "Gone.", "site_problem": "Damaged."}],
    ]:
        changes.note(report)
    assert caplog.messages == [
        "ok: there are answers",
        "adaptation done: Taught.",
        "no_signal: Gone.",
        "Damaged.",
    ]
