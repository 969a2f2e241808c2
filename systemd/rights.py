#!/usr/local/lib/csi-agent/bin/python -I
"""A systemd generator: gives the service the rights that its configured sources need."""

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
    try:
        grant(paths.SYSTEM_CONFIG, Path(sys.argv[1], "csi-agent.service.d"))
    except (UserError, OSError) as error:
        print(f"csi-agent: {error}", file=sys.stderr)
