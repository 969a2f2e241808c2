"""Where the development recordings are, and the scorer that comes with them."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

DATA = Path(os.environ.get("CSI_AGENT_DATA", Path(__file__).parents[3] / "shared" / "data"))
AGENT = [sys.executable, "-m", "csi_agent"]


def score(title, *words, agent=AGENT, data=DATA):
    print(f"\n{title}", flush=True)
    options = ["--agent", shlex.join(map(str, agent)), "--data", data]
    subprocess.run([sys.executable, DATA.parent / "tools" / "score", *options, *words], check=True)
