"""Presence in each source's rooms, with its thresholds chosen on the other sources alone.

The weights have seen no real room. The thresholds have, so each is tried at other values here.
With arguments, this is the command line under one such change: left_out.py NAME=VALUE ARGUMENTS.
"""

import sys
from statistics import mean

from recordings import score_rooms

ROWS = ("untaught", "empty-only", "walked", "stay", "restart")
CHANGES = {"found_logit": (-0.5, 0.5), "arrival_logit": (-0.7, 0.7), "same_ratio": (-2.5, 5)}


def source(room):
    return "amplitude-room1" if "room1" in room else room if "house" in room else room.split("-")[0]


def right(rows, row, wanted):
    rooms = list(rows[row].items())[:-1]
    return [figures["right"] for room, figures in rooms if wanted(source(room))]


def main():
    from csi_agent.estimator.tuning import Tuning

    settings = [f"walk_s={Tuning.walk_s}"]  # as shipped
    for name, steps in CHANGES.items():
        settings += [f"{name}={getattr(Tuning, name) + step:g}" for step in steps]
    scored = {x: score_rooms(*ROWS, agent=[sys.executable, __file__, x]) for x in settings}
    held_out = {row: [] for row in ROWS}
    for left in sorted(
        {source(room) for row in ROWS for room in list(scored[settings[0]][row])[:-1]}
    ):
        best = max(
            settings, key=lambda x: mean(mean(right(scored[x], row, left.__ne__)) for row in ROWS)
        )
        found = {row: right(scored[best], row, left.__eq__) for row in ROWS}
        print(f"{left:16}{best:20}", *(f"{row} {mean(x):.3f}" for row, x in found.items() if x))
        for row in ROWS:
            held_out[row] += found[row]
    print(f"{'all rooms':36}", *(f"{row} {mean(x):.3f}" for row, x in held_out.items()))


def agent(setting, *words):
    from csi_agent import cli
    from csi_agent.estimator.tuning import Tuning

    name, value = setting.split("=")
    Tuning.from_table = lambda _: Tuning(**{name: float(value)})
    sys.exit(cli.main(list(words)))


if __name__ == "__main__":
    agent(*sys.argv[1:]) if sys.argv[1:] else main()
