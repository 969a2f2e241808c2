"""The guided adaptation: the empty room, one person, two and so on, then zones and positions."""

import argparse
import os
import sys
from collections.abc import Callable
from typing import TypeVar

from csi_agent.cli.progress import Refused, countdown_s, follow
from csi_agent.client import Client
from csi_agent.errors import UserError
from csi_agent.label import EMPTY, MAX_COUNT, Label, parse_position, whole_number

T = TypeVar("T")


class Guide:
    """Lessons wait in the daemon as a draft, so a run that is cut short changes nothing."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._asks = bool(sys.stdin and sys.stdin.isatty())
        self._draft = os.urandom(8).hex()
        self._fresh = args.fresh
        self._taught = 0

    def run(self) -> None:
        print(
            f"Each step takes about {self._args.samples} s. The site is saved at the end: "
            "until then Ctrl-C leaves it as it was."
        )
        self._check_link()
        people = self._people()
        for count in range(people + 1):
            self._teach(Label(count=count))
        while zone := self._ask("\nName a zone to teach, or Enter to go on:", _zone):
            self._teach(zone)
        while spot := self._ask("\nA position X,Y (two people: X,Y X,Y), or Enter to save:", _spot):
            self._teach(spot)
        if not self._taught:
            raise UserError("nothing was taught, so the site is as it was")
        print()
        follow(self._args.socket, "save", draft=self._draft)
        if not people:
            print("To teach counts too, give --people N, or one at a time --count N.")

    def _check_link(self) -> None:
        with Client(self._args.socket) as client:
            report = client.status()
        if report["state"] == "link_changed" and not self._fresh:
            print(report["reason"])
            self._fresh = self._ask("Replace all that was taught? [y/N]", str.lower) in ("y", "yes")
            if not self._fresh:
                raise UserError("the site no longer fits the signal; --fresh teaches it anew")

    def _people(self) -> int:
        if self._args.people is not None:
            return _people(str(self._args.people))
        # With nobody to ask, only the empty room is safe to assume.
        people = self._ask("How many people can take part, you included? [1]", _people)
        return int(self._asks) if people is None else people

    def _teach(self, label: Label) -> None:
        args, force = self._args, self._args.force
        print(f"\nNext: {label}.")
        choice = self._ask(f"{label.instruction()}\nEnter to start, s to skip:", str.lower)
        while choice not in ("s", "skip"):
            force = force or choice == "f"
            delay_s = countdown_s(label) if args.countdown is None else args.countdown
            options = {"samples": args.samples, "delay_s": delay_s, "force": force}
            draft = {"draft": self._draft, "fresh": self._fresh}
            try:
                follow(args.socket, "adapt", **label.to_map(), **options, **draft)
            except Refused as refusal:
                if not self._asks:
                    raise
                print(f"That did not work: {refusal}")
                forcing = ", f to try with --force" if label == EMPTY else ""
                choice = self._ask(f"Enter to try again{forcing}, s to skip:", str.lower)
            else:
                self._taught += 1
                return

    def _ask(self, question: str, parse: Callable[[str], T]) -> T | None:
        """None for a bare Enter, or with no terminal."""
        while self._asks:
            try:
                answer = input(f"{question} ").strip()
                return parse(answer) if answer else None
            except UserError as error:
                print(error)
            except EOFError:
                raise UserError("the input ended, so the site is as it was") from None
        return None


def _people(text: str) -> int:
    return whole_number(
        "the number of people", int(text) if text.isdecimal() else text, 0, MAX_COUNT
    )


def _zone(text: str) -> Label:
    return Label.from_map({"zone": text})


def _spot(text: str) -> Label:
    positions = [parse_position(word) for word in text.replace(", ", ",").split()]
    return Label.from_map({"positions": positions})
