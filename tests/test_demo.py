import re
import runpy

from support import ROOT


def test_the_demo_teaches_the_room_and_then_follows_the_truth(capfd):
    demo = runpy.run_path(ROOT / "demo/demo.py")
    demo["main"](speed=30)
    shown = capfd.readouterr().out
    assert shown.count("Taught ") == len(demo["TAUGHT"])
    rows = [tuple(map(int, row)) for row in re.findall(r" s  (\d+) [# ]+(\d+) ", shown)]
    assert len(rows) == len(demo["VISITS"]) * demo["VISIT_S"]
    assert sum(bool(truth) == bool(count) for truth, count in rows) >= 0.7 * len(rows)
    assert len({count for _, count in rows}) >= 3
