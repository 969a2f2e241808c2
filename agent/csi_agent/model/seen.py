"""Recognises signal that a model was trained on by its content, whatever its file is called."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from csi_agent.model import Model
from csi_agent.sensing.features.sample import Sample

EVERY_S = 30  # A model keeps the hash of one second in so many.

Seconds = Iterable[Mapping[str, Sample]]  # each by receiver


def hashes(seconds: Seconds) -> set[str]:
    """Of each sample's first packet. Adding 0 makes -0.0 into 0.0, as storing it does."""
    packets = (sample.csi[0] + 0 for second in seconds for sample in second.values())
    return {hashlib.blake2b(packet.tobytes(), digest_size=6).hexdigest() for packet in packets}


def to_remember(seconds: Sequence[Mapping[str, Sample]]) -> set[str]:
    """Counted back from the last second, since tests are taken from the ends of recordings."""
    return hashes(seconds[::-EVERY_S])


def trained_on(model: Model) -> set[str]:
    return set(model.metadata["training"].get("seen", ()))
