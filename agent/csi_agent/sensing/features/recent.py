"""Runs a front end over a signal with gaps, the same way live and on stored samples."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from csi_agent.sensing.features.sample import Features, FrontEnd, HasFrontEnd, Sample, Second

HOLD_S = 5  # Traffic comes in bursts: only a longer gap than this is a loss of signal.


class Recent:
    """One receiver's front end, begun afresh after a loss of signal."""

    def __init__(self, method: HasFrontEnd) -> None:
        self._method = method
        self._front_end: FrontEnd | None = None
        self._silent_s = 0

    def push(self, sample: Sample | None) -> Features | None:
        self._silent_s = self._silent_s + 1 if sample is None else 0
        if self._silent_s > HOLD_S:
            self._front_end = None
        elif self._front_end is None and sample is not None:
            self._front_end = self._method.front_end()
        return None if self._front_end is None else self._front_end.push(sample)


def each_second(method: HasFrontEnd, seconds: Iterable[Mapping[str, Sample]]) -> Iterator[Second]:
    """The features at each of these consecutive seconds. A silent second is an empty map."""
    receivers: dict[str, Recent] = defaultdict(lambda: Recent(method))
    for samples in seconds:
        names = sorted({*receivers, *samples})
        pushed = {name: receivers[name].push(samples.get(name)) for name in names}
        yield {name: features for name, features in pushed.items() if features}


def featurise(method: HasFrontEnd, seconds: Iterable[Mapping[str, Sample]]) -> list[Second]:
    """What a tracker would be given for these consecutive seconds."""
    return [second for second in each_second(method, seconds) if second]
