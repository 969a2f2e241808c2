"""The host's wireless interfaces, as sysfs shows them."""

import socket
from pathlib import Path

from csi_agent.errors import UserError
from csi_agent.input.radios import KINDS

INTERFACES = Path("/sys/class/net")
DEBUG = Path("/sys/kernel/debug")
RADIOTAP = "803"  # a monitor's type of hardware


def wireless() -> dict[str, str]:
    """The driver of each wireless interface. Monitors, which Nexmon's CSI skips, come last."""
    folders = [phy.parent for phy in INTERFACES.glob("*/phy80211")]
    folders.sort(key=lambda folder: ((folder / "type").read_text().strip() == RADIOTAP, folder))
    return {folder.name: (folder / "device/driver").resolve().name for folder in folders}


def find(radio: str, named: str) -> tuple[str, int]:
    """The name and index of the named interface, or else of the first such radio's."""
    driver = KINDS[radio].driver
    name = named or next((n for n, found in wireless().items() if found.startswith(driver)), None)
    if name is None:
        raise UserError(f"no wireless interface has the driver {driver}; see `dmesg` for why")
    try:
        return name, socket.if_nametoindex(name)
    except OSError:
        raise UserError(f"there is no interface {name}; `iw dev` lists the wireless ones") from None


def csi_switch(interface: str) -> Path:
    """The file that turns an Intel AX200 or AX210's measuring on."""
    card = (INTERFACES / interface / "device").resolve().name
    return DEBUG / "iwlwifi" / card / "iwlmvm/csi_enabled"
