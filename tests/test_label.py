import pytest

from csi_agent.common.label import Label, parse_position
from csi_agent.errors import UserError


def test_a_label_has_one_form_however_it_was_given():
    a = Label.from_map({"zone": " cafe\u0301 ", "positions": [[3, 1], [-1, 2.5]]})
    assert a == Label(zone="caf\u00e9", positions=((-1, 2.5), (3, 1))) == Label.from_map(a.to_map())
    assert str(a) == '2 people in zone "caf\u00e9" at (-1, 2.5) and (3, 1)'


def test_keeping_still_is_part_of_the_label_unless_the_room_is_empty():
    still = Label.from_map({"count": 2, "activity": "still"})
    assert still == Label.from_map(still.to_map()) != Label(count=2)
    assert str(still) == "2 people keeping still"
    assert Label.from_map({"count": 0, "activity": "still"}) == Label(count=0)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({}, "empty"),
        ({"count": -1}, "0 to 100"),
        ({"count": 101}, "0 to 100"),
        ({"count": True}, "whole number"),
        ({"count": "2"}, "whole number"),
        ({"count": 0, "zone": "hall"}, "has no zone"),
        ({"count": 3, "positions": [[1, 1]]}, "one position for each"),
        ({"count": 1, "activity": "jogging"}, "'walking', 'still'"),
        ({"zone": " "}, "1 to 64"),
        ({"zone": "x" * 65}, "1 to 64"),
        ({"zone": "a\x1b[2J"}, "printable"),
        ({"zone": "\udcff"}, "printable"),
        ({"positions": [[1, float("nan")]]}, "a number"),
        ({"positions": [[1, 2]] * 3}, "0 to 2 items"),
        ({"positions": [1, 2]}, "a list of 2"),
    ],
)
def test_a_bad_label_is_refused_with_what_was_expected(fields, words):
    with pytest.raises(UserError, match=words):
        Label.from_map(fields)


@pytest.mark.parametrize("text", ["1", "1,5,2,5", "a,b", ""])
def test_a_position_is_two_numbers(text):
    with pytest.raises(UserError, match="X,Y"):
        parse_position(text)
