"""`csi-agent evaluate --site`: what a site answers for each label of a table's recordings."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from csi_agent.cli.status import printable
from csi_agent.cli.train import check_folder
from csi_agent.common.label import Label
from csi_agent.errors import UserError
from csi_agent.estimating import methods
from csi_agent.estimating.contract import Method
from csi_agent.model import seen
from csi_agent.report import Report
from csi_agent.sensing import recorded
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
    learned = "the site was taught from" + " or the model was trained on" * scores.trained_on
    if not scores.unseen:
        print(f"These are all seconds that {learned}, so this flatters it.")
    elif taught := sum(tally.seconds for tally in scores.taught.values()):
        print(f"Left out {taught} seconds that {learned}.")
        print("The rest of a taught recording still flatters it: later visits tell more.")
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


@dataclass
class Scores:
    """Seconds that the site or the model learned from are kept apart, since they would flatter."""

    unseen: dict[Label, Tally] = field(default_factory=dict)
    taught: dict[Label, Tally] = field(default_factory=dict)
    trained_on: bool = False  # whether the model knew any of the recordings


def _score(path: Path, method: Method, recordings: Iterable[Recording]) -> Scores:
    with store.reading(path) as site:
        contents = site.manifest.contents
        taught = seen.hashes(second for visit in site.visits for second in site.seconds(visit))
    room, scores, trained = Room(method, path), Scores(), seen.trained_on(method.model)
    for recording in recordings:
        label, answers = contents.spelled(recording.label), list(_answers(room, recording))
        known = any(trained & hashes for hashes, _ in answers)
        scores.trained_on |= known
        for hashes, report in answers[grace_s(len(answers)) :]:
            tallies = scores.taught if known or taught & hashes else scores.unseen
            if label not in tallies:
                tallies[label] = Tally(label, contents.labels)
            tallies[label].add(report)
    return scores


def _answers(room: Room, recording: Recording) -> Iterator[tuple[set[str], Report]]:
    """For each second that has packets, its samples' hashes and its report."""
    room.start_over()
    receivers = Receivers(room.method)
    for t, heard in recorded.seconds(recorded.captures(recording.paths)):
        observations = receivers.observe(heard, room.wanted)
        report = room.step(t, observations)
        if any(each.packets for each in observations.values()):
            samples = {name: each.sample for name, each in observations.items() if each.sample}
            yield seen.hashes([samples]), report
