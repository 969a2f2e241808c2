"""The counting scenarios on the real recordings, thinned to fewer packets or one antenna."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from recordings import DATA, score

import csi_agent
from csi_agent.formats import encode


def one_antenna(batch):
    return replace(batch, csi=batch.csi[:, :, 1:2, :1], layout=replace(batch.layout, antennas=(1,)))


THINNINGS = {  # The recordings have about 50 packets a second.
    "25 packets a second": lambda batch: batch[::2],
    "10 packets a second": lambda batch: batch[::5],
    "one antenna at each end": one_antenna,
}

if __name__ == "__main__":
    for name, thin in THINNINGS.items():
        with tempfile.TemporaryDirectory() as folder:
            rooms = Path(folder, "crowd-intel")
            for source in (DATA / "crowd-intel").glob("*/*.dat"):
                usual = (b for b in csi_agent.read(source) if b.csi.shape[2:] == (3, 2))
                copy = rooms / source.parent.name / source.name
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(b"".join(encode.intel5300(thin(batch)) for batch in usual))
            shutil.copy(DATA / "crowd-intel" / "labels.csv", rooms)
            score(name, "full", "two-people", "empty-only", data=folder)
