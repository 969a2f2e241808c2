from itertools import islice

import pytest

from csi_agent.common.label import Label
from csi_agent.input.simulator import Simulation
from csi_agent.sensing import recorded
from csi_agent.sensing.receiver import Receivers
from csi_agent.teaching import labels_table
from csi_agent.teaching.placement import Placement, readings
from signals import Live
from support import data


def measured(room, people):
    found = labels_table.of_room(data("rooms/labels.csv"), room)
    paths = next(each.paths for each in found if each.label == Label(people))
    placement, receivers = Placement(), Receivers(None)
    seconds = islice(recorded.seconds(recorded.captures(paths)), 30)
    return [placement.add(receivers.observe(heard, {})) for _, heard in seconds]


@pytest.mark.parametrize(
    ("room", "people", "verdict"),
    [
        ("places-basement-p3rerun-vert", 1, "poor"),
        ("pi-a", 1, "poor"),
        ("amplitude-room1-0726-s2", 1, "fair"),
        ("places-basement-p1-vert", 1, "good"),
        ("pairs-room2", 1, "good"),
        ("places-basement-p1-vert", 0, "poor"),
    ],
)
def test_real_placements(room, people, verdict):
    first, *_, last = measured(room, people)
    assert (first["verdict"], last["verdict"]) == ("measuring", verdict)
    assert ("Move the radios" in last["advice"]) == (verdict != "good")


def test_a_tap_gives_a_reading_each_second(monkeypatch):
    room = Simulation(seed=2)
    room.walk(1)
    monkeypatch.setattr("csi_agent.teaching.placement.time.monotonic", lambda: room.now)
    meters = list(readings(("door", room.advance(1)) for _ in range(15)))
    assert len(meters) >= 13
    assert meters[-1]["receivers"]["door"]["verdict"] == "good"


def test_in_the_flow_it_ends_early_with_its_reading_and_fails_in_silence():
    live = Live()
    live.ask("placement")
    assert live.run(15)[-1]["adaptation"]["meter"]["verdict"] == "poor"
    assert "hardly stands out" in live.ask("cancel")["message"]
    live.ask("placement", samples=5)  # too short for a reading, so it is made longer
    assert "If nobody walked" in live.finish()["message"]
    live.ask("placement", samples=10)
    assert live.finish(names=())["cause"] == "no_signal"
