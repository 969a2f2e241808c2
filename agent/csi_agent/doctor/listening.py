"""What came from each source and to each receiver while the doctor listened."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from csi_agent.batch import Batch
from csi_agent.recorder.tap import Tap
from csi_agent.sources import Spec


@dataclass
class SourceHeard:
    spec: Spec
    health: dict[str, Any]  # totals since the source started
    packets: int
    skipped: Counter[str]
    serial_bytes: int

    @classmethod
    def between(cls, before: dict[str, Any], after: dict[str, Any]) -> "SourceHeard":
        return cls(
            Spec.parse(after["spec"]),
            after,
            after["packets"] - before["packets"],
            Counter(after["skipped"]) - Counter(before["skipped"]),
            after.get("bytes", 0) - before.get("bytes", 0),
        )


@dataclass
class SenderHeard:
    packets: int = 0
    shapes: Counter[str] = field(default_factory=Counter)
    channels: set[int] = field(default_factory=set)
    levels_dbm: list[float] = field(default_factory=list)


@dataclass
class ReceiverHeard:
    senders: defaultdict[int, SenderHeard] = field(default_factory=lambda: defaultdict(SenderHeard))
    unusable: int = 0  # packets without one valid tone

    def add(self, batch: Batch) -> None:
        layout, (_, tones, rx, tx) = batch.layout, batch.csi.shape
        if not layout.valid.any():
            self.unusable += len(batch)
            return
        for sender in set(batch.sender.tolist()):
            heard, levels = self.senders[sender], batch.rssi[batch.sender == sender]
            heard.packets += len(levels)
            heard.shapes[f"{layout.width_mhz} MHz, {tones} x {rx} x {tx}"] += len(levels)
            heard.channels |= {layout.channel} - {0}
            if not np.isnan(levels).all():
                heard.levels_dbm.append(float(np.nanmedian(levels)))


@dataclass
class Hearing:
    seconds: float
    sources: list[SourceHeard]
    receivers: dict[str, ReceiverHeard]
    status: dict[str, Any]


def listen(tap: Tap, seconds: float) -> Hearing:
    receivers: defaultdict[str, ReceiverHeard] = defaultdict(ReceiverHeard)
    before, began = tap.status(), time.monotonic()
    for name, chunk in tap.chunks():
        for batch in chunk:
            receivers[name].add(batch)
        if time.monotonic() - began >= seconds:
            break
    elapsed, after = time.monotonic() - began, tap.status()
    sources = list(map(SourceHeard.between, before["sources"], after["sources"]))
    return Hearing(elapsed, sources, receivers, after)
