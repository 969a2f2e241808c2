from csi_agent.common.label import Label
from csi_training.recordings import Recording
from csi_training.splits import GAP_S, split


def recordings(*rows):
    """A second stands for itself: which recording it is in, and when."""
    return [
        Recording(Label(count), [(room, take, count, at) for at in range(100)], room, take)
        for room, take, counts in rows
        for count in counts
    ]


def seconds(part):
    return {second for recording in part for second in recording.seconds}


def check_apart(fold):
    learned = seconds(fold.train) | seconds(fold.teach)
    near = {(*s[:3], s[3] + step) for s in learned for step in range(-GAP_S, GAP_S + 1)}
    assert seconds(fold.test) and not near & seconds(fold.test)
    taught = [recording.label for recording in fold.teach]
    assert len(taught) == len(set(taught))
    assert {recording.label for recording in fold.test} <= set(taught)


def test_a_room_is_left_out_and_then_split_by_take_or_by_time():
    words, (a, b) = split(recordings(("a", "1", [0, 1]), ("a", "2", [0, 1]), ("b", "1", [0, 1])))
    assert "one room out" in words
    assert [{r.room for r in fold.train} for fold in (a, b)] == [{"b"}, {"a"}]
    assert [{r.take for r in part} for part in (a.teach, a.test)] == [{"1"}, {"2"}]
    check_apart(a)
    check_apart(b)


def test_one_room_leaves_each_take_out():
    words, folds = split(recordings(*[("a", take, [0, 1]) for take in "123"]))
    assert "one take out" in words
    assert [{r.take for r in fold.test} for fold in folds] == [{"1"}, {"2"}, {"3"}]
    for fold in folds:
        check_apart(fold)


def test_one_take_or_takes_of_different_labels_split_by_time():
    for rows in ([("a", "1", [0, 1, 1])], [("a", "1", [0, 1]), ("a", "2", [0, 2])]):
        words, (fold,) = split(recordings(*rows))
        assert "by time" in words
        check_apart(fold)
