"""Divides recordings so that no test second is a neighbour of one that was learned from."""

from collections.abc import Sequence
from dataclasses import dataclass

from csi_training.recordings import Recording, grouped

GAP_S = 10


@dataclass(frozen=True)
class Fold:
    """A network learns from `train`; a site is then taught from `teach`, and tested on `test`."""

    name: str
    train: Sequence[Recording]
    teach: Sequence[Recording]
    test: Sequence[Recording]


def split(recordings: Sequence[Recording]) -> tuple[str, list[Fold]]:
    """The strictest split that the recordings allow, in words, and its folds."""
    rooms = grouped(recordings, lambda r: r.room)
    if len(rooms) > 1:
        return "leave one room out", [
            Fold(f"room {room}", [r for r in recordings if r.room != room], *_teach_and_test(held))
            for room, held in rooms.items()
        ]
    folds = []
    for take, held in grouped(recordings, lambda r: r.take).items():
        rest = [r for r in recordings if r.take != take]
        if test := _with_labels_of(held, rest):
            folds.append(Fold(f"take {take}", rest, _one_per_label(rest), test))
    if _tests_every_label([r for fold in folds for r in fold.test], recordings):
        return "leave one take out", folds
    early, late = _by_time(recordings)
    return f"by time, with a gap of up to {GAP_S} s", [
        Fold("later half", early, _one_per_label(early), late)
    ]


def _teach_and_test(room: Sequence[Recording]) -> tuple[list[Recording], list[Recording]]:
    """What to teach and what to test in a room that the network has not seen."""
    teach = _one_per_label(room)
    take = {r.label: r.take for r in teach}
    later = [r for r in room if r.take != take[r.label]]
    if _tests_every_label(later, room):
        return teach, later
    early, late = _by_time(room)
    return _one_per_label(early), late


def _by_time(recordings: Sequence[Recording]) -> tuple[list[Recording], list[Recording]]:
    early, late = [], []
    for recording in recordings:
        length = len(recording.seconds)
        early.append(recording[: length // 2])
        late.append(recording[length // 2 + min(GAP_S, length // 5) :])
    return early, late


def _one_per_label(recordings: Sequence[Recording]) -> list[Recording]:
    """A site holds one lesson for each label."""
    firsts: dict[object, Recording] = {}
    for recording in recordings:
        firsts.setdefault(recording.label, recording)
    return list(firsts.values())


def _with_labels_of(tested: Sequence[Recording], taught: Sequence[Recording]) -> list[Recording]:
    labels = {r.label for r in taught}
    return [r for r in tested if r.label in labels]


def _tests_every_label(tested: Sequence[Recording], recordings: Sequence[Recording]) -> bool:
    """It does not when each take holds other labels."""
    return len(_with_labels_of(recordings, tested)) == len(recordings)
