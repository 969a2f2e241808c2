"""The agent's side, against boards that are written from the manual, on a clock of the test's."""

import random
from types import SimpleNamespace

import numpy as np
import pytest

from csi_agent.errors import UserError
from csi_agent.input.fleet import fleet as fleet_module
from csi_agent.input.fleet.fleet import MAX_BOARDS, Fleet
from csi_agent.input.fleet.keys import Keys
from csi_agent.sensing.senders import is_mixed
from standins.own_board import PAIR, OwnBoard

A, B, C = (bytes([2, 0, 0, byte, byte, byte]) for byte in (0xAA, 0xBB, 0xCC))
NAMES = ["aaaaaa", "bbbbbb", "cccccc"]
BUFFER = bytes(0 if 54 <= n < 76 or n < 2 else 10 + n % 2 for n in range(128))


class Network:
    """Carries datagrams between a fleet and the boards at its addresses."""

    def __init__(self, folder):
        self.now, self.folder, self.sent, self._replies = 100.0, folder, [], []
        self.boards = {name: OwnBoard(mac) for name, mac in zip("abc", (A, B, C), strict=True)}
        self.restart_agent()

    def restart_agent(self):
        self.fleet = Fleet(Keys(self.folder), self._send, rate_hz=40)

    def _send(self, datagram, address):
        self.sent.append((datagram, address))
        if address in self.boards and (reply := self.boards[address].answer(datagram)):
            self._replies.append((reply, address))

    def receive(self, datagram, address="a"):
        return dict(self.fleet.take([(datagram, self.now, address, [])]))

    def run(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.fleet.tend(self.boards)
            while self._replies:
                self.receive(*self._replies.pop(0))

    def status(self, name="aaaaaa"):
        return next(board for board in self.fleet.boards() if board["name"] == name)


@pytest.fixture
def found(tmp_path, monkeypatch):
    network = Network(tmp_path / "keys")
    monkeypatch.setattr(fleet_module, "time", SimpleNamespace(monotonic=lambda: network.now))
    network.run(1)
    return network


@pytest.fixture
def room(found):
    found.fleet.arrange({"hall": NAMES})
    found.run(2)
    return found


def heard(board, *senders):
    return board.report(
        [board.measurement(mac, 20_000 * n, BUFFER) for n, mac in enumerate(senders)]
    )


def test_a_board_is_paired_only_once_it_is_wanted_and_each_gets_its_own_key(found):
    found.run(3)
    assert [board["state"] for board in found.fleet.boards()] == ["unpaired"] * 3
    assert not any(board.key for board in found.boards.values())
    found.fleet.arrange({"hall": NAMES[:2]})
    found.run(1)
    a, b, c = found.boards.values()
    assert (a.peers, b.peers, a.rate_hz, c.key) == ([B], [A], 40, None)
    assert Keys(found.folder).load() == {A: a.key, B: b.key} and a.key != b.key
    assert {file.stat().st_mode & 0o777 for file in found.folder.iterdir()} == {0o600}


def test_each_sender_that_a_board_hears_is_a_link(room):
    links = room.receive(heard(room.boards["a"], B, C, B, bytes(6)))
    assert links.keys() == {"aaaaaa-from-bbbbbb", "aaaaaa-from-cccccc"}
    [batch] = links["aaaaaa-from-bbbbbb"]
    assert batch.t.tolist() == [0, 0.04] and batch.rssi.tolist() == [-50, -50]
    assert (
        batch.layout.channel == 6 and not batch.sender.any() and not is_mixed(batch.layout.radio, 0)
    )
    assert (batch.csi[:, batch.layout.valid] == 11 + 10j).all()
    assert room.fleet.skipped == {"not from a peer": 1}
    assert room.status()["state"] == "measuring"


def test_the_stated_order_of_tones_counts_where_no_null_tones_show(room):
    a, flat = room.boards["a"], bytes([10] * 128)
    for order, first_tone in [(0, 0), (3, -32)]:
        [[batch]] = room.receive(a.report([a.measurement(B, 0, flat, order)])).values()
        assert batch.layout.tones[0] == first_tone


def test_groups_are_kept_apart_and_a_lone_board_measures_its_router(room):
    room.fleet.arrange({"hall": NAMES[1:], "den": NAMES[:1]})
    room.run(1)
    assert [board.peers for board in room.boards.values()] == [[], [C], [B]]
    assert room.receive(heard(room.boards["a"], b"router")).keys() == {"aaaaaa-from-router"}
    room.fleet.arrange({"hall": NAMES[1:], "den": []})
    room.run(1)
    assert (room.boards["a"].rate_hz, room.status()["state"]) == (0, "idle")


def test_a_board_that_is_away_stays_a_peer_across_a_restart_of_the_agent(room):
    del room.boards["b"], room.boards["c"]
    room.restart_agent()
    room.fleet.arrange({"hall": NAMES})
    room.run(2)
    assert room.boards["a"].peers == [B, C]
    assert [board["state"] for board in room.fleet.boards()] == ["silent", "away", "away"]
    assert room.status()["why"] == "none of its peers is running"


def test_any_changed_byte_is_refused(room):
    report = heard(room.boards["a"], B)
    for at in range(len(report)):
        assert not room.receive(report[:at] + bytes([report[at] ^ 1]) + report[at + 1 :])
        assert not room.receive(report[:at])
    assert room.fleet.skipped.total() == 2 * len(report)
    assert room.receive(report)


def test_a_report_counts_once_and_only_in_its_own_session(room):
    a = room.boards["a"]
    first, late = heard(a, B), heard(a, B)
    assert room.receive(first) and not room.receive(first, "elsewhere")
    assert room.fleet.skipped == {"replayed or late": 1} and room.status()["address"] == "a"
    old_hello = b"CSIB\1\2" + A + bytes(4) + a.challenge + b"\1"
    room.restart_agent()
    room.run(1)
    recorded = heard(a, B)
    del room.boards["a"]
    room.restart_agent()
    room.fleet.arrange({"hall": NAMES})
    room.fleet.tend(["a"])
    room.receive(old_hello)
    assert not room.receive(recorded) and not room.receive(late)
    assert room.fleet.skipped == {"wrong tag": 2}


def test_gaps_are_counted_and_a_new_address_is_followed(room):
    a = room.boards["a"]
    room.receive(heard(a, B))
    heard(a, B, C, B)
    room.receive(heard(a, C), "moved")
    assert room.fleet.losses == {"measurements lost": 3} and room.status()["address"] == "moved"


def test_a_hello_neither_ends_a_session_nor_wins_a_key_or_a_place(room):
    room.boards["twin"] = OwnBoard(A)
    room.boards["namesake"] = OwnBoard(b"\6" + A[1:])
    room.sent.clear()
    room.run(2)
    assert room.receive(heard(room.boards["a"], B)) and room.status()["address"] == "a"
    del room.boards["a"]
    room.run(5)
    assert not any(datagram[5] == PAIR for datagram, _ in room.sent)
    assert room.status()["state"] == "refused"
    assert f"delete {room.folder}/020000aaaaaa.key" in room.status()["why"]


def test_a_hello_that_comes_twice_begins_one_session(room):
    room.restart_agent()
    room.fleet.tend(["a"])
    room.fleet.tend(["a"])
    room.run(1)
    assert room.status()["state"] == "idle" and not room.fleet.skipped


def test_a_key_that_was_lost_on_its_way_is_sent_again(found, monkeypatch):
    a = found.boards["a"]
    found.fleet.arrange({"hall": NAMES})
    with monkeypatch.context() as patch:
        patch.setattr(a, "answer", lambda d: None if d[5] == PAIR else OwnBoard.answer(a, d))
        found.run(2)
    assert not a.key
    found.run(1)
    assert a.peers == [B, C]


@pytest.mark.parametrize(
    ("change", "state", "why"),
    [
        ({}, "silent", "hears none of its peers"),
        ({"channel": 11}, "silent", "on channel 11, its peers on 6"),
        ({"radio_error": 0x3002}, "silent", "error 0x3002"),
        ({"key": bytes(32), "session_key": None}, "refused", "does not take our key"),
        ({"version": 2, "session_key": None}, "refused", "speaks format 2"),
    ],
)
def test_it_says_why_a_board_measures_nothing(room, change, state, why):
    vars(room.boards["a"]).update(change)
    room.run(7)
    assert room.status()["state"] == state and why in room.status()["why"]


def test_a_board_that_was_reset_is_paired_anew_only_once_it_is_assigned_again(room):
    a = room.boards["a"] = OwnBoard(A)
    for groups in {"hall": NAMES}, {"hall": NAMES[1:]}:
        room.fleet.arrange(groups)
        room.run(5)
        assert not a.key and "assign it again" in room.status()["why"]
    room.fleet.arrange({"hall": NAMES})
    room.run(2)
    assert a.peers == [B, C] and Keys(room.folder).load()[A] == a.key


def test_another_agents_board_is_left_alone(found):
    found.boards["a"].key = bytes(32)
    found.fleet.arrange({"hall": NAMES})
    found.run(2)
    assert "another csi-agent" in found.status()["why"] and A not in Keys(found.folder).load()


def test_even_a_new_board_blinks_for_a_while(found):
    found.fleet.identify("bbbbbb")
    found.run(2)
    assert [board.identify for board in found.boards.values()] == [False, True, False]
    found.run(10)
    assert not found.boards["b"].identify


def test_strangers_are_bounded_and_forgotten(room):
    room.receive(OwnBoard(bytes(6)).answer(bytes(33)), "never asked")
    assert room.fleet.skipped == {"unasked": 1}
    room.fleet.tend(["x"])
    for n in range(MAX_BOARDS):
        room.receive(OwnBoard(n.to_bytes(6, "big")).answer(bytes(33)), "x")
    assert len(room.fleet.boards()) == MAX_BOARDS
    assert room.fleet.skipped["from too many boards"] == 3
    room.run(61)
    assert [board["name"] for board in room.fleet.boards()] == NAMES


def test_nonsense_under_a_right_tag_is_counted(room):
    a, chance = room.boards["a"], random.Random(0)
    for _ in range(2000):
        record = a.measurement(B, 0, chance.randbytes(chance.randrange(1200)), chance.randrange(5))
        for chunk in room.receive(a.report([record[: chance.randrange(1, 2000)]])).values():
            assert np.isfinite(chunk[0].csi).all()
    assert room.fleet.skipped.keys() >= {"cut short", "shape does not fit"}


@pytest.mark.parametrize("content", [b"", b"abc", b"\xff" * 64])
def test_a_damaged_key_is_named(room, content):
    (room.folder / "020000aaaaaa.key").write_bytes(content)
    with pytest.raises(UserError, match=r"020000aaaaaa.key is not a board's key; expected 64"):
        room.restart_agent()
