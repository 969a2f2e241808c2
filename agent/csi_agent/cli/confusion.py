"""`csi-agent evaluate --site`: what a site answers for each label of a table's recordings."""

import argparse
import json
import sys
import zlib
from collections import Counter
from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from csi_agent.cli.status import printable
from csi_agent.cli.train import check_folder
from csi_agent.common.label import Label
from csi_agent.errors import UserError
from csi_agent.estimating import methods
from csi_agent.estimating.contract import Method
from csi_agent.sensing import recorded
from csi_agent.sensing.features.sample import Sample
from csi_agent.sensing.receiver import Receivers
from csi_agent.serving.room import Room
from csi_agent.teaching import labels_table
from csi_agent.teaching.labels_table import Recording
from csi_agent.teaching.scoring import Tally, grace_s
from csi_agent.teaching.site import store

FORMAT = 1


def run(args: argparse.Namespace) -> None:
    if not args.data or args.method or len(args.model) > 1:
        raise UserError("--site takes --data labels.csv and at most one --model, but no --method")
    method = methods.load(args.model[0] if args.model else None)
    scores = _score(args.site, method, labels_table.of_room(args.data, args.room))
    if not (tallies := scores.unseen or scores.taught):
        raise UserError(f"the recordings of {args.data} have no seconds to score")
    found = _figures(tallies) | {"only_taught_seconds": not scores.unseen}
    _print(found)
    if not scores.unseen:
        print("The site was taught from all of these seconds, so this flatters it.")
    elif taught := sum(tally.seconds for tally in scores.taught.values()):
        print(f"Left out {taught} seconds that the site was taught from.")
        print("The rest of those recordings still flatters it: later visits tell more.")
    check_folder(args.out)
    about = {"format": FORMAT, "data": str(args.data), "site": str(args.site)}
    (args.out / "confusion.json").write_text(json.dumps(about | found, indent=1))
    if find_spec("matplotlib"):
        title = {"method": f"right in {found['accuracy']:.0%} of {found['answers']} s"}
        import_module("csi_training.page").draw_confusion(found | title, args.out / "confusion.png")
        print(printable(f"Wrote confusion.json and confusion.png in {args.out}."))
    else:
        print("note: the picture needs matplotlib: `pip install '.[plot]'`", file=sys.stderr)


def _figures(tallies: dict[Label, Tally]) -> dict[str, Any]:
    rows: dict[str, Counter[str]] = {}
    for label in sorted(tallies, key=lambda label: (label.people, str(label))):
        rows.setdefault(tallies[label].truth, Counter()).update(tallies[label].answers)
    answers = sorted({words for row in rows.values() for words in row} - rows.keys())
    classes, seconds = [*rows, *answers], sum(row.total() for row in rows.values())
    return {
        "answers": seconds,
        "accuracy": sum(row[truth] for truth, row in rows.items()) / seconds,
        "classes": classes,
        "confusion": [[rows.get(truth, Counter())[said] for said in classes] for truth in classes],
    }


def _print(found: dict[str, Any]) -> None:
    """Columns go by their row's letter, since labels are long."""
    names = [printable(name) for name in found["classes"]]
    keys = [_letters(number) for number in range(len(names))]
    width = max(map(len, names))
    print("Seconds in which each label (a row) got each answer (a column):")
    print(f"{'':{width + 4}}{''.join(f'{key:>6}' for key in keys)}  right")
    for at, (key, name, row) in enumerate(zip(keys, names, found["confusion"], strict=True)):
        cells = "".join(f"{n:6}" for n in row) + f"{row[at] / sum(row):7.0%}" if any(row) else ""
        print(f"{key:4}{name:{width}}{cells}".rstrip())
    print(f"Right in {found['accuracy']:.0%} of {found['answers']} seconds.")


def _letters(number: int) -> str:
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)


class Scores(NamedTuple):
    """Seconds that the site was taught from are kept apart, since they would flatter it."""

    unseen: dict[Label, Tally]
    taught: dict[Label, Tally]


def _score(path: Path, method: Method, recordings: Iterable[Recording]) -> Scores:
    with store.reading(path) as site:
        contents = site.manifest.contents
        seconds = (second for visit in site.visits for second in site.seconds(visit))
        taught = {_mark(sample) for second in seconds for sample in second.values()}
    room, scores = Room(method, path), Scores({}, {})
    for recording in recordings:
        room.start_over()
        receivers, label, answers = Receivers(method), contents.spelled(recording.label), []
        for t, heard in recorded.seconds(recorded.captures(recording.paths)):
            observations = receivers.observe(heard, room.wanted)
            report = room.step(t, observations)
            if any(seen.packets for seen in observations.values()):
                marks = {_mark(seen.sample) for seen in observations.values() if seen.sample}
                answers.append(
                    (scores.unseen if marks.isdisjoint(taught) else scores.taught, report)
                )
        for tallies, report in answers[grace_s(len(answers)) :]:
            if label not in tallies:
                tallies[label] = Tally(label, contents.labels)
            tallies[label].add(report)
    return scores


def _mark(sample: Sample) -> tuple[int, int]:
    """Adding 0 makes -0.0 into 0.0, as storing it does."""
    return zlib.crc32(sample.t.tobytes()), zlib.crc32((sample.csi + 0).tobytes())
