"""Follows one link among all that a receiver hears, and turns it into features."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from csi_agent.common import losses
from csi_agent.common.link import Link
from csi_agent.estimating.contract import Method
from csi_agent.formats.screen import Screen
from csi_agent.sensing.arrivals import Arrivals, Series
from csi_agent.sensing.features.recent import HOLD_S, Recent
from csi_agent.sensing.features.sample import Features, Sample
from csi_agent.sensing.senders import Senders, is_mixed
from csi_agent.sensing.thinning import View, thin, view_of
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
        self._screen = Screen()
        self._unnamed: Senders | None = None
        self._scores: dict[Link, float] = {}
        self._wanted_missed_s = HOLD_S

    def observe(self, arrivals: Arrivals | None, wanted: Link | None = None) -> Observation:
        """Take the next second. `wanted` is the link that the site was taught on."""
        seen = Observation()
        sources: dict[Link, list[tuple[Series, View]]] = {}
        counts: dict[Link, int] = {}
        self.idle_s = 0 if arrivals else self.idle_s + 1
        if arrivals:
            seen.packets, seen.losses = arrivals.packets, arrivals.losses.copy()
        for series in arrivals.series.values() if arrivals else ():
            if self._senders and series.sender and series.sender not in self._senders:
                _lose(seen, losses.OTHER_SENDER, series.packets)
                continue
            view = view_of(series.layout, series.streams, series.sender, wanted or self._link)
            sources.setdefault(view.link, []).append((series, view))
            counts[view.link] = counts.get(view.link, 0) + series.packets

        link = seen.link = self._choose(counts, wanted)
        if link != self._link:  # Another link's past would look like motion.
            self._follow(link)
        for other, count in counts.items():
            if other == link:
                self._take(thin(sources[other]), count, seen)
            else:
                same_sender = link and other.sender == link.sender
                _lose(seen, losses.OTHER_LAYOUT if same_sender else losses.OTHER_SENDER, count)
        if self._recent:
            seen.features = self._recent.push(seen.sample)
        return seen

    def _follow(self, link: Link | None) -> None:
        self._link, self._screen = link, Screen()
        self._unnamed = Senders() if link and is_mixed(link.radio, link.sender) else None
        self._recent = Recent(self._method) if self._method else None

    def _take(self, sample: Sample, packets: int, seen: Observation) -> None:
        if fault := self._screen.check(sample.csi):
            _lose(seen, fault, packets)
        elif kept := self._unnamed.unmixed(sample) if self._unnamed else sample:
            seen.sample, seen.used = kept, packets * len(kept.t) // len(sample.t)
        if not fault and seen.used < packets:
            _lose(seen, losses.OTHER_SENDER, packets - seen.used)

    def _choose(self, counts: dict[Link, int], wanted: Link | None) -> Link | None:
        """The wanted link while it is about; otherwise the busiest, changing reluctantly."""
        current = self._link
        alone = counts.keys() == self._scores.keys() == {current}
        if current and alone and (wanted is None or current.fits(wanted)):  # the usual second
            self._scores[current] = FADE * self._scores[current] + counts[current]
            self._wanted_missed_s = 0 if wanted else self._wanted_missed_s
            return current
        scores = {link: FADE * score for link, score in self._scores.items() if score > 0.1}
        for link, count in counts.items():
            scores[link] = scores.get(link, 0) + count
        self._scores = scores
        needed = 0.0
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


def _lose(seen: Observation, reason: str, count: int) -> None:
    seen.losses[reason] = seen.losses.get(reason, 0) + count
