"""Takes the daemon's place behind a source."""

from collections import defaultdict
from contextlib import contextmanager

import numpy as np

from csi_agent.input.sources import open_source
from daemons import until


class Listener:
    def __init__(self, source):
        self.source = source
        self.batches = []
        self.names = set()
        self.by_name = defaultdict(list)
        self.on_delivery = lambda: None

    def take(self, name, chunk):
        self.on_delivery()
        self.names.add(name)
        self.by_name[name] += chunk
        self.batches += chunk

    @property
    def packets(self):
        return sum(map(len, self.batches))

    def until_packets(self, count):
        until(lambda: self.packets >= count)
        assert self.packets == count

    def until_problem(self, words):
        until(lambda: words in (self.source.problem or ""))

    def assert_heard(self, batches):
        """The same values in the same order, however they were cut into batches."""
        batches = list(batches)
        self.until_packets(sum(map(len, batches)))
        heard, expected = _by_shape(self.batches), _by_shape(batches)
        assert heard.keys() == expected.keys()
        for shape in expected:
            np.testing.assert_array_equal(heard[shape], expected[shape])


def _by_shape(batches):
    packets = defaultdict(list)
    for batch in batches:
        packets[batch.csi.shape[1:]] += zip(batch.t, batch.csi, strict=True)
    return {
        shape: np.array([csi for _, csi in sorted(timed, key=lambda packet: packet[0])])
        for shape, timed in packets.items()
    }


@contextmanager
def listening(spec, **settings):
    listener = Listener(open_source(spec, **settings))
    listener.source.start(listener.take)
    try:
        yield listener
    finally:
        listener.source.stop()
