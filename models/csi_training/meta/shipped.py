"""Trains the shipped model (`make models`): the simulator, and the recordings that we may use.

python -m csi_training.meta.shipped ROOMS/labels.csv OUT.tflite [--seed N] [--without SOURCE...]
"""

import argparse
from pathlib import Path

from csi_agent.sensing.recorded import samples
from csi_agent.teaching import labels_table
from csi_training import files, trainers
from csi_training.job import Job
from csi_training.recordings import Recording

# How each source's rooms are named, and whose they are. All are under the MIT licence.
SOURCES = {
    "amplitude-room1": "IALR/csi-motion-detection",
    "club": "liuminghui233/Wi-Fi-alarm",
    "people": "AlbanyArmenta0711/Embedded_WiFi_Sensing",
    "pulse": "M. Rubi, marcrubii/pulse-wifi-sensing",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", nargs="+", choices=SOURCES, default=[], help="to judge them")
    args = parser.parse_args()
    sources = {name: credit for name, credit in SOURCES.items() if name not in args.without}
    recordings = [
        Recording(row.label, [*filter(None, samples(row.paths))], row.room, row.take)
        for row in labels_table.recordings(args.table)
        if row.room.startswith(tuple(sources))
    ]
    trained = trainers.train(Job("meta", recordings=recordings or None, seed=args.seed))
    training = trained.metadata["training"] | {"credit": [*sources.values()]}
    files.replace(args.out, trained.stating(training=training).int8().content)


if __name__ == "__main__":
    main()
