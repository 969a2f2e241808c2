import time

import numpy as np

import csi_agent
from standins.listener import listening
from support import agent, data


def test_a_capture_plays_once_in_order_and_no_sooner_than_recorded():
    path = data("captures/intel5300/rx_drops_from_3_to_2.dat")
    batches = list(csi_agent.read(path))
    seconds = max(batch.t[-1] for batch in batches)
    speed, began = min(int(seconds) + 1, 1000), time.monotonic()
    with listening(f"file:{path},speed={speed}") as listener:
        listener.until_problem("has ended")
        assert time.monotonic() - began > (seconds - 1) / speed
        listener.assert_heard(batches)
        assert max(np.ptp(batch.t) for batch in listener.batches) <= 1
        assert not listener.source.simulated


def test_a_capture_without_csi_says_why():
    with listening(f"file:{data('captures/atheros/only_empty_records.dat')}") as listener:
        listener.until_problem("without CSI")


def test_a_simulated_capture_stays_marked(tmp_path):
    agent("simulate", tmp_path / "room.dat", "--seconds", 1)
    with listening(f"file:{tmp_path}/room.dat") as listener:
        assert listener.source.simulated
