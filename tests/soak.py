"""A week in the daemon's life, as fast as it will go: `python tests/soak.py [HOURS]`.

The real daemon runs in a child process, on simulated Intel 5300 records whose clock wraps every
72 minutes. The signal stalls, the radio goes away, the wall clock jumps, and of 100 clients
who come and go, some never read. History is saved and pruned at the same pace.
"""

import asyncio
import multiprocessing
import operator
import random
import re
import sys
import tempfile
import time
from collections import Counter, deque
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path

from csi_agent import config
from csi_agent.client import Client, NoDaemon
from csi_agent.formats import encode, intel5300
from csi_agent.input.simulator import Simulation
from csi_agent.input.sources import Source, Spec
from csi_agent.serving.daemon import logs, service
from csi_agent.serving.history import live
from csi_agent.serving.history.live import SAVE_S
from csi_agent.serving.history.periods import DAY_S
from daemons import PATIENCE_S, memory_mb, until
from support import agent

SCENE_S = 60
CLIENTS, DEAF = 100, 10
CHECKS = 20


def scenes():
    """A minute each of 0, 1 and 3 people, at a sparse rate."""
    room, minutes = Simulation(rate_hz=10), {}
    for people in (0, 1, 3):
        room.walk(people)
        [batch] = room.advance(SCENE_S)
        minutes[people] = replace(batch, t=batch.t - batch.t[0])
    return minutes


class Clock:
    """The host's, which moves on a second with each report."""

    def __init__(self):
        self.boot_time, self.uptime_s, self.error_s = time.time(), 0, 0

    def install(self):
        add = live.History.add

        def tick(history, *answer):
            self.uptime_s += 1
            add(history, *answer)
            if self.uptime_s % SAVE_S == 0:
                self.saving = asyncio.create_task(history.save())

        live.History.add, live.uptime = tick, lambda: self.uptime_s
        time.time = lambda: self.boot_time + self.uptime_s + self.error_s


class Troubled(Source):
    """Plays one more minute each time that the test has caught up."""

    simulated = True

    def __init__(self, minutes, pace):
        super().__init__(Spec.parse("sim"))
        self._clock = Clock()
        self._clock.install()
        self._minutes, self._pace, self._rng = minutes, pace, random.Random(0)
        self._decoder, self._t, self._people = intel5300.Decoder(), 2**32 / 1e6 - 600, 0

    def receive(self):
        self.opened()
        rng = self._rng
        while True:
            while not self._pace.acquire(timeout=0.1):
                self.wait(seconds=0)
            if rng.random() < 0.1:
                self._people = rng.choice([0, 0, *self._minutes])
            if rng.random() < 0.05:
                # It is wrong for a minute at a time.
                self._clock.error_s = rng.choice([-1e9, -1e6, 1e6, 1e9])
            else:
                self._clock.error_s = 0
            batch = self._minutes[self._people]
            if rng.random() < 0.05:
                batch = batch[(batch.t < 10) | (batch.t > 35)]
            self.deliver(self._decoder.feed(encode.intel5300(replace(batch, t=batch.t + self._t))))
            self._t += SCENE_S
            if rng.random() < 0.01:
                raise OSError("the radio has gone")


def daemon(folder, minutes, pace):
    sys.stderr = (folder / "log").open("w")
    logs.set_up()
    settings = config.load(socket=str(folder / "socket"), site=str(folder / "site"))
    asyncio.run(service.serve(settings, [Troubled(minutes, pace)]))


