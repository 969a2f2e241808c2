"""Packets to counts at 56 x 3 x 3 and 1 kHz, beside the Meta paper's way: a CNN on each packet."""

import tempfile
from pathlib import Path

import csiread
import numpy as np
import torch
from measure import cpu_seconds, show
from preprocessing import batched_numpy

from csi_agent.formats import encode
from csi_agent.input.simulator import RADIOS, Simulation
from csi_training.export import export
from csi_training.papers.cnn import Cnn
from sensing import agent, record, taught_site

RATE_HZ, OURS_S, THEIRS_S = 1000, 120, 10  # Both cost the same for each further second.


def per_packet_cnn(capture, model):
    """The CNN is the cheaper, pooled reading of the paper; its weights do not affect its cost."""
    log = csiread.Atheros(str(capture), nrxnum=3, ntxnum=3, tones=56, if_report=False)
    log.read()
    tones = RADIOS["ath9k"].tones[2:-2].astype(np.float32)
    for csi in np.array_split(log.csi[:, 2:-2].astype(np.complex64), THEIRS_S):
        model.run(np.stack(batched_numpy(csi, tones), -1))


def main():
    about = {"method": "pretrain", "front_end": "packet", "tasks": ["count"]}
    cnn = export(Cnn("count"), torch.randn(64, 52, 9, 3), about)
    room = Simulation(seed=1, radio="ath9k", rate_hz=RATE_HZ)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        site = taught_site(folder, range(3), room, encode.atheros)
        long = record(folder / "long.dat", room, 2, OURS_S, encode.atheros)
        short = record(folder / "short.dat", room, 2, THEIRS_S, encode.atheros)
        ours = cpu_seconds(lambda: agent("replay", long, "--site", site, "--json"), 3) / OURS_S
        theirs = cpu_seconds(lambda: per_packet_cnn(short, cnn), 2) / THEIRS_S
    peer = ("csiread+NumPy+CNN", 1e3 * theirs)
    show("packets to counts, 56x3x3 at 1 kHz", 1e3 * ours, "ms/s", peer=peer, at_least=100)


if __name__ == "__main__":
    main()
