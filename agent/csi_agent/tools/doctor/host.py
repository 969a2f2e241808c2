"""Looks over this host for the cause of a radio's silence. It opens no radio and sets nothing."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from csi_agent.errors import UserError
from csi_agent.input.radios import KINDS
from csi_agent.input.sources import Spec, interfaces
from csi_agent.tools.doctor.finding import FAULT, OK, WARNING, Finding

INTEL_LOGGING = Path("/sys/module/iwlwifi/parameters/connector_log")
IPV4_SETTINGS = Path("/proc/sys/net/ipv4/conf")
IFF_UP = 1
SET_UP = "Run `sudo csi-agent radio up --config FILE`, as the service does when it starts."


def radios() -> str:
    """What there is to choose a source for."""
    found = [f"{name} ({driver})" for name, driver in interfaces.wireless().items()]
    return f"This host's wireless interfaces: {', '.join(found) or 'none'}."


def examine(spec: Spec) -> Iterator[Finding]:
    kind = KINDS[spec.kind]
    if not kind.driver:
        return
    try:
        name, _ = interfaces.find(spec.kind, spec.argument if kind.named_by_interface else "")
    except UserError as error:
        yield Finding(WARNING, "driver", f"{error}.")
        return
    yield from _blocks(name)
    if _is_idle(name, needs_network=spec.kind != "nexmon"):
        advice = "Join a network, or set `mode` and `channel` under [radio]."
        yield Finding(WARNING, "link", f"{name} is down, or has joined no network.", advice)
    yield from _tuning(name)
    if spec.kind == "intel5300" and not int(_setting(INTEL_LOGGING) or "1", 0) & 1:
        advice = "Load it with connector_log=0x1, or set `reload_driver` under [radio]."
        yield Finding(FAULT, "driver", "It was loaded without CSI logging.", advice)
    if spec.kind == "iwlwifi" and _setting(interfaces.csi_switch(name)) == "0":
        yield Finding(FAULT, "driver", "Measuring is switched off.", SET_UP)
    if spec.kind == "nexmon":
        yield from _nexmon(name)


def _is_idle(name: str, needs_network: bool) -> bool:
    """Under the stock driver, a Nexmon radio that is measuring has no carrier."""
    if needs_network:
        return _setting(interfaces.INTERFACES / name / "operstate") in ("down", "dormant")
    return not int(_setting(interfaces.INTERFACES / name / "flags") or "1", 0) & IFF_UP


def _blocks(name: str) -> Iterator[Finding]:
    for switch in (interfaces.INTERFACES / name).glob("phy80211/rfkill*"):
        if _setting(switch / "hard") == "1":
            advice = "Turn WiFi on with its switch, or in the BIOS."
            yield Finding(FAULT, "rfkill", f"{name} is switched off.", advice)
        elif _setting(switch / "soft") == "1":
            advice = "Run `sudo rfkill unblock wifi`. A Pi also needs its WiFi country set."
            yield Finding(FAULT, "rfkill", f"{name} is blocked.", advice)


def _nexmon(name: str) -> Iterator[Finding]:
    for scope in ("all", name):
        if _setting(IPV4_SETTINGS / scope / "rp_filter") not in (None, "0"):
            found = f"Reverse-path filtering on `{scope}` drops the firmware's datagrams."
            yield Finding(FAULT, "filter", found, SET_UP)


def _tuning(name: str) -> Iterator[Finding]:
    if iw := shutil.which("iw") or shutil.which("/usr/sbin/iw"):
        info = subprocess.run([iw, "dev", name, "info"], capture_output=True, text=True).stdout
        if tuned := re.search(r"type (\w+).*?(channel \d+).*?width: (\d+ MHz)", info, re.DOTALL):
            found = "{} is in {} mode on {}, {} wide.".format(name, *tuned.groups())
            yield Finding(OK, "channel", found, "The sender must use the same.")


def _setting(path: Path) -> str | None:
    """None if there is no such setting, or only root may read it."""
    try:
        return path.read_text().strip()
    except OSError:
        return None
