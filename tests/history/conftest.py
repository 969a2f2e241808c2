import time
from collections import Counter
from datetime import datetime

import pytest

from csi_agent import config
from csi_agent.estimating.contract import Answer
from csi_agent.report import answered
from csi_agent.serving.history import live


class Machine:
    """A host whose clocks move only when the test says so."""

    def __init__(self, file):
        self.file = file
        self.now, self.uptime = datetime.fromisoformat("2026-06-10T12:00+00:00").timestamp(), 100.0
        self.dropped = Counter()

    def history(self, **settings):
        settings = config.History(**{"timezone": "UTC"} | settings)
        return live.History(settings, self.file, self.dropped).running()

    def wait(self, seconds):
        self.now += seconds
        self.uptime += seconds

    def count(self, history, people, seconds, room="Lab", at_least=False):
        for _ in range(seconds):
            history.add(room, answered(Answer(count=people, at_least=at_least)))
            self.wait(1)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path / "site-history.sqlite")
    clocks = type("Clocks", (), {"time": lambda: machine.now, "time_ns": time.time_ns})
    monkeypatch.setattr(live, "time", clocks)
    monkeypatch.setattr(live, "uptime", lambda: machine.uptime)
    return machine
