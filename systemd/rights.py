#!/usr/local/lib/csi-agent/bin/python -I
"""A systemd generator: gives each room's service the rights that its configured sources need."""

import shutil
import sys
from pathlib import Path

from csi_agent import config
from csi_agent.config import paths
from csi_agent.errors import UserError
from csi_agent.input.radios import KINDS
from csi_agent.input.sources.spec import Spec


def grant(settings: Path, drop_ins: Path) -> None:
    drop_ins.mkdir(exist_ok=True)
    for source in config.load(settings).sources:
        kind = KINDS.get(Spec.parse(source).kind)
        for right in kind.rights if kind else ():
            shutil.copy(Path(sys.prefix, "rights", f"{right}.conf"), drop_ins)


if __name__ == "__main__":
    units = {f"csi-agent@{file.stem}": file for file in paths.ROOM_CONFIGS.glob("*.toml")}
    units["csi-agent"] = paths.ROOM_CONFIGS.with_name("config.toml")
    for unit, file in units.items():
        try:
            grant(file, Path(sys.argv[1], f"{unit}.service.d"))
        except (UserError, OSError) as error:  # One room's mistake must not cost another's rights.
            print(f"csi-agent: {error}", file=sys.stderr)
