"""The command line, with the encoder run before quantisation: float_agent.py WEIGHTS ARGUMENTS."""

import sys

import numpy as np

from csi_agent import cli
from csi_agent.model import Model

WEIGHTS = list(np.load(sys.argv[1]).values())


def run_in_floats(_, x):
    for index in range(0, len(WEIGHTS), 2):
        x = (np.maximum(x, 0) if index else x) @ WEIGHTS[index].T + WEIGHTS[index + 1]
    return x


Model.run = run_in_floats
sys.exit(cli.main(sys.argv[2:]))
