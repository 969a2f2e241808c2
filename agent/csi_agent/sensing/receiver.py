"""Follows one link among all that a receiver hears, and turns it into features."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from csi_agent.features.recent import HOLD_S, Recent
from csi_agent.features.sample import Features, Sample
from csi_agent.link import Link
from csi_agent.methods.contract import Method
from csi_agent.sensing.arrivals import Arrivals
from csi_agent.sensing.thinning import Piece, thin, usable_tones
from csi_agent.sensing.timeline import FORGET_S

# A link's score is its packet count, fading each second.
FADE = 0.8
TAKEOVER = 2  # times the followed link's score that another needs
STRAY = 10  # a score up to this never displaces the site's link


@dataclass(eq=False, slots=True)
class Observation:
    """One second of one receiver."""

    link: Link | None = None  # the one being followed
    features: Features | None = None
    sample: Sample | None = None
    packets: int = 0  # all that arrived
    used: int = 0  # those of them that were on the link
    losses: dict[str, int] = field(default_factory=dict)  # the others, by reason


class Receiver:
    """With no method it gives samples alone. `senders`, if any, are the only ones listened to."""

    def __init__(self, method: Method | None, senders: Collection[int] = ()) -> None:
        self.idle_s = 0
        self._method = method
        self._senders = senders
        self._link: Link | None = None
        self._recent: Recent | None = None
        self._scores: dict[Link, float] = {}
        self._wanted_missed_s = HOLD_S

    def observe(self, arrivals: Arrivals | None, wanted: Link | None = None) -> Observation:
        """Take the next second. `wanted` is the link that the site was taught on."""
        seen = Observation(packets=arrivals.packets if arrivals else 0)
        self.idle_s = 0 if arrivals else self.idle_s + 1
        pieces, counts = self._sort(arrivals, wanted, seen) if arrivals else ({}, {})
        link = seen.link = self._choose(counts, wanted)
        if link != self._link:  # Another link's past would look like motion.
            self._link, self._recent = link, Recent(self._method) if self._method else None
        for other, count in counts.items():
            if other == link:
                seen.sample, seen.used = thin(pieces[other], other), count
            else:
                same_sender = link and other.sender == link.sender
                _lose(seen, "other_layout" if same_sender else "other_sender", count)
        if self._recent:
            seen.features = self._recent.push(seen.sample)
        return seen

    def _sort(
        self, arrivals: Arrivals, wanted: Link | None, seen: Observation
    ) -> tuple[dict[Link, list[Piece]], dict[Link, int]]:
        pieces: dict[Link, list[Piece]] = {}
        counts: dict[Link, int] = {}
        for batch in arrivals.batches:
            layout, tones = batch.layout, usable_tones(batch.layout).key
            senders = set(batch.sender.tolist())
            for sender in sorted(senders):
                packets = np.flatnonzero(batch.sender == sender) if len(senders) > 1 else None
                count = len(batch if packets is None else packets) * arrivals.stride
                if not tones:
                    _lose(seen, "no_usable_tones", count)
                elif self._senders and sender and sender not in self._senders:
                    _lose(seen, "other_sender", count)
                else:
                    band = (layout.radio, layout.channel, layout.width_mhz)
                    link = Link(*band, sender, layout.antennas, batch.csi.shape[3], tones)
                    link = _narrowed(link, wanted or self._link)
                    pieces.setdefault(link, []).append((batch, packets))
                    counts[link] = counts.get(link, 0) + count
        return pieces, counts

    def _choose(self, counts: dict[Link, int], wanted: Link | None) -> Link | None:
        """The wanted link while it is about; otherwise the busiest, changing reluctantly."""
        scores = {link: FADE * score for link, score in self._scores.items() if score > 0.1}
        for link, count in counts.items():
            scores[link] = scores.get(link, 0) + count
        self._scores = scores
        current, needed = self._link, 0.0
        if wanted:
            present = any(link.fits(wanted) for link in counts)
            self._wanted_missed_s = 0 if present else self._wanted_missed_s + 1
            if self._wanted_missed_s <= HOLD_S:
                scores = {link: score for link, score in scores.items() if link.fits(wanted)}
            else:
                needed = STRAY
        if current in scores:
            needed = max(needed, TAKEOVER * scores[current])
        best = max(scores, key=scores.__getitem__, default=None)
        return best if best and scores[best] > needed else current


class Receivers:
    """A Receiver for each name that the timeline brings."""

    def __init__(self, method: Method | None, senders: Collection[int] = ()) -> None:
        self._method = method
        self._senders = frozenset(senders)
        self._receivers: dict[str, Receiver] = {}

    def observe(
        self, heard: Mapping[str, Arrivals], wanted: Mapping[str, Link]
    ) -> dict[str, Observation]:
        """Take the next second. A receiver with neither packets nor features is left out."""
        for name in sorted(heard.keys() - self._receivers.keys()):
            self._receivers[name] = Receiver(self._method, self._senders)
        observations = {}
        for name, receiver in list(self._receivers.items()):
            seen = receiver.observe(heard.get(name), wanted.get(name))
            if seen.packets or seen.features:
                observations[name] = seen
            elif receiver.idle_s > FORGET_S:
                del self._receivers[name]
        return observations


def _narrowed(link: Link, target: Link | None) -> Link:
    """Packets with spare antennas can serve a link that has fewer.

    Spare streams cannot: a sender spreads one stream over its antennas otherwise than two.
    """
    if target and link.antennas != target.antennas and set(link.antennas) > set(target.antennas):
        narrow = link._replace(antennas=target.antennas)
        if narrow.fits(target):
            return narrow
    return link


def _lose(seen: Observation, reason: str, count: int) -> None:
    seen.losses[reason] = seen.losses.get(reason, 0) + count
