import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import csi_agent
from csi_agent.sensing.senders import Senders
from formats import wire
from support import data

TONES = 50


def packets(name):
    """A real recording of one sender, at the 25 packets a second that RuView gives."""
    batches = csi_agent.read(data(f"rooms/{name}.csi"))
    return np.concatenate([batch.csi[:, :TONES] for batch in batches])[::4]


def mixed(*senders):
    who = np.random.default_rng(0).choice(3, 900, p=[0.6, 0.25, 0.15])
    csi = np.empty((len(who), TONES, 1, 1), np.complex64)
    for number, sender in enumerate(senders):
        csi[who == number] = np.resize(sender, csi[who == number].shape)
    return csi, who


@pytest.mark.parametrize("node", [1, 2])
def test_what_is_kept_of_a_real_ruview_board_has_one_shape(node):
    rows = map(json.loads, data("reported/ruview_hex.csi.jsonl").read_text().splitlines())
    payloads = [row["iq_hex"] for row in rows if row["node_id"] == node and "iq_hex" in row]
    pairs = np.array([np.frombuffer(bytes.fromhex(each)[:128], np.int8) for each in payloads])
    csi = pairs.astype(np.float32).view(np.complex64)[:, [*range(2, 27), *range(38, 64)]]
    keep = Senders().busiest(csi[:, :, None, None])[15:]
    shapes = np.abs(csi[15:]) / np.linalg.norm(csi[15:], axis=1, keepdims=True)
    away = np.linalg.norm(shapes - np.median(shapes, axis=0), axis=1)
    assert away.max() > 0.3 and away[keep].max() < 0.2 and keep[away < 0.1].all()


@pytest.mark.parametrize("room", ["pulse-bed/1-still-1", "chips-c6/0-empty-1"])
def test_other_senders_are_taken_out_of_a_quiet_room(room):
    others = packets("chips-c3/0-empty-1"), packets("places-basement-p1-vert/0-empty-1")
    csi, who = mixed(packets(room), *others)
    keep, who = Senders().busiest(csi)[150:], who[150:]
    assert keep[who == 0].mean() > 0.93 and keep[who > 0].mean() < 0.05


def test_on_a_clean_link_a_sender_of_nearly_the_same_shape_is_taken_out():
    own = packets("chips-c3/0-empty-3")
    csi, who = mixed(own, *2 * [packets("places-basement-p1-vert/0-empty-1")])
    assert Senders().busiest(csi)[who > 0].mean() < 0.1


@pytest.mark.parametrize("room", ["pulse-bedroom", "chips-c3", "chips-c6"])
def test_a_walker_is_not_taken_for_other_senders(room):
    assert Senders().busiest(packets(f"{room}/1-walking-1")).mean() > 0.9


def test_the_next_sender_is_followed_once_the_busiest_has_gone():
    first, second = packets("pulse-bed/0-empty-1"), packets("chips-c3/0-empty-1")
    senders = Senders()
    senders.busiest(mixed(first, second, first)[0])
    assert senders.busiest(second[:100])[30:].all()


@given(st.integers(0, 99), st.integers(1, 100), st.sampled_from([0, 1, 1e30, np.nan]))
def test_most_of_any_noise_is_kept(seed, tones, scale):
    csi = (wire.noise(60, tones, 1, 1, seed=seed) * scale).astype(np.complex64)
    assert Senders().busiest(csi).mean() > 0.5
