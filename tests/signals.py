"""Plain signals and a plain method, so that tests of sensing and sites know each right answer."""

import time
from functools import cache
from types import SimpleNamespace

import numpy as np

from csi_agent.common.batch import Batch, Layout
from csi_agent.estimating.contract import Answer
from csi_agent.sensing.pipeline import Pipeline
from csi_agent.sensing.receiver import Receivers
from csi_agent.sensing.timeline import Timeline
from csi_agent.serving.room import Room
from csi_agent.teaching.gathering import Gathering

AP, STRAY = 0xA4CF1233A5DD, 0x00DF1DD490E2


@cache
def layout(tones=30, antennas=(0, 1, 2), channel=6, width_mhz=20, radio="intel5300", valid=True):
    index = np.arange(tones, dtype=np.int16) - tones // 2
    return Layout(radio, index, np.full(tones, valid), antennas, width_mhz, channel)


def batch(t, level=1, sender=AP, streams=2, **kind):
    """Packets at times `t`, every value of which is `level`."""
    t, shape = np.asarray(t, np.float64), layout(**kind)
    csi = np.full((len(t), len(shape.tones), len(shape.antennas), streams), level, np.complex64)
    csi.imag = t[:, None, None, None] % 7 / 64  # A live radio never repeats itself.
    return Batch(
        shape, csi, t, np.full(len(t), -50, np.float32), np.full(len(t), sender, np.uint64)
    )


def steady(start, seconds=1, rate_hz=20, **options):
    return batch(start + np.arange(round(seconds * rate_hz)) / rate_hz, **options)


def cuts(*chunks):
    return Timeline().merge({"1": iter(chunks)})


def gather(label, level=1, seconds=10, links=None, **options):
    gathering, receivers = Gathering(label, seconds, links or {}), Receivers(None)
    for _, heard in cuts([steady(0, seconds, level=level, **options)]):
        gathering.add(receivers.observe(heard, gathering.wanted))
    return gathering.finish()


class Levels:
    """A method that answers with the label whose level is nearest; untaught, level - 1."""

    def __init__(self, digest="levels"):
        self.model = SimpleNamespace(digest=digest)
        self.fits = []
        self.trackers = []

    def front_end(self):
        return LevelFrontEnd()

    def fit(self, lessons):
        self.fits.append(lessons)
        return {
            "levels": np.array([np.mean([_level(s) for s in x.seconds]) for x in lessons]),
            "counts": np.array([1 if x.label.count is None else x.label.count for x in lessons]),
            "zones": np.array([x.label.zone or "" for x in lessons]),
        }

    def tracker(self, head):
        self.trackers.append(LevelTracker(head))
        return self.trackers[-1]


class LevelFrontEnd:
    """Averages this second and the one before, as a window would. Needs two packets."""

    before = None

    def push(self, sample):
        if sample is None or len(sample.t) < 2:
            return None
        now = sample.csi.real.mean()
        before, self.before = now if self.before is None else self.before, now
        return {"level": np.array((now + before) / 2)}


class LevelTracker:
    def __init__(self, head):
        self.head, self.resumed, self.latest = head, 0, None
        self.controls = self.told = None

    def step(self, second):
        self.latest = second
        if self.told is not None:
            return Answer(count=self.told)
        if self.head is None:
            return Answer(count=round(_level(second)) - 1, confidence=0.5)
        best = np.abs(self.head["levels"] - _level(second)).argmin()
        return Answer("ok", self.head["counts"][best], 0.9, self.head["zones"][best] or None)

    def resume(self, gap_s):
        self.resumed += 1

    def adjust(self, controls):
        self.controls = controls

    def correct(self, count):
        self.told = count

    def save(self):
        return {"resumed": np.array(self.resumed)}

    def restore(self, state, age_s):
        self.resumed, self.age_s = int(state["resumed"]), age_s


def _level(second):
    return float(np.mean([features["level"] for features in second.values()]))


class Live:
    """A live pipeline on a made-up host clock."""

    def __init__(self, site=None, method=None, senders=()):
        self.room = Room(method or Levels(), site, live=True)
        self.pipeline = Pipeline(self.room, senders)
        self.now = 0

    def run(self, seconds, names=("1",), **options):
        """The reports of so many seconds in which the named receivers hear a steady signal."""
        reports = []
        for _ in range(seconds):
            for name in names:
                self.pipeline.add(name, [steady(self.now, **options)], self.now + 1)
            self.now += 1
            reports += self.pipeline.reports(self.now)
        return reports

    def ask(self, op, **fields):
        return self.room.handle({"op": op, **fields})

    def finish(self, **options):
        """Go on until the adaptation has an outcome."""
        deadline = time.monotonic() + 60
        while self.ask("progress")["phase"] in ("countdown", "gathering", "fitting"):
            assert time.monotonic() < deadline
            self.room.close()
            self.run(1, **options)
        return self.ask("progress")

    def teach(self, level, names=("1",), **fields):
        self.run(2, names, level=level)
        self.ask("adapt", samples=10, **fields)
        return self.finish(names=names, level=level)
