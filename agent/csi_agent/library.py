"""`csi_agent.replay`, `adapt` and `features`: recordings in, answers out. See docs/python.md.

The commands `replay` and `adapt --from` call these, and only add the printing.
"""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from csi_agent.common.batch import Batch, Chunk
from csi_agent.common.controls import Settings
from csi_agent.common.label import Label
from csi_agent.common.link import Link, parse_sender
from csi_agent.common.schema import check, plain_name
from csi_agent.errors import Refused, UserError
from csi_agent.estimating import methods
from csi_agent.formats import Capture
from csi_agent.report import Report
from csi_agent.sensing import recorded
from csi_agent.sensing.features.sample import Second
from csi_agent.sensing.pipeline import Pipeline
from csi_agent.sensing.receiver import Receivers
from csi_agent.serving.room import Room
from csi_agent.teaching import changes
from csi_agent.teaching.gathering import SAMPLES, Gathered, Gathering
from csi_agent.teaching.site import store

File = str | Path
One = File | Batch
Source = One | Sequence[One] | Mapping[str, One]  # Several were recorded together, one a receiver.
Senders = str | Sequence[str]
Note = Callable[[str], object]  # is told of all that was skipped or ignored

SECONDS_AT_ONCE = 8
IGNORED = {  # by the state of a receiver that never gave anything
    "not_taught": "the site was not taught with a receiver for it. Files are replayed together, "
    "one for each receiver",
    "link_changed": "its link is not the one that the site was taught on",
    "no_signal": "it has no usable packets",
}


def replay(
    source: Source,
    site: File | None = None,
    *,
    model: File | None = None,
    sensitivity: str | None = None,
    hold_s: int | None = None,
    sender: Senders = (),
    chip: str | None = None,
    note: Note = warnings.warn,
) -> Iterator[Report]:
    """The report that the daemon would have made at each second of `source`."""
    if site is not None:
        store.require(Path(site))
    senders, captures = _addresses(sender), _open(source, chip)
    simulated = any(capture.simulated for capture in captures.values())
    room = Room(methods.load(model), site, simulated=simulated)
    controls = {"sensitivity": sensitivity, "hold_s": hold_s}
    given = {key: value for key, value in controls.items() if value is not None}
    room.configure(check(given, Settings, "the settings"))
    return _play(Pipeline(room, senders), captures, note)


def adapt(
    site: File,
    source: Source,
    count: int | None = None,
    *,
    zone: str | None = None,
    positions: ArrayLike | None = None,
    activity: str | None = None,
    samples: int | None = None,
    add: bool = False,
    fresh: bool = False,
    force: bool = False,
    model: File | None = None,
    sender: Senders = (),
    chip: str | None = None,
    note: Note = warnings.warn,
) -> changes.Outcome:
    """Teach the site in a folder what `source` holds. A lesson that it refuses raises `Refused`."""
    if add and fresh:
        raise UserError("`add` keeps earlier visits and `fresh` forgets them; give one of the two")
    fields = {"count": count, "zone": zone, "positions": positions, "activity": activity}
    # NumPy's numbers and arrays become Python's own.
    label = Label.from_map({key: np.asarray(value).tolist() for key, value in fields.items()})
    folder, method = Path(site), methods.load(model)
    links = {} if fresh else changes.links_to_keep(store.contents(folder), label, add)
    lesson = gather(source, label, links, samples, force, sender, chip, note)
    return changes.teach(folder, method, [lesson], fresh, add, force)


def features(
    source: Source,
    *,
    model: File | None = None,
    sender: Senders = (),
    chip: str | None = None,
    note: Note = warnings.warn,
) -> Iterator[Second]:
    """The model's features at each second that `replay` reports on, as {receiver: {name: array}}.

    A receiver is left out while it has too little signal.
    """
    receivers, captures = Receivers(methods.load(model), _addresses(sender)), _open(source, chip)
    for _, heard in recorded.seconds(captures):
        observed = receivers.observe(heard, {})
        yield {name: seen.features for name, seen in observed.items() if seen.features}
    _note_skipped(captures, note)


