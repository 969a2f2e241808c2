"""What the int8 network gives for a row of `inputs`."""

import numpy as np

from csi_agent.estimating.meta import inputs
from csi_agent.model import Model

MOST_PEOPLE = 10  # Movement tells ever less as a crowd grows: larger counts must be taught.

# The states of a `Belief`. A room is empty, or somebody keeps still, either in doubt or for sure.
# The network learns when to pass from the one to the other, and that gives the filter its memory.
STATES = EMPTY, MAYBE_EMPTY, WALKING, MAYBE_STILL, STILL = range(5)

# The outputs. First, the log odds of going on to each state but EMPTY, against going on to that.
ODDS = slice(0, (len(STATES) - 1) * len(STATES))  # [next state, state]
STILL_ODDS = slice((MAYBE_STILL - 1) * len(STATES), ODDS.stop)
LIFE = ODDS.stop  # the logit that anybody is there, by movement alone
EMBEDDINGS = slice(LIFE + 1, LIFE + 3)  # of walkers and of sitters: each follows the count
_OLD_EMBEDDINGS = slice(1, 3)  # one serves for both in a model from 0.1.0


class NeuralNet:
    """A model from before 0.3.0 gives only its embeddings. The shipped one then senses presence."""

    def __init__(self, model: Model) -> None:
        self._counting = model
        self.sensing = model if "start" in model.arrays else Model.load()
        self.start = self.sensing.arrays["start"]  # each state's chance
        self._scale = _scale(self.sensing)

    def run(self, rows: np.ndarray) -> np.ndarray:
        """[row, input] to [row, output]."""
        outputs = self.sensing.run(rows) * self._scale
        if (old := self._counting) is not self.sensing:
            ((width,), _), motion = old.row_shapes, rows[:, : inputs.MOTION_WIDTH]
            padded = np.pad(motion, ((0, 0), (0, width)))[:, :width]
            outputs[:, EMBEDDINGS] = old.run(padded)[:, _OLD_EMBEDDINGS] * _scale(old)
        return outputs


def _scale(model: Model) -> float:
    return model.metadata["settings"].get("output_scale", 1)
