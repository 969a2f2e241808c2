#!/usr/local/lib/csi-agent/bin/python -I
"""A systemd generator: gives csi-agent.service the rights that its configured sources need."""

import shutil
import sys
from pathlib import Path

from csi_agent import config
from csi_agent.errors import UserError
from csi_agent.sources import Spec

CONFIG = "/etc/csi-agent/config.toml"
RIGHTS = {
    "intel5300": ["netlink"],
    "iwlwifi": ["netlink"],
    "mt76": ["netlink"],
    "ath9k": ["devices"],
    "esp32": ["devices", "serial"],
}


def grant(generated: Path) -> None:
    drop_ins = generated / "csi-agent.service.d"
    drop_ins.mkdir(exist_ok=True)
    for source in config.load(CONFIG).sources:
        for right in RIGHTS.get(Spec.parse(source).kind, []):
            shutil.copy(Path(sys.prefix, "rights", f"{right}.conf"), drop_ins)


if __name__ == "__main__":
    try:
        grant(Path(sys.argv[1]))
    except (UserError, OSError) as error:
        sys.exit(f"csi-agent: {error}")
