from collections import Counter
from types import SimpleNamespace

import pytest

from csi_agent.errors import UserError
from csi_agent.input.fleet.links import identity_of
from csi_agent.input.sources.base import Sighting
from csi_agent.serving.daemon.inbox import Inbox
from csi_agent.serving.home import boards, changes, registry
from signals import steady

OLD, NEW = (Sighting(f"10.0.0.{n}-node2", f"10.0.0.{n}", "udp-node2") for n in (1, 2))


@pytest.fixture
def hall(monkeypatch):
    """A home with OLD in its one room. `hear` lets seconds pass."""
    hall = SimpleNamespace(now=100.0, dropped=Counter(), inbox=Inbox(lambda: None))
    monkeypatch.setattr(boards, "time", SimpleNamespace(monotonic=lambda: hall.now))
    hall.home = changes.assign_board(changes.add_room(registry.Registry(), "Hall"), OLD, "Hall")
    hall.boards = boards.Boards(hall.dropped)
    hall.boards.route(hall.home.boards, {hall.home.rooms[0].id: hall.inbox})

    def hear(seconds, *sightings):
        for _ in range(seconds):
            hall.now += 1
            for sighting in sightings:
                hall.boards.admit(sighting, 50)
        return [seen for _, seen in hall.boards.moves(hall.home)]

    hall.hear = hear
    return hall


def test_a_board_is_followed_once_its_old_address_is_silent(hall):
    hall.hear(5, OLD)
    assert hall.hear(2, NEW) == []
    assert hall.hear(3, NEW) == [NEW]


def test_a_neighbour_with_the_same_number_does_not_take_a_dead_boards_place(hall):
    assert hall.hear(10, OLD, NEW) == hall.hear(10, NEW) == []


def test_the_list_of_found_boards_is_bounded_and_keeps_the_assigned(hall):
    hall.hear(1, *(Sighting(str(n)) for n in range(boards.MAX_FOUND + 1)))
    assert hall.dropped == {"unlisted_boards_packets": 50}
    assert hall.boards.admit(OLD, 1)
    assert len(hall.boards.listing(hall.home)) == boards.MAX_FOUND + 1
    hall.hear(boards.FORGET_S + 1)
    hall.boards.forget_silent()
    assert [each["room"] for each in hall.boards.listing(hall.home)] == ["Hall"]


def test_each_link_of_an_assigned_board_reaches_its_room(hall):
    for name in (f"{OLD.name}/a", f"{OLD.name}/b", f"{NEW.name}/a"):
        hall.boards.put(name, [steady(0)])
    assert [each.receiver for each in hall.inbox.take()[0]] == [f"{OLD.name}/a", f"{OLD.name}/b"]


def with_own_boards(home, count):
    for n in range(count):
        home = changes.assign_board(home, own(n), "Hall")
    return home


def own(number):
    return Sighting(f"{number:06}", None, identity_of(f"02:00:00:00:00:{number:02}"))


def test_a_replacement_takes_over_the_links_at_both_ends(hall):
    home = with_own_boards(hall.home, 2)
    home = changes.replace_board(home, home.boards[1], own(7))
    assert home.members(home.rooms[0].id) == {
        OLD.name: OLD.name,
        "000007-from-000001": "000000-from-000001",
        "000001-from-000007": "000001-from-000000",
    }


def test_what_our_own_boards_cannot_do_is_refused(hall):
    with pytest.raises(UserError, match="other firmware"):
        changes.replace_board(hall.home, hall.home.boards[0], own(0))
    with pytest.raises(UserError, match="at most 8"):
        with_own_boards(hall.home, 9)


def test_a_replaced_board_that_returns_does_not_share_its_successors_lessons(hall):
    home = changes.replace_board(hall.home, hall.home.boards[0], NEW)
    successor, returned = changes.assign_board(home, OLD, "Hall").boards
    assert successor.receiver == OLD.name != returned.receiver


@pytest.mark.parametrize(
    "text", ["{", '{"format": 2}', '{"format": 1, "id": "../../../etc", "rooms": []}', None]
)
def test_a_damaged_newer_or_missing_registry_is_left_as_it_is(tmp_path, text):
    (tmp_path / "sites").mkdir()
    file = tmp_path / "rooms.json"
    if text:
        file.write_text(text)
    with pytest.raises(UserError, match="left as it is"), registry.owning(tmp_path):
        pass
    assert (file.read_text() if file.exists() else None) == text
