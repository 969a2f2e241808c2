"""What came from each source and to each receiver while the doctor listened."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from csi_agent.common.batch import Batch
from csi_agent.formats.screen import Screen
from csi_agent.input.sources import Spec
from csi_agent.sensing.senders import Senders, is_mixed
from csi_agent.tools.tap import Tap


@dataclass
class SourceHeard:
    spec: Spec
    health: dict[str, Any]  # totals since the source started
    packets: int
    skipped: Counter[str]
    serial_bytes: int = 0
    addresses: frozenset[str] = frozenset()  # of the boards that sent

    @classmethod
    def between(cls, before: dict[str, Any], after: dict[str, Any]) -> "SourceHeard":
        earlier = before.get("boards", {})
        return cls(
            Spec.parse(after["spec"]),
            after,
            after["packets"] - before["packets"],
            Counter(after["skipped"]) - Counter(before["skipped"]),
            after.get("bytes", 0) - before.get("bytes", 0),
            frozenset(
                b["address"] for n, b in after.get("boards", {}).items() if b != earlier.get(n)
            ),
        )


@dataclass
class SenderHeard:
    packets: int = 0
    shapes: Counter[str] = field(default_factory=Counter)
    channels: set[int] = field(default_factory=set)
    levels_dbm: list[float] = field(default_factory=list)

    def add(self, batch: Batch, shape: str) -> None:
        self.packets += len(batch)
        self.shapes[shape] += len(batch)
        self.channels |= {batch.layout.channel} - {0}
        if not np.isnan(batch.rssi).all():
            self.levels_dbm.append(float(np.nanmedian(batch.rssi)))


@dataclass
class ReceiverHeard:
    senders: defaultdict[int, SenderHeard] = field(default_factory=lambda: defaultdict(SenderHeard))
    unusable: Counter[str] = field(default_factory=Counter)  # packets, by their name in `losses`
    packets: int = 0
    overheard: int = 0  # packets of other senders, where the firmware gives no addresses
    _series: defaultdict[tuple[int, str], tuple[Screen, Senders]] = field(
        default_factory=lambda: defaultdict(lambda: (Screen(), Senders()))
    )

    def add(self, batch: Batch) -> None:
        self.packets += len(batch)
        layout, (_, _, rx, tx) = batch.layout, batch.csi.shape
        shape = f"{layout.width_mhz} MHz, {layout.valid.sum()} x {rx} x {tx}"
        for sender, its_own in batch.by_sender():
            screen, senders = self._series[sender, shape]
            if fault := screen.check_batch(its_own):
                self.unusable[fault] += len(its_own)
                continue
            if is_mixed(layout.radio, sender):
                keep = senders.busiest(its_own.csi[:, layout.valid_ascending()])
                its_own, self.overheard = its_own[keep], self.overheard + int((~keep).sum())
            if len(its_own):
                self.senders[sender].add(its_own, shape)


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
            board = batch.layout.board  # Some files mix several.
            receivers[f"{name}/{board}" if board else name].add(batch)
        if time.monotonic() - began >= seconds:
            break
    elapsed, after = time.monotonic() - began, tap.status()
    sources = list(map(SourceHeard.between, before.get("sources", []), after.get("sources", [])))
    return Hearing(elapsed, sources, receivers, after)
