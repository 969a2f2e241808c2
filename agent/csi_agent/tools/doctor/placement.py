"""The placement meter at a terminal: a line each second while somebody walks, then a verdict."""

from collections.abc import Iterator

from csi_agent.report import Meter
from csi_agent.tools.doctor.finding import FAULT, OK, WARNING, Finding

BAR = 30
LEVELS = {"good": OK, "fair": WARNING, "poor": FAULT, "measuring": FAULT}
UNMEASURED = "Too little signal came to judge by. `csi-agent doctor` says why."


def bars(meter: Meter) -> Iterator[str]:
    for name, reading in meter["receivers"].items():
        bar = "#" * round(BAR * reading["level"])
        yield f"  [{bar:{BAR}}] {reading['now_db']:4.0f} dB over the noise at receiver {name}"


def examine(meter: Meter) -> Iterator[Finding]:
    """The room is judged by its best receiver, so only the room can be at fault."""
    for name, reading in meter["receivers"].items():
        if (verdict := reading["verdict"]) != "measuring":
            found = f"A walker stands {reading['db']:.0f} dB over the noise at receiver {name}."
            yield Finding(OK if verdict == "good" else WARNING, verdict, found)
    advice = UNMEASURED if meter["verdict"] == "measuring" else meter["advice"]
    yield Finding(LEVELS[meter["verdict"]], "room", advice)
