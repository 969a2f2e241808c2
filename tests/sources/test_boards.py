"""The source for one room, over loopback. tests/fleet has the protocol."""

import sys
from contextlib import contextmanager

import pytest

from csi_agent.errors import UserError
from csi_agent.input.sources import boards, open_source
from daemons import until
from standins.own_board import OwnBoard, Powered
from support import agent

AT = "boards:127.0.0.1,at=127.0.0.2+127.0.0.3"


@pytest.fixture
def two(network, monkeypatch):
    monkeypatch.setattr(boards, "TEND_S", 0.1)
    a, b = (OwnBoard(bytes.fromhex(mac)) for mac in ("020000aaaaaa", "020000bbbbbb"))
    with Powered({"127.0.0.2": a, "127.0.0.3": b}):
        yield a, b


@contextmanager
def started(spec, folder):
    source = open_source(spec, keys=folder)
    source.start(lambda name, chunk: None)
    try:
        yield source
    finally:
        source.stop()


def test_only_the_named_boards_are_paired_and_they_get_the_rate(two, tmp_path):
    a, b = two
    with started(f"{AT},only=CSI-AAAAAA,rate=25", tmp_path) as source:
        until(lambda: "board aaaaaa: its router's replies give no CSI" in str(source.problem))
        assert (a.rate_hz, a.peers, b.key) == (25, [], None)
        assert [board["name"] for board in source.health()["fleet"]] == ["aaaaaa"]


def test_new_boards_are_paired_only_soon_after_the_start(two, tmp_path, monkeypatch):
    a, b = two
    with started(f"{AT},only=aaaaaa", tmp_path):
        until(lambda: a.rate_hz)
    a.rate_hz = 0
    monkeypatch.setattr(boards, "PAIRING_S", 0)
    with started(AT, tmp_path) as source:
        until(lambda: a.rate_hz and "board bbbbbb: it is new, and a room" in str(source.problem))
    assert not b.key


def test_the_doctor_lists_new_boards_and_pairs_none(two, tmp_path):
    (tmp_path / "config.toml").write_text(f'site = "site"\nsocket = "none"\nsources = ["{AT}"]')
    words = ["--config", tmp_path / "config.toml", "--seconds", 9]  # The daemon pairs within 7.
    said = agent("doctor", *words, check=False).stdout
    assert "board aaaaaa: it is new" in " ".join(said.split())
    assert not any(board.key for board in two)


def test_without_the_mdns_library_given_addresses_still_work(two, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "zeroconf", None)
    monkeypatch.delitem(sys.modules, "csi_agent.input.fleet.discovery", raising=False)
    with started("boards:127.0.0.1", tmp_path) as source:
        assert "pip install '.[network]'" in until(lambda: source.problem)
    with started(AT, tmp_path):
        until(lambda: all(board.peers for board in two))


def test_it_says_when_no_board_answers(network, tmp_path):
    with started("boards", tmp_path) as source:
        assert "Where multicast does not pass" in until(lambda: source.problem)


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ("boards:5560", "not an IPv4 address"),
        ("boards,at=csi.local", "not an IPv4 address"),
        ("boards,at=224.0.0.251", "each board's own address"),
        ("boards,only=kitchen", "expected up to 8 boards' names"),
        ("boards,rate=500", "from 10 to 100"),
        ("boards,key=secret", "takes at=, only=, rate="),
    ],
)
def test_a_wrong_spec_is_explained(tmp_path, spec, complaint):
    with pytest.raises(UserError, match=complaint):
        open_source(spec, keys=tmp_path)
