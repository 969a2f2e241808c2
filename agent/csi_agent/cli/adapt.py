"""`csi-agent adapt`: teach a site from files or through the daemon; list and remove its labels."""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

from csi_agent import methods
from csi_agent.cli.guide import Guide
from csi_agent.cli.progress import countdown_s, follow, tell
from csi_agent.cli.replay import add_recording_arguments, note_skipped
from csi_agent.cli.status import add_socket_argument
from csi_agent.client import Client
from csi_agent.errors import UserError
from csi_agent.label import Label, add_label_arguments, label_from_arguments, plain_name
from csi_agent.link import parse_sender


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no label, it guides you through the whole room. See docs/adapting.md."
    add_label_arguments(parser)
    add = parser.add_argument
    add("--samples", type=int, default=50, metavar="N", help="seconds of signal per label (50)")
    add("--fresh", action="store_true", help="forget every label that is not taught now")
    add("--force", action="store_true", help="keep an empty room's samples despite movement")
    add_socket_argument(parser)
    add("--countdown", type=int, metavar="S", help="seconds to get into place before sampling")
    add("--people", type=int, metavar="N", help="guided: how many people there are")
    add("--site", type=Path, metavar="DIR", help="work on this folder, with no daemon")
    add("--receiver", action="append", metavar="NAME", help="name the receiver of each --from")
    add_recording_arguments(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--from", dest="files", action="append", metavar="FILE", help="a recording per receiver")
    add("--list", action="store_true", help="show the labels that were taught")
    add("--remove", action="store_true", help="remove the given label")
    add("--fine-tune", type=Path, metavar="OUT", help="write a papers' model tuned to the site")


def run(args: argparse.Namespace) -> None:
    label = label_from_arguments(args)
    if label is None and (args.files or args.remove):
        raise UserError("say which label, with --count N, --zone NAME or --at X,Y")
    if label and args.people is not None:
        raise UserError("--people is for the guided run; for one label, give --count")
    if not args.files and (args.receiver or args.sender or args.chip):
        raise UserError("--receiver, --sender and --chip describe the files given with --from")
    if args.list:
        _list(args)
    elif args.fine_tune:
        _fine_tune(args, label)
    elif label and args.files:
        _teach_from_files(args, label)
    elif label and args.remove and args.site:
        _remove_from_folder(args, label)
    else:
        _through_daemon(args, label)


def _teach_from_files(args: argparse.Namespace, label: Label) -> None:
    from csi_agent.sensing import recorded
    from csi_agent.sensing.receiver import Receivers
    from csi_agent.site import store, teaching
    from csi_agent.site.gathering import Gathering

    if args.site is None:
        raise UserError("--from needs --site DIR, the folder that keeps what is taught")
    method, links = methods.load(args.model), {}
    if args.site.exists():
        with store.reading(args.site) as site:
            links = {} if args.fresh else teaching.links_to_keep(site, label)
    captures = recorded.captures(_by_receiver(args), args.chip)
    if links and len(links) != len(captures):
        raise UserError(
            f"got {len(captures)} file(s), and the site has receivers {', '.join(links)}; "
            "give --from once for each, or teach the site anew with --fresh"
        )
    gathering = Gathering(label, args.samples, links, captures)
    receivers = Receivers(None, [parse_sender(text) for text in args.sender])
    for _, heard in recorded.seconds(captures):
        gathering.add(receivers.observe(heard, gathering.wanted))
        if gathering.complete:
            break
    note_skipped(captures)
    lesson = gathering.finish(method, args.force)
    tell(*teaching.teach(args.site, method, [lesson], args.fresh))


def _by_receiver(args: argparse.Namespace) -> list[str] | dict[str, str]:
    if not args.receiver:
        return args.files
    names = [plain_name("a receiver", name) for name in args.receiver]
    if not len(set(names)) == len(names) == len(args.files):
        raise UserError("give --receiver once for each --from, each with a name of its own")
    return dict(zip(names, args.files, strict=True))


def _remove_from_folder(args: argparse.Namespace, label: Label) -> None:
    from csi_agent.site import teaching

    tell(*teaching.remove(args.site, methods.load(args.model), label))


def _fine_tune(args: argparse.Namespace, label: Label | None) -> None:
    from csi_agent.cli.train import check_model_path, training

    if label or not args.site or not args.model:
        raise UserError("--fine-tune takes --site DIR and --model FILE; teach the labels first")
    check_model_path(args.fine_tune)
    training("trainers").tune_to_site(args.model, args.site, args.fine_tune)
    print(f"Wrote {args.fine_tune}. Give it to `run` or `replay` as --model, with the same site.")


def _list(args: argparse.Namespace) -> None:
    if args.site:
        from csi_agent.site import store, teaching

        with store.reading(args.site) as site:
            listing = teaching.listing(site)
    else:
        with Client(args.socket) as client:
            listing = client.request("labels")
    for entry in listing["labels"]:
        taught = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry["taught"]))
        print(f"{taught}  {entry['samples']:4} samples  {entry['name']}")
    for name, link in listing["receivers"].items():
        print(f"receiver {name}: {link}")
    if not listing["labels"]:
        print("Nothing has been taught yet.")


def _through_daemon(args: argparse.Namespace, label: Label | None) -> None:
    with Client(args.socket) as client:
        _check_daemon(args, client.request("labels"))
    if label is None:
        Guide(args).run()
    elif args.remove:
        follow(args.socket, "remove", **label.to_map())
    else:
        usual_s = countdown_s(label) if sys.stdin and sys.stdin.isatty() else 0
        delay_s = usual_s if args.countdown is None else args.countdown
        options = {"samples": args.samples, "force": args.force, "fresh": args.fresh}
        follow(args.socket, "adapt", **label.to_map(), **options, delay_s=delay_s)


def _check_daemon(args: argparse.Namespace, daemon: dict[str, Any]) -> None:
    """The daemon teaches its own site with its own model, whatever was meant."""
    if args.site and str(args.site.resolve()) != daemon["site"]:
        raise UserError(
            f"the daemon's site is {daemon['site']}, not {args.site}; "
            "leave --site out, or give a recording with --from"
        )
    if args.model and methods.load(args.model).model.digest != daemon["model"]:
        raise UserError(f"the daemon runs another model than {args.model}; leave --model out")
