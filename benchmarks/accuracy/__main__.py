"""Every figure of docs/accuracy.md (`make accuracy`), or those of the scripts named."""

import subprocess
import sys
from pathlib import Path

from recordings import score

if not sys.argv[1:]:
    score("the shipped model")
for name in sys.argv[1:] or ["thinned", "confidence", "three_days", "seated", "ablations"]:
    print(f"\n{name}", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
