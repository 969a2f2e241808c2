"""`csi-agent adapt`: teach a site from files or live; list, remove and undo."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from csi_agent.cli.guide import Terminal, add_timing_arguments, teach_room
from csi_agent.cli.progress import follow, succeeded, tell
from csi_agent.cli.replay import add_recording_arguments, recording_options
from csi_agent.cli.status import add_room_arguments, connect, printable
from csi_agent.common.label import Label, add_label_arguments, label_from_arguments
from csi_agent.common.schema import plain_name
from csi_agent.errors import Refused, UserError
from csi_agent.estimating import methods
from csi_agent.report import Listing
from csi_agent.teaching import labels_table

if TYPE_CHECKING:  # Teaching through the daemon should not have to import NumPy.
    from csi_agent.teaching.gathering import Gathered


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no label, it guides you through the whole room. See docs/adapting.md."
    add_label_arguments(parser)
    add = parser.add_argument
    add("--add", action="store_true", help="keep the label's earlier visits, and add this one")
    add("--fresh", action="store_true", help="forget every label that is not taught now")
    add("--force", action="store_true", help="keep a lesson that would be refused")
    add_room_arguments(parser)
    add_timing_arguments(parser, usual_samples=50)
    add("--site", type=Path, metavar="DIR", help="work on this folder, with no daemon")
    add("--receiver", action="append", metavar="NAME", help="name the receiver of each --from")
    add_recording_arguments(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--from", dest="files", action="append", metavar="FILE", help="a recording per receiver")
    add("--data", type=Path, metavar="labels.csv", help="teach all of a room's recordings")
    add("--list", action="store_true", help="show the labels that were taught")
    add("--remove", action="store_true", help="remove the given label")
    add("--undo", action="store_true", help="put the site back as it was before its last change")
    add("--reapply", action="store_true", help="take the last --undo back")
    add("--fine-tune", type=Path, metavar="OUT", help="write a papers' model tuned to the site")


def run(args: argparse.Namespace) -> None:
    label = label_from_arguments(args)
    _check_options(args, label)
    if args.list:
        _list(args)
    elif args.fine_tune:
        _fine_tune(args, label)
    elif args.data:
        _teach_from_table(args)
    elif label and args.files:
        _teach_from_files(args, label)
    elif args.site and (args.undo or args.reapply or args.remove):
        _change_folder(args, label)
    else:
        _through_daemon(args, label)


def _check_options(args: argparse.Namespace, label: Label | None) -> None:
    recorded = args.files or args.data
    mistakes = {
        "say which label, with --count N, --zone NAME or --at X,Y": not label
        and (args.files or args.remove),
        "--people is for the guided run; for one label, give --count": label
        and args.people is not None,
        "--receiver names the files given with --from": args.receiver and not args.files,
        "--sender and --chip describe the files given with --from or --data": (
            args.sender or args.chip
        )
        and not recorded,
        "each of --from and --data needs --site DIR, the folder that keeps what is taught": recorded
        and not args.site,
        "--data takes its labels from the table; leave the label out": args.data
        and (label or args.activity),
        "--room chooses among the rooms of --data or of a daemon, and --site is one room": args.room
        and args.site
        and not args.data,
        "--undo takes back the last change, whatever its label; leave the label out": args.undo
        and label,
        "--reapply takes back the last undo; leave the label out": args.reapply and label,
        "--add keeps earlier visits and --fresh forgets them; give one of the two": args.add
        and args.fresh,
    }
    for words, is_made in mistakes.items():
        if is_made:
            raise UserError(words)


def _teach_from_files(args: argparse.Namespace, label: Label) -> None:
    from csi_agent.library import adapt

    options = {key: getattr(args, key) for key in ("samples", "add", "fresh", "force", "model")}
    tell(*adapt(args.site, _by_receiver(args), **vars(label), **options, **recording_options(args)))


def _teach_from_table(args: argparse.Namespace) -> None:
    """Each recording is a visit. One that is refused is left out, and the others are taught."""
    from csi_agent.library import gather
    from csi_agent.teaching import changes
    from csi_agent.teaching.site import store

    method, recordings = methods.load(args.model), labels_table.of_room(args.data, args.room)
    for path in (path for recording in recordings for path in recording.paths.values()):
        if not path.is_file():
            raise UserError(f"{args.data} lists {path}, which is missing")
    site, left_out = store.contents(args.site), []
    reading = recording_options(args) | {"samples": args.samples, "force": args.force}

    def lessons() -> Iterator["Gathered"]:
        links = {} if args.fresh else site.links
        for recording in recordings:
            try:
                lesson = gather(recording.paths, recording.label, links, **reading)
            except Refused as refusal:
                left_out.append(refusal)
                tell("", [f"{next(iter(recording.paths.values()))} was left out. {refusal}"])
            else:
                links = links or lesson.links
                yield lesson
        if len(left_out) == len(recordings):
            raise Refused("Nothing was taught.", left_out[-1].cause)

    options = args.fresh, args.add, args.force
    tell(*changes.teach(args.site, method, lessons(), *options, skip_refused=True))


def _by_receiver(args: argparse.Namespace) -> list[str] | dict[str, str]:
    if not args.receiver:
        return args.files
    names = [plain_name("a receiver", name) for name in args.receiver]
    if not len(set(names)) == len(names) == len(args.files):
        raise UserError("give --receiver once for each --from, each with a name of its own")
    return dict(zip(names, args.files, strict=True))


def _change_folder(args: argparse.Namespace, label: Label | None) -> None:
    from csi_agent.teaching import changes

    method = methods.load(args.model)
    step = changes.undo if args.undo else changes.reapply
    tell(*(changes.remove(args.site, method, label) if label else step(args.site, method)))


def _fine_tune(args: argparse.Namespace, label: Label | None) -> None:
    from csi_agent.cli.train import check_model_path, training

    if label or not args.site or not args.model:
        raise UserError("--fine-tune takes --site DIR and --model FILE; teach the labels first")
    check_model_path(args.fine_tune)
    training("trainers").tune_to_site(args.model, args.site, args.fine_tune)
    print(f"Wrote {args.fine_tune}. Give it to `run` or `replay` as --model, with the same site.")


def _list(args: argparse.Namespace) -> None:
    if args.site:
        from csi_agent.teaching.guide import Offers
        from csi_agent.teaching.site import store

        with store.reading(args.site) as site:
            entries, links = Offers(site.manifest).entries(), site.manifest.contents.links
    else:
        with connect(args) as client:
            listing = client.request("labels")
        entries, links = listing["labels"], listing["receivers"]
    for entry in entries:
        taught = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry["taught"]))
        visits = f" ({count} visits)" if (count := len(entry["visits"])) > 1 else ""
        print(printable(f"{taught}  {entry['samples']:4} samples  {entry['name']}{visits}"))
    for name, link in links.items():
        print(printable(f"receiver {name}: {link}"))
    if not entries:
        print("Nothing has been taught yet.")


def _through_daemon(args: argparse.Namespace, label: Label | None) -> None:
    terminal = Terminal(args)
    _check_daemon(args, terminal.guide())
    if args.undo or args.reapply:
        succeeded(follow(args, {"op": "undo" if args.undo else "reapply"}))
    elif label is None:
        teach_room(terminal, args)
    elif args.remove:
        succeeded(follow(args, {"op": "remove", **label.to_map()}))
    else:
        request = {"op": "adapt", "add": args.add, "fresh": args.fresh, "force": args.force}
        succeeded(follow(args, terminal.for_label(label) | request))


def _check_daemon(args: argparse.Namespace, daemon: Listing) -> None:
    """The daemon can only use its own site and model, so refuse if others were asked for."""
    if args.site and str(args.site.resolve()) != daemon["site"]:
        raise UserError(
            f"the daemon's site is {daemon['site']}, not {args.site}; "
            "leave --site out, or give a recording with --from"
        )
    if args.model and methods.load(args.model).model.digest != daemon["model"]:
        raise UserError(f"the daemon runs another model than {args.model}; leave --model out")