def gather(
    source: Source,
    label: Label,
    links: Mapping[str, Link],
    samples: int | None,
    force: bool,
    sender: Senders,
    chip: str | None,
    note: Note,
) -> Gathered:
    """One lesson from the start of `source`, for a site that was taught on `links`."""
    captures, samples = _open(source, chip), SAMPLES if samples is None else samples
    gathering = Gathering(label, samples, links, captures, patient=not force)
    receivers = Receivers(None, _addresses(sender))
    for _, heard in recorded.seconds(captures):
        gathering.add(receivers.observe(heard, gathering.wanted))
        if gathering.complete:
            break
    _note_skipped(captures, note)
    if links and (len(captures) > len(links) or len(captures) < len(links) > len(gathering.wanted)):
        raise Refused(
            f"Got {len(captures)} file(s), and the site has receivers {', '.join(links)}; "
            "give a file for each.",
            "link_changed",
        )
    return gathering.finish()


class _Loaded(Capture):
    """Packets that are already in memory, in place of a file."""

    def __init__(self, receiver: str, batch: Batch) -> None:
        csi, shape = np.asarray(batch.csi, np.complex64), (len(batch), len(batch.layout.tones))
        self.path, self.simulated, self.skipped = f"receiver {receiver}", False, Counter()
        if csi.ndim != 4 or csi.shape[:2] != shape or not (csi.size and np.isfinite(csi).all()):
            raise UserError(
                f"the `csi` of {self.path} has the shape {csi.shape}; expected finite values as "
                f"[packet, tone, rx, tx], for its {shape[0]} times and {shape[1]} tones"
            )
        self._batch = replace(batch, csi=csi)

    @property
    def notes(self) -> list[str]:
        return []

    def chunks(self, packed: bool = False) -> Iterator[Chunk]:
        yield [self._batch]


def _open(source: Source, chip: str | None) -> dict[str, Capture]:
    """Receivers without names are "1", "2" and so on."""
    if isinstance(source, Mapping):
        named = {plain_name("a receiver", name): one for name, one in source.items()}
    else:
        several: Sequence = source if isinstance(source, list | tuple) else [source]
        named = {str(number): one for number, one in enumerate(several, 1)}
    paths = {name: one for name, one in named.items() if isinstance(one, str | os.PathLike)}
    loaded = {name: _Loaded(name, one) for name, one in named.items() if isinstance(one, Batch)}
    if not named or len(paths) + len(loaded) < len(named):
        raise UserError(
            "expected a path or what `load` gives as the source, or a list or dict with one for "
            "each receiver. `csi_agent.write` makes a recording of plain arrays."
        )
    opened = recorded.captures(paths, chip) | loaded
    return {name: opened[name] for name in named}


def _addresses(sender: Senders) -> list[int]:
    return [parse_sender(text) for text in ([sender] if isinstance(sender, str) else sender)]


def _play(pipeline: Pipeline, captures: Mapping[str, Capture], note: Note) -> Iterator[Report]:
    states: dict[str, set[str]] = {name: set() for name in captures}
    for report in pipeline.play(recorded.seconds(captures), SECONDS_AT_ONCE):
        for name, receiver in report["receivers"].items():
            if (file := name.partition("/")[0]) in states:  # One file can hold several receivers.
                states[file].add(receiver["state"])
        yield report
    for name, seen in states.items():
        if seen <= IGNORED.keys():
            why = next(IGNORED[state] for state in IGNORED if state in seen | {"no_signal"})
            note(f"ignored {captures[name].path}: {why}")
    _note_skipped(captures, note)


def _note_skipped(captures: Mapping[str, Capture], note: Note) -> None:
    for name, capture in captures.items():
        if skipped := ", ".join(f"{why} {n:,}" for why, n in capture.skipped.items() if n):
            note(f"skipped in the file of receiver {name}: {skipped}")
        for words in capture.notes:
            note(words)
