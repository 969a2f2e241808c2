"""Labelled seconds of signal: what every method is trained, taught and tested on."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from csi_agent.common.label import Label
from csi_agent.errors import UserError
from csi_agent.estimating.papers.voting import truth
from csi_agent.sensing.features.sample import Sample
from csi_agent.sensing.recorded import samples
from csi_agent.teaching import labels_table
from csi_training.loop import say

MIN_SECONDS = 10
MAX_BYTES = 8 << 30  # 11 hours of a 56 x 3 x 3 radio at 50 packets a second


@dataclass(frozen=True)
class Recording:
    """One label, recorded once: its seconds of signal in order, each by receiver."""

    label: Label
    seconds: Sequence[dict[str, Sample]]
    room: str = ""
    take: str = ""

    def __getitem__(self, part: slice) -> "Recording":
        return replace(self, seconds=self.seconds[part])


def grouped(
    recordings: Iterable[Recording], key: Callable[[Recording], str]
) -> dict[str, list[Recording]]:
    groups = defaultdict(list)
    for recording in recordings:
        groups[key(recording)].append(recording)
    return dict(groups)


def read(table: Path, task: str) -> list[Recording]:
    """The recordings of a `labels.csv` that bear on a task: those it labels, and the empty room."""
    rows = labels_table.recordings(table)
    values: dict[str, set] = defaultdict(set)
    for row in rows:
        values[row.room] |= {truth(row.label, task)} - {None}
    rooms = {room for room in values if len(values[room]) > 1}
    if not rooms:
        raise UserError(
            f"every room of {table} has fewer than two different values of {task}, so there is "
            "nothing to tell apart. Add recordings, or choose another --task."
        )
    for room in sorted(values.keys() - rooms):
        say(f"leaving out room {room!r}: it has fewer than two different values of {task}")
    found, size = [], 0
    for row in rows:
        if row.room not in rooms or (truth(row.label, task) is None and row.label.count != 0):
            continue
        seconds = []
        for second in samples(row.paths):
            size += sum(sample.csi.nbytes for sample in second.values())
            if size > MAX_BYTES:
                raise UserError(
                    f"the recordings of {table} hold over {MAX_BYTES >> 30} GB of samples, the "
                    "limit. List fewer or shorter ones: a few minutes for each label are enough."
                )
            if second:
                seconds.append(second)
        if len(seconds) < MIN_SECONDS:
            raise UserError(
                f"{next(iter(row.paths.values()))} has {len(seconds)} s of signal, and a recording "
                f"needs at least {MIN_SECONDS} s. Record it again, or take it out of {table}."
            )
        found.append(Recording(row.label, seconds, row.room, row.take))
    return found
