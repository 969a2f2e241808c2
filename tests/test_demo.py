import re
import runpy
from itertools import groupby

import numpy as np

from support import ROOT

ARRIVING_S, COUNTING_S, LEAVING_S = 4, 8, 12  # that an answer may take to follow


def test_the_demo_teaches_the_room_and_then_follows_the_truth(capfd):
    demo = runpy.run_path(ROOT / "demo/demo.py")
    demo["main"](speed=30)
    shown = capfd.readouterr().out
    assert shown.count("Taught ") == len(demo["TAUGHT"])
    rows = [tuple(map(int, row)) for row in re.findall(r" s  (\d+) [# ]+(\d+) ", shown)]
    assert len(rows) == len(demo["VISITS"]) * demo["VISIT_S"]
    visits = {}
    for truth, seconds in groupby(rows, lambda row: row[0]):
        visits.setdefault(truth, []).append(np.array([count for _, count in seconds]))
    before, after = visits.pop(0)
    assert not before.any() and not after[LEAVING_S:].any(), shown
    for truth, (counts,) in visits.items():
        assert counts[ARRIVING_S:].all(), shown
        assert (abs(counts[COUNTING_S:] - truth) <= 1).all(), shown
    one, three = (visits[truth][0][COUNTING_S:].mean() for truth in (1, 3))
    assert three - one >= 1, shown
