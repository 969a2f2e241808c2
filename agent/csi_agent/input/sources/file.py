"""A capture, played once at its recorded pace."""

import time
from collections.abc import Iterator

import numpy as np

from csi_agent.common.batch import Chunk
from csi_agent.errors import UserError
from csi_agent.formats import Capture
from csi_agent.input.sources.base import GATHER_SECONDS, Source
from csi_agent.input.sources.spec import Spec


class FileSource(Source):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        if not spec.argument:
            raise spec.error("no capture is named; write file:PATH")
        self._speed = spec.integer("speed", 1, 1, 1000)
        self._capture = Capture(spec.argument, chip=spec.options.get("chip"))
        self.simulated = self._capture.simulated

    def receive(self) -> None:
        try:
            self._play()
            self.problem = "the recording has ended"
        except (OSError, UserError) as error:  # Trying again would play the start twice.
            self.problem = str(error)
        self.skipped = self._capture.skipped
        self.wait()

    def _play(self) -> None:
        began, first = time.monotonic(), None
        for chunk in self._capture.chunks():
            self.skipped = self._capture.skipped
            for end, piece in _pieces(chunk, min(GATHER_SECONDS * self._speed, 1.0)):
                first = end if first is None else first
                self.wait(seconds=began + (end - first) / self._speed - time.monotonic())
                self.deliver(piece)


def _pieces(chunk: Chunk, seconds: float) -> Iterator[tuple[float, Chunk]]:
    """Cut a chunk into stretches of time, each with the time of its end."""
    while chunk := [batch for batch in chunk if batch]:
        end = min(batch.t[0] for batch in chunk) + seconds
        cuts = [(batch, int(np.searchsorted(batch.t, end, "right"))) for batch in chunk]
        yield end, [batch[:cut] for batch, cut in cuts if cut]
        chunk = [batch[cut:] for batch, cut in cuts]
