"""The terminal's view of the daemon's guided flow: it asks, and sends what the daemon offers."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from csi_agent.cli.progress import POLL_S, follow, succeeded
from csi_agent.cli.status import connect, printable
from csi_agent.common.label import MAX_COUNT, Label, parse_position
from csi_agent.common.schema import whole_number
from csi_agent.errors import Refused, UserError
from csi_agent.report import ACTIVE, Action, Guide, Progress

T = TypeVar("T")

PATIENCE_S = 60
# An action that can follow a failure -> its key, and how the question names it.
KEYS = {"retry": ("", "Enter to try again"), "keep": ("f", "f to keep it anyway")}


def add_timing_arguments(parser: argparse.ArgumentParser, usual_samples: int) -> None:
    add = parser.add_argument
    add("--samples", type=int, metavar="N", help=f"seconds of signal per label ({usual_samples})")
    add("--countdown", type=int, metavar="S", help="seconds to get into place before sampling")
    add("--people", type=int, metavar="N", help="guided: how many people there are")


class Terminal:
    def __init__(self, args: argparse.Namespace) -> None:
        self.asks = bool(sys.stdin and sys.stdin.isatty())
        self._args = args
        given = {"samples": args.samples, "delay_s": args.countdown}
        self._timing = {key: value for key, value in given.items() if value is not None}

    def guide(self, **fields: Any) -> Guide:
        with connect(self._args) as client:
            return client.request("guide", **fields)

    def offered(self, **fields: Any) -> list[Action]:
        guide = self.guide(**fields)
        if guide["progress"]["phase"] in ACTIVE:
            raise UserError("the room is being adapted already; wait for that, or cancel it")
        if not guide["actions"]:
            raise UserError(guide["advice"])
        return guide["actions"]

    def for_label(self, label: Label) -> dict[str, Any]:
        """A lone step's label and timing. A script, with no terminal, gets no countdown."""
        offered = self.offered(**label.to_map(), fresh=True)[0]["request"]
        return {**label.to_map(), "delay_s": offered["delay_s"] * self.asks, **self._timing}

    def people(self) -> int:
        if self._args.people is not None:
            return _people(str(self._args.people))
        # With no terminal, assume nobody, so that only the empty room is taught.
        people = self.ask("How many people can take part, you included? [1]", _people)
        return int(self.asks) if people is None else people

    def step(self, action: Action, **fields: Any) -> Progress | None:
        """Carry an action out, or let the user skip it."""
        print(f"\nNext: {printable(action['text'])}.")
        question = f"{printable(action['detail'])}\nEnter to start, s to skip:"
        if self.ask(question, str.lower) in ("s", "skip"):
            return None
        return self.carry_out(action["request"] | self._timing | fields)

    def carry_out(self, request: dict[str, Any]) -> Progress | None:
        """After a failure the user chooses among what the daemon offers, or (None) skips."""
        while True:
            progress = follow(self._args, request)
            try:
                return succeeded(progress)
            except Refused as refusal:
                choices = [action for action in progress["actions"] if action["name"] in KEYS]
                if not (self.asks and choices):
                    raise
                print(f"That did not work: {refusal}")
            requests = {KEYS[action["name"]][0]: action["request"] for action in choices}
            options = ", ".join(KEYS[action["name"]][1] for action in choices)
            if (key := self.ask(f"{options}, s to skip:", str.lower) or "") not in requests:
                return None
            request = requests[key]

    def agrees(self, question: str) -> bool:
        return self.ask(f"{question} [y/N]", str.lower) in ("y", "yes")

    def ask(self, question: str, parse: Callable[[str], T]) -> T | None:
        """None for a bare Enter, or with no terminal."""
        while self.asks:
            try:
                answer = input(f"{question} ").strip()
                return parse(answer) if answer else None
            except UserError as error:
                print(error)
            except EOFError:
                raise UserError("the input ended, so the site is as it was") from None
        return None


def teach_room(terminal: Terminal, args: argparse.Namespace) -> None:
    """Lessons are saved as they end, and together are one change: a run cut short is undone."""
    print("Each lesson is saved as it ends. Ctrl-C takes the whole run back.")
    fresh, first = args.fresh, terminal.offered()[0]
    if first["name"] == "fresh" and not fresh:
        print(printable(advice := terminal.guide()["advice"]))
        if not (fresh := not first["confirm"] or terminal.agrees(first["confirm"])):
            raise Refused(advice, "link_changed")
    options = {"run": os.urandom(8).hex(), "add": args.add, "force": args.force}
    people, taught = terminal.people(), 0
    try:
        for action in _steps(terminal, people, args.activity, fresh or args.add):
            taught += bool(terminal.step(action, **options, fresh=fresh and not taught))
    except BaseException:
        _take_back(args, options["run"])
        raise
    if not taught:
        raise UserError("nothing was taught, so the site is as it was")
    if not people:
        print("\nTo teach counts too, give --people N, or one at a time --count N.")
    elif not args.activity:
        print("\nTo teach people who sit, run this again with --activity still.")
    print("On a later visit, `csi-agent check` tells how often the site is right.")


def _steps(terminal: Terminal, people: int, activity: str | None, anew: bool) -> Iterator[Action]:
    """With `anew`, each step is offered as a first lesson, even if the site has its label."""
    yield from terminal.offered(plan="teach", people=people, activity=activity, fresh=anew)
    for question, parse in (
        ("\nName a zone to teach, or Enter to go on:", _zone),
        ("\nA position X,Y (two people: X,Y X,Y), or Enter to finish:", _spot),
    ):
        while label := terminal.ask(question, parse):
            yield terminal.offered(**{**label.to_map(), "activity": activity}, fresh=anew)[0]


def _take_back(args: argparse.Namespace, run: object) -> None:
    """Undo the run, once its last task has ended: one that is being saved cannot be cancelled."""
    with suppress(UserError), connect(args) as client:
        deadline = time.monotonic() + PATIENCE_S
        while client.request("progress")["phase"] in ACTIVE and time.monotonic() < deadline:
            time.sleep(POLL_S)
        last = [each for each in client.request("guide")["actions"] if each["name"] == "undo"]
        if last and last[0]["request"].get("run") == run:
            succeeded(follow(args, last[0]["request"]))


def _people(text: str) -> int:
    return whole_number(
        "the number of people", int(text) if text.isdecimal() else text, 0, MAX_COUNT
    )


def _zone(text: str) -> Label:
    return Label.from_map({"zone": text})


def _spot(text: str) -> Label:
    positions = [parse_position(word) for word in text.replace(", ", ",").split()]
    return Label.from_map({"positions": positions})
