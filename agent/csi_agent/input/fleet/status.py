"""How a board is doing, and what the user can do about it."""

from collections.abc import Sequence
from typing import TypedDict

from csi_agent.input.fleet import wire
from csi_agent.input.fleet.board import QUIET_S, Board
from csi_agent.input.fleet.keys import RESET, Keys

PATIENCE = 3  # hellos without a report, after which the board must be refusing its orders


class BoardStatus(TypedDict):
    name: str
    mac: str
    address: str | None
    group: str | None
    state: str  # measuring, silent, idle, joining, unpaired, refused or away
    why: str | None  # it is not measuring
    packets: int
    lost: int


def diagnose(
    board: Board, group: Sequence[Board], keys: Keys, now: float
) -> tuple[str, str | None]:
    """Its state, and why."""
    if board.is_reporting(now):
        if not group:
            return "idle", "it is in no room"
        if now - board.measured < QUIET_S:
            return "measuring", None
        return "silent", _why_silent(board, group, now)
    if board.is_away(now):
        return "away", "it does not answer; check its power, and that it is on this network"
    if board.version != wire.VERSION:
        found = f"its firmware speaks format {board.version}, and this csi-agent {wire.VERSION}"
        return "refused", f"{found}; flash it from this release"
    if not board.key:
        if board.says_paired:
            return "refused", f"it is paired with another csi-agent; to move it here, {RESET}"
        return "unpaired", "it is new"
    if board.is_reset(now):
        return "refused", (
            "it has lost its key; if you reset it, remove it from its room and assign it again. "
            f"In a lone room, delete {keys.file(board.mac)} and restart csi-agent"
        )
    if board.unanswered >= PATIENCE:
        return "refused", f"it does not take our key; {RESET}"
    return "joining", "it has yet to report"


def _why_silent(board: Board, group: Sequence[Board], now: float) -> str:
    assert board.session
    own = board.session.state
    if own.radio_error:
        return f"its radio did not start (ESP-IDF error {own.radio_error:#x}); please report that"
    if not board.peers:
        return "its router's replies give no CSI; let the router answer pings, at 802.11g or n"
    peers = [peer for peer in group if peer is not board and peer.is_reporting(now)]
    channels = {peer.session.state.channel for peer in peers if peer.session}
    if not channels:
        return "none of its peers is running"
    if own.channel not in channels:
        found = f"it is on channel {own.channel}, its peers on {', '.join(map(str, channels))}"
        return f"{found}; keep the boards of a room on one access point"
    return "it hears none of its peers; bring them closer"
