"""Collects one label's samples, live or from files, and checks them before they are kept."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from csi_agent.errors import UserError
from csi_agent.features.recent import HOLD_S
from csi_agent.label import Label, whole_number
from csi_agent.link import Link
from csi_agent.methods.contract import Method
from csi_agent.sensing.pairing import pair
from csi_agent.site.packing import pack_sample
from csi_agent.site.plausibility import check_movement

if TYPE_CHECKING:
    from csi_agent.sensing.receiver import Observation

SAMPLES, MIN_SAMPLES, MAX_SAMPLES = 50, 5, 3600
MAX_BYTES = 256 << 20
MIN_RATE_HZ, GOOD_RATE_HZ = 3, 10
MORE_PACKETS = "`csi-agent doctor` says how to get more packets"


@dataclass(frozen=True, eq=False)
class Gathered:
    label: Label
    links: dict[str, Link]
    seconds: list[dict[str, list]]  # consecutive; each receiver's packed sample
    size_bytes: int
    warnings: list[str]


class Gathering:
    """`links` are the site's, which the samples must share; a new site has none."""

    def __init__(
        self, label: Label, samples: int, links: Mapping[str, Link], heard: Iterable[str] = ()
    ) -> None:
        self.label = label
        self.samples = whole_number("the number of samples", samples, MIN_SAMPLES, MAX_SAMPLES)
        self.gathered = 0
        self.idle_s = 0  # since the latest sample
        self.wanted: dict[str, Link] = {}  # for the receivers, under the names they go by
        self._taught = links
        self._heard = dict.fromkeys(heard)
        self._links = dict(links)
        self._seconds: list[dict[str, list]] = []
        self._kept: Counter[str] = Counter()
        self._packets: Counter[str] = Counter()
        self._changes: dict[str, str] = {}
        self._size_bytes = 0
        self.add({})

    @property
    def complete(self) -> bool:
        return self.gathered >= self.samples or self._size_bytes > MAX_BYTES

    def add(self, observations: Mapping[str, "Observation"]) -> None:
        """Take the next second."""
        self._heard |= dict.fromkeys(observations)
        names = pair(self._heard, self._taught or self._heard)
        second = {}
        for heard, name in names.items():
            seen = observations.get(heard)
            if seen and seen.sample and seen.link and self._accepts(name, seen.link):
                packed = second[name] = pack_sample(seen.sample)
                self._kept[name] += 1
                self._packets[name] += len(seen.sample.t)
                self._size_bytes += sum(len(array[-1]) for array in packed)
        self.gathered += bool(second)
        self.idle_s = 0 if second else self.idle_s + 1
        if second or (self._seconds and self.idle_s <= HOLD_S + 1):  # Longer gaps are all alike.
            self._seconds.append(second)
        self.wanted = {h: self._links[name] for h, name in names.items() if self._settled(name)}

    def obstacle(self) -> str:
        """Why samples are not coming."""
        if self._changes:
            changes = "; ".join(f"receiver {name} has {c}" for name, c in self._changes.items())
            advice = "teach the site anew with --fresh" if self._taught else "try again"
            return f"the link changed: {changes}. Change it back, or {advice}"
        if self._taught and self._heard and not self.wanted:
            heard, taught = (", ".join(names) for names in (self._heard, self._taught))
            return f"the site was taught with receivers {taught}, not {heard}; try --fresh"
        return f"too few seconds had usable packets; {MORE_PACKETS}"

    def finish(self, method: Method, force: bool = False) -> Gathered:
        """What was gathered, if it is fit to teach. `force` accepts movement in an empty room."""
        if self.gathered < MIN_SAMPLES:
            raise UserError(
                f"got {self.gathered} samples (seconds of signal) of {self.label}, "
                f"and needs at least {MIN_SAMPLES}: {self.obstacle()}"
            )
        warnings = self._shortfall()
        links = self._sound_links(warnings)
        seconds = [{n: packed for n, packed in s.items() if n in links} for s in self._seconds]
        warnings += check_movement(method, self.label, seconds, links, force)
        return Gathered(self.label, links, seconds, self._size_bytes, warnings)

    def _settled(self, name: str) -> bool:
        return name in self._taught or self._kept[name] >= MIN_SAMPLES

    def _accepts(self, name: str, link: Link) -> bool:
        first = self._links.setdefault(name, link)
        if link.fits(first):
            self._changes.pop(name, None)
        elif self._settled(name):
            self._changes[name] = ", ".join(link.changes(first))
        else:  # The receiver began on a stray.
            for second in self._seconds:
                second.pop(name, None)
            self._links[name], self._kept[name], self._packets[name] = link, 0, 0
            self.gathered = sum(map(bool, self._seconds))
        return name not in self._changes

    def _shortfall(self) -> list[str]:
        if self.gathered >= self.samples:
            return []
        if self._size_bytes > MAX_BYTES:
            why = f"a label holds at most {MAX_BYTES >> 20} MB"
        else:
            why = self.obstacle() if self._changes else "the recording ended"
        return [f"only {self.gathered} of {self.samples} samples: {why}"]

    def _sound_links(self, warnings: list[str]) -> dict[str, Link]:
        """The receivers that gave enough. A site's own all must; a new site does without some."""
        faults = {name: fault for name in self._links if (fault := self._fault(name))}
        if faults and (self._taught or len(faults) == len(self._links)):
            raise UserError("; ".join(faults.values()))
        warnings += [f"left out of the site: {fault}" for fault in faults.values()]
        links = {name: link for name, link in self._links.items() if name not in faults}
        for name in links:
            if (rate := self._packets[name] / self._kept[name]) < GOOD_RATE_HZ:
                warnings.append(f"receiver {name} gave {rate:.0f} packets a second; more is better")
        if self._taught and (extra := [name for name in self._heard if name not in self.wanted]):
            warnings.append(f"not part of this site: receiver {', '.join(extra)}; see --fresh")
        return links

    def _fault(self, name: str) -> str | None:
        kept = self._kept[name]
        if kept < self.gathered / 3:
            why = self.obstacle() if name in self._changes else "it is missing or mostly silent"
            return f"receiver {name} gave {kept} of {self.gathered} samples: {why}"
        if (rate := self._packets[name] / kept) < MIN_RATE_HZ:
            return (
                f"receiver {name} gave too few packets, {rate:.1f} a second where "
                f"{MIN_RATE_HZ} is the least; {MORE_PACKETS}"
            )
        return None
