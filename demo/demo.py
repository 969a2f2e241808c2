"""Starts the daemon on a simulated room, teaches it, and shows its counts beside the truth."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from csi_agent.client import Client, NoDaemon
from csi_agent.errors import UserError

TAUGHT = (0, 1, 2, 3)
VISITS = (0, 2, 1, 3, 0)
VISIT_S = 15
TEACHING_SPEED, SHOWING_SPEED = 30, 3


def command(*words: object) -> list[str]:
    print("$ csi-agent", *words, flush=True)
    return [sys.executable, "-m", "csi_agent", *map(str, words)]


class Demo:
    """Everything lives in one folder; the simulator reads who is in the room from a file there."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def daemon(self, speed: int) -> Iterator[Client]:
        source = f"sim:scene=people,speed={speed}"
        words = command("run", "--source", source, "--site", "site", "--socket", "socket")
        log = self._folder / "log"
        with log.open("w") as file, subprocess.Popen(words, cwd=self._folder, stderr=file) as run:
            try:
                while not (client := self._connect()):
                    if run.poll() is not None:
                        raise UserError(log.read_text())
                    time.sleep(0.05)
                with client:
                    yield client
            finally:
                run.terminate()

    def let_in(self, people: int) -> None:
        (self._folder / "people").write_text(str(people))

    def teach(self) -> None:
        print(f"A simulated room. First we teach it, at {TEACHING_SPEED} times real speed.\n")
        with self.daemon(TEACHING_SPEED):
            for people in TAUGHT:
                self.let_in(people)
                print()
                label = ("--count", people, "--samples", 50, "--countdown", 2)
                words = command("adapt", *label, "--socket", "socket")
                subprocess.run(words, cwd=self._folder, check=True)

    def show(self, speed: int) -> None:
        print(f"\nNow people come and go, at {speed} times real speed.\n")
        self.let_in(VISITS[0])
        with self.daemon(speed) as client:
            reports = (report for report in client.reports() if report["state"] == "ok")
            print(f"\n{'time':>6}  {'truth':8}{'counted':8}  confidence")
            for people in VISITS:
                self.let_in(people)
                for report in islice(reports, VISIT_S):
                    print(row(report), flush=True)
        print("\nAll of this was simulated. For a real radio, see docs/hardware.md.")

    def _connect(self) -> Client | None:
        try:
            return Client(self._folder / "socket")
        except NoDaemon:
            return None


def row(report: dict) -> str:
    truth, count = (
        f"{n} {'#' * n}" for n in (report["sources"][0]["truth"]["count"], report["count"])
    )
    return f"{report['t']:4} s  {truth:8}{count:8}  {report['confidence']:.0%}"


def main(speed: int = SHOWING_SPEED) -> None:
    with tempfile.TemporaryDirectory() as folder:
        demo = Demo(Path(folder))
        demo.teach()
        demo.show(speed)


if __name__ == "__main__":
    try:
        main()
    except (UserError, subprocess.CalledProcessError) as error:
        sys.exit(f"The demo failed: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
