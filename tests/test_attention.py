import pytest

from csi_agent.serving.attention import attention
from csi_agent.serving.room import Room
from signals import Levels

WELL = Room(Levels()).report | {"state": "ok", "count": 2, "adapted": True, "capacity": 2}
SILENT = {"state": "no_signal", "count": None, "reason": "Usable CSI has stopped arriving."}


def receivers(state, silent_s=0):
    return {"receivers": {"door": {"state": state, "silent_s": silent_s}}}


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        ({"count": 3}, "over_capacity", "3 people are in a room for 2"),
        ({"count": 3, "at_least": True}, "over_capacity", "3 or more people are in a room for 2"),
        ({"countable": 2}, "capacity_too_high", 'no further than "2 or more"'),
        ({"state": "needs_adapting", "reason": "Teach it."}, "untaught", "Teach it."),
        ({"state": "room_changed", "reason": "Moved."}, "changed", "Moved."),
        (receivers("link_changed"), "changed", "door no longer has the link"),
        (receivers("no_signal", 45), "silent_receiver", "door has been silent for over 30 s"),
        (receivers("no_signal", None), "silent_receiver", "door has not been heard"),
        (SILENT | receivers("no_signal", 7300), "no_signal", "door has been silent for 2 hours"),
        (SILENT | {"sources": []}, "no_signal", "waits for receivers to post"),
        (SILENT | {"sources": [{"problem": "it is unplugged"}]}, "no_signal", "it is unplugged."),
    ],
)
def test_each_fault_is_named_once(change, kind, words):
    [found] = attention(WELL | change)
    assert found["kind"] == kind and words in found["text"]


def test_a_full_room_a_late_receiver_and_unknown_labels_need_nobody():
    assert attention(WELL | receivers("late", 2) | {"adapted": None}) == []


def test_an_untaught_room_that_works_and_can_count_past_its_capacity_needs_nobody():
    assert attention(WELL | {"adapted": False, "countable": 3}) == []
