"""`csi-agent check`: a guided walk test, which says how often the site is right."""

import argparse

from csi_agent.cli.guide import Terminal, add_timing_arguments
from csi_agent.cli.progress import follow, succeeded
from csi_agent.cli.status import add_room_arguments
from csi_agent.common.label import add_label_arguments, label_from_arguments
from csi_agent.errors import UserError
from csi_agent.report import Progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no label, it goes through the labels that were taught."
    add_label_arguments(parser)
    add_timing_arguments(parser, usual_samples=30)
    parser.add_argument("--add", action="store_true", help="add this visit to the site, unasked")
    add_room_arguments(parser)


def run(args: argparse.Namespace) -> None:
    terminal, label = Terminal(args), label_from_arguments(args)
    if label:
        last = succeeded(follow(args, {"op": "check", **terminal.for_label(label)}))
    else:
        last = _every_label(terminal)
    for action in last["actions"]:
        if action["name"] == "save" and (args.add or terminal.agrees(f"\n{action['text']}?")):
            terminal.carry_out(action["request"])
        elif action["name"] == "save":
            print("The site is as it was. With --add, a check's visit is added to it.")


def _every_label(terminal: Terminal) -> Progress:
    if not terminal.guide()["labels"]:
        raise UserError("nothing has been taught yet; run `csi-agent adapt` first")
    people = terminal.people()
    if not (steps := terminal.guide(plan="check", people=people)["actions"]):
        raise UserError(f"no label can be checked now with {people} people; see --people")
    done = [progress for step in steps if (progress := terminal.step(step))]
    if not done:
        raise UserError("nothing was checked")
    return done[-1]
