"""What every benchmark shares: one way to time, and one way to print a figure.

Run as a program (`make bench`), it runs every other file here, each in its own process.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

ROW = "{:<52} {:>18} {:>34} {:>8}  {}"
MIN_ROUND_S = 0.1  # long enough for the CPU clock's steps not to matter


def cpu_seconds(work: Callable[[], object], rounds: int = 5) -> float:
    """This process's CPU time for one call: the best of several rounds."""
    return _best(work, rounds, time.process_time)


def wall_seconds(work: Callable[[], object], rounds: int = 5) -> float:
    """Elapsed time for one call, for work that other processes do."""
    return _best(work, rounds, time.perf_counter)


def percent_of_a_core(pid: int, meanwhile: Callable[[], object]) -> float:
    """What all of another process's threads use while `meanwhile` runs."""

    def spent_s() -> float:
        threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    before, start = spent_s(), time.monotonic()
    meanwhile()
    return 100 * (spent_s() - before) / (time.monotonic() - start)


def _best(work: Callable[[], object], rounds: int, clock: Callable[[], float]) -> float:
    def one_round() -> float:
        calls, start = 0, clock()
        while (spent := clock() - start) < MIN_ROUND_S or not calls:
            work()
            calls += 1
        return spent / calls

    return min(one_round() for _ in range(rounds))


def show(
    name: str,
    value: float,
    unit: str,
    *,
    peer: tuple[str, float] | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
) -> None:
    """Print one row. With a peer, both figures are costs and the target is on peer / ours."""
    judged, suffix, beside, ratio = value, f" {unit}", "", ""
    if peer:
        judged, suffix = peer[1] / value, "x"
        beside, ratio = f"{peer[0]} {_number(peer[1])} {unit}", f"{_number(judged)}x"
    target = ""
    if at_least is not None:
        target = f">= {at_least:g}{suffix}: {'met' if judged >= at_least else 'MISSED'}"
    if at_most is not None:
        target = f"<= {at_most:g}{suffix}: {'met' if judged <= at_most else 'MISSED'}"
    print(ROW.format(name, f"{_number(value)} {unit}", beside, ratio, target).rstrip(), flush=True)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def main(names: list[str]) -> int:
    here = Path(__file__).resolve()
    files = [here.with_name(f"{name}.py") for name in names] or sorted(here.parent.glob("*.py"))
    print(ROW.format("", "figure", "peer", "ratio", "target"))
    failed = []
    for file in files:
        if file != here:
            print(f"\n{file.stem}", flush=True)
            if subprocess.run([sys.executable, file]).returncode:
                failed.append(file.name)
    if failed:
        print(f"\ndid not finish: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