@dataclass
class Findings:
    memory_mb: list = field(default_factory=list)
    descriptors: list = field(default_factory=list)
    written_bytes: list = field(default_factory=list)
    states: Counter = field(default_factory=Counter)
    clock_jumps: int = 0
    last: dict = field(default_factory=dict)
    storable_s: int = 0  # answered, but for those under a wrong clock after the first day
    missing_s: list = field(default_factory=list)  # of those, from the history, at each look

    def measure(self, pid):
        self.memory_mb.append(memory_mb(pid))
        self.descriptors.append(len(list(Path(f"/proc/{pid}/fd").iterdir())))
        io = Path(f"/proc/{pid}/io").read_text()
        self.written_bytes.append(int(re.search(r"wchar: (\d+)", io)[1]))
        print(
            f"{self.last['t'] / 3600:6.1f} h  {self.memory_mb[-1]:.1f} MB  "
            f"{self.descriptors[-1]} descriptors  {self.written_bytes[-1]:,} bytes written",
            flush=True,
        )

    def follow(self, report):
        if self.last:
            assert report["t"] == self.last["t"] + 1, "a report is missing or repeated"
            self.clock_jumps += abs(report["time"] - self.last["time"]) > 3600
        assert (report["count"] is None) == (report["state"] != "ok")
        self.states[report["state"]] += 1
        self.last = report
        self.storable_s += report["state"] == "ok" and (report["t"] < DAY_S or self.is_on_time())

    def is_on_time(self):
        return abs(self.last["time"] - self.last["t"] - time.time()) < DAY_S

    def compare(self, past):
        coverage = past["rooms"].get("room", {}).get("coverage", [])
        stored_s = sum(map(operator.mul, coverage, past["seconds"]))
        self.missing_s.append(round(self.storable_s - stored_s))

    def check(self, hours):
        # The backlogs of deaf clients come and go, so a leak shows in the floor. The allocator
        # may keep a few MB of them.
        memory, quarter = self.memory_mb, CHECKS // 4
        assert min(memory[-quarter:]) - min(memory[quarter : 2 * quarter]) < 6, memory
        assert max(memory) - min(memory) < 25, memory
        assert max(self.descriptors) < CLIENTS + 30, self.descriptors
        # Each time that the clock is set in the first day, that day's history is written anew.
        moved = min(hours, 24) * self.clock_jumps * min(24 / hours, 1)
        assert self.written_bytes[-1] - self.written_bytes[0] < 1e5 + 2e5 * hours + 6e3 * moved
        assert self.states["ok"] > 0.9 * self.states.total() and self.states["no_signal"]
        # The history may be ahead of the reports read here.
        assert max(self.missing_s) <= 2 and min(self.missing_s) > -2 * SCENE_S, self.missing_s
        assert self.clock_jumps and self.last["dropped"]["slow_clients"]
        assert self.last["adapted"] and not self.last["losses"]


def soak(folder, hours):
    minutes, context = scenes(), multiprocessing.get_context("spawn")
    for people, batch in minutes.items():
        (capture := folder / f"{people}.dat").write_bytes(encode.intel5300(batch))
        agent("adapt", "--site", folder / "site", "--from", capture, "--count", people)
    pace = context.Semaphore(0)
    child = context.Process(target=daemon, args=(folder, minutes, pace), daemon=True)
    child.start()
    try:
        findings = visit(folder / "socket", child.pid, pace, round(hours * 3600 / SCENE_S))
    finally:
        child.terminate()
        child.join(PATIENCE_S)
    assert child.exitcode == 0, (folder / "log").read_text()
    return findings


def visit(socket, pid, pace, minutes):
    def connect():
        with suppress(NoDaemon):
            return Client(socket, PATIENCE_S)

    findings, since = Findings(), {"from": f"{date.today() - timedelta(1)}"}
    with until(connect) as witness, ExitStack() as leaving:
        polite = deque(connect() for _ in range(CLIENTS - DEAF - 1))
        deaf = deque(connect() for _ in range(DEAF))
        leaving.callback(lambda: [client.close() for client in polite + deaf])
        reports = (report for report in witness.reports() if report["t"])
        for minute in range(minutes):
            pace.release()
            if minute % 2:  # Each stays long enough to be cut off.
                deaf.popleft().close()
                deaf.append(connect())
                deaf[-1].request("tap" if minute % 60 == 1 else "subscribe")
            polite.popleft().close()
            polite.append(connect())
            polite[-1].status()
            while findings.last.get("t", 0) < (minute + 1) * SCENE_S - 2:
                findings.follow(next(reports))
            if (minute + 1) % (minutes // CHECKS) == 0:
                findings.measure(pid)
            if minute % 10 == 9 and findings.is_on_time():
                findings.compare(polite[-1].request("history", by="hour", **since))
    return findings


if __name__ == "__main__":
    hours = float(sys.argv[1]) if sys.argv[1:] else 7 * 24
    print(f"Soaking for {hours:g} simulated hours.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        found = soak(Path(folder), hours)
    print("reports:", dict(found.states), "clock jumps:", found.clock_jumps, found.last["dropped"])
    print("seconds missing from the history, at most:", max(found.missing_s))
    found.check(hours)
