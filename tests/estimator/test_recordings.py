"""Real rooms through the command line, taught on the first 50 s and judged after 70 s."""

import json

import numpy as np
import pytest

from csi_agent.model import SHIPPED, Model
from support import agent, data


def test_the_shipped_model_is_small_and_simulator_made():
    assert SHIPPED.stat().st_size < 300_000
    assert Model.load().metadata["training"]["data"] == "simulator"


@pytest.mark.parametrize(("room", "most"), [("a", 8), ("b", 7)])
def test_two_volunteers_teach_enough_to_count_a_crowd(room, most, tmp_path):
    def recording(people):
        return data(f"crowd-intel/room-{room}/{people}.dat")

    for people in range(3):
        agent("adapt", "--site", tmp_path, "--from", recording(people), "--count", people)
    errors = []
    for people in (0, 1, 2, 4, most):
        lines = agent("replay", recording(people), "--site", tmp_path, "--json").stdout.splitlines()
        reports = [r for r in map(json.loads, lines) if r["t"] > 70]
        assert {r["occupied"] for r in reports} == {people > 0}
        errors += [abs(r["count"] - people) for r in reports]
    assert np.mean(errors) < 0.8
