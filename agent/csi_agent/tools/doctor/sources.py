"""Judges a source: is its transport up, does CSI come through it, and how much is lost?"""

from collections.abc import Iterator

from csi_agent.formats.capture import ADVICE
from csi_agent.formats.decoder import AMPLITUDES, BAD_SHAPE, CUT_SHORT, DAMAGED, NO_CSI
from csi_agent.input.radios import KINDS
from csi_agent.input.sources.esp32 import BITS_PER_BYTE
from csi_agent.input.sources.nexmon import STRAY
from csi_agent.input.sources.udp import EXAMPLE
from csi_agent.tools.doctor import host
from csi_agent.tools.doctor.finding import FAULT, MORE_TRAFFIC, OK, WARNING, Finding
from csi_agent.tools.doctor.listening import SourceHeard

TOLERATED_SHARE = 0.02
FULL_LINE_SHARE = 0.9
NOT_MEASURING = (
    "On an ESP32-S3 without a display, flash RuView's 4 MB bundle, whatever the board's flash "
    "size. Check that --filter-mac is the router's 2.4 GHz BSSID, and that the router is not set "
    "to 802.11b only."
)


def examine(source: SourceHeard, seconds: float) -> Iterator[Finding]:
    if source.health["simulated"]:
        yield Finding(WARNING, "source", "It is simulated; no radio is involved.")
    if problem := source.health["problem"]:
        level = WARNING if source.packets else FAULT
        yield Finding(level, "source", f"It is down: {problem}")
    elif source.packets:
        yield Finding(OK, "source", f"{source.packets:,} packets came.")
    causes = [*_serial_line(source, seconds), *_boards(source), *_fleet(source), *_skipped(source)]
    yield from causes
    if not (source.packets or problem or causes):
        yield from _silence(source)
    yield from _losses(source)


def _silence(source: SourceHeard) -> Iterator[Finding]:
    findings = list(host.examine(source.spec))
    yield from findings
    if all(finding.level != FAULT for finding in findings):
        advice = f"{KINDS[source.spec.kind].if_silent} {MORE_TRAFFIC}".lstrip()
        yield Finding(FAULT, "traffic", "The source is open, but no packets came.", advice)


def _serial_line(source: SourceHeard, seconds: float) -> Iterator[Finding]:
    baud = source.health.get("baud")
    if not baud or source.health["problem"] or source.skipped[AMPLITUDES]:
        return
    if not source.serial_bytes:
        advice = "Check that its CSI firmware has joined the network, and that its sender is on."
        yield Finding(FAULT, "traffic", "The board prints nothing.", advice)
    elif not source.packets:
        yield Finding(
            FAULT,
            "baud rate",
            f"{source.serial_bytes:,} bytes came at {baud} baud, but no line of CSI.",
            "Give the firmware's rate, as in esp32:PORT,baud=115200 (921600 and 2000000 are usual "
            "too). If a terminal shows readable text, the firmware is measuring nothing.",
        )
    elif source.serial_bytes * BITS_PER_BYTE / seconds > FULL_LINE_SHARE * baud:
        advice = "Raise the baud rate in the firmware, or send fewer packets."
        yield Finding(WARNING, "baud rate", f"The line is full at {baud} baud.", advice)


def _boards(source: SourceHeard) -> Iterator[Finding]:
    if "boards" not in source.health or source.health["problem"]:
        return
    idle = sorted(set(source.health.get("heartbeats", [])) - source.addresses)
    silent = sorted(set(source.health["named"]) - {*source.addresses, *idle})
    if refused := source.health["refused"]:
        found = f"Datagrams from {', '.join(refused)} were refused."
        advice = "If that is your board, reserve its address in the router and name it in from=."
        yield Finding(WARNING, "address", found, advice)
    if idle:
        found = f"Heartbeats came from {', '.join(idle)}, but no CSI: it is measuring nothing."
        yield Finding(FAULT, "firmware", found, NOT_MEASURING)
    if silent:
        found = f"No CSI came from {', '.join(silent)}."
        yield Finding(FAULT, "silent", found, KINDS[source.spec.kind].if_silent)
    elif not (source.packets or source.skipped or idle):  # Only on loopback may no board be named.
        found = "Nothing came, and the source listens to this host alone."
        yield Finding(FAULT, "address", found, f"For boards on the network, write {EXAMPLE}.")


def _fleet(source: SourceHeard) -> Iterator[Finding]:
    for board in [] if source.health["problem"] else source.health.get("fleet", []):
        found = f"{board['name']} at {board['address'] or 'no known address'}"
        if board["why"]:
            level = FAULT if board["group"] else WARNING
            yield Finding(level, "board", f"{found} measures nothing: {board['why']}.")
        else:
            yield Finding(OK, "board", f"{found} is measuring.")


def _skipped(source: SourceHeard) -> Iterator[Finding]:
    skipped, level = source.skipped, WARNING if source.packets else FAULT
    damaged = skipped[DAMAGED] + skipped[CUT_SHORT] + skipped[BAD_SHAPE]
    for count, what, advice in [
        (skipped[NO_CSI], "frames came without CSI", ADVICE[NO_CSI]),
        (skipped[AMPLITUDES], "lines held amplitudes only", ADVICE[AMPLITUDES]),
        (skipped[STRAY], f"datagrams came {STRAY}", "If that is the radio, write nexmon:IFACE."),
        (damaged, "records were damaged", KINDS[source.spec.kind].if_damaged),
    ]:
        if count > TOLERATED_SHARE * source.packets:
            share = count / (count + source.packets)
            yield Finding(level, "records", f"{count:,} {what} ({share:.0%}).", advice)


def _losses(source: SourceHeard) -> Iterator[Finding]:
    health = source.health
    if losses := health["losses"]:
        found = ", ".join(f"{reason}: {count:,}" for reason, count in losses.items())
        found = f"Beside {health['packets']:,} packets since the start, {found}."
        if sum(losses.values()) > TOLERATED_SHARE * health["packets"]:
            yield Finding(WARNING, "losses", found, KINDS[source.spec.kind].if_lossy)
        else:
            yield Finding(OK, "losses", found)
