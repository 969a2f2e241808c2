"""Collects one lesson's samples, live or from files, leaving out those that would spoil it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from csi_agent.common import losses
from csi_agent.common.label import EMPTY, Label
from csi_agent.common.link import Link
from csi_agent.common.schema import whole_number
from csi_agent.errors import Refused
from csi_agent.sensing.features.recent import HOLD_S
from csi_agent.sensing.pairing import Members, board_of, pair
from csi_agent.sensing.receiver import Observation
from csi_agent.teaching.movement import Level, Motion
from csi_agent.teaching.site.packing import pack_sample

SAMPLES, MIN_SAMPLES, MAX_SAMPLES = 50, 5, 3600
MAX_BYTES = 256 << 20
MIN_RATE_HZ, GOOD_RATE_HZ = 3, 10
BRIEF_S = 2  # With no more movement than this, a very short lesson is kept whole, not refused.
LEAST_QUIET = 0.4  # the share of an empty room's seconds that must be free of movement


@dataclass(frozen=True, eq=False)
class Gathered:
    label: Label
    links: dict[str, Link]
    seconds: list[dict[str, list]]  # consecutive; each receiver's packed sample
    levels: dict[str, Level]
    size_bytes: int
    warnings: list[str]
    objection: str | None = None  # why it is kept only if the user insists

    @property
    def samples(self) -> int:
        return sum(map(bool, self.seconds))


class Gathering:
    """`links` are the site's, which the samples must share; a new site has none.

    Seconds of movement in an empty room are left out. If `patient`, others take their place.
    `members` are a room's boards, in a home. Those that are new to the site are added to it.
    """

    def __init__(
        self,
        label: Label,
        samples: int,
        links: Mapping[str, Link],
        heard: Iterable[str] = (),
        patient: bool = True,
        members: Members | None = None,
    ) -> None:
        if members is not None:
            links = {n: link for n, link in links.items() if board_of(n) in members.values()}
        self.label = label
        self.samples = whole_number("the number of samples", samples, MIN_SAMPLES, MAX_SAMPLES)
        self.seen = 0  # seconds with a sample
        self.left_out = 0  # those of them that hold movement
        self.idle_s = 0  # since the latest sample
        self.wanted: dict[str, Link] = {}  # the link to follow, by each receiver's present name
        self._patient = patient
        self._members = members
        self._taught = links
        self._heard = dict.fromkeys(heard)
        self._links = dict(links)
        self._seconds: list[dict[str, list]] = []
        self._motions: dict[str, Motion] = {}
        self._kept: Counter[str] = Counter()
        self._packets: Counter[str] = Counter()
        self._changes: dict[str, str] = {}
        self._arrived = 0
        self._losses: Counter[str] = Counter()
        self._size_bytes = 0
        self.add({})

    @property
    def gathered(self) -> int:
        return self.seen - self.left_out if self._patient else self.seen

    @property
    def complete(self) -> bool:
        hopeless = self.seen >= self.samples and self.left_out > (1 - LEAST_QUIET) * self.seen
        return self.gathered >= self.samples or hopeless or self._size_bytes > MAX_BYTES

    def add(self, observations: Mapping[str, Observation]) -> None:
        """Take the next second."""
        self._heard |= dict.fromkeys(observations)
        for each in observations.values():
            self._arrived += each.packets
            self._losses.update(each.losses)
        names = pair(self._heard, self._taught or self._heard, self._members)
        samples = {
            name: seen.sample
            for heard, name in names.items()
            if (seen := observations.get(heard))
            and seen.sample
            and seen.link
            and self._accepts(name, seen.link)
        }
        self.seen += bool(samples)
        self.idle_s = 0 if samples else self.idle_s + 1
        if samples or (self._seconds and self.idle_s <= HOLD_S + 1):  # A longer gap acts the same.
            second = {}
            for name, sample in samples.items():
                packed = second[name] = pack_sample(sample)
                self._kept[name] += 1
                self._packets[name] += len(sample.t)
                self._size_bytes += sum(len(array[-1]) for array in packed)
                if name not in self._motions:
                    self._motions[name] = Motion(len(self._seconds))
            for name, motion in self._motions.items():
                motion.push(samples.get(name))
            self._seconds.append(second)
        # A long lesson is judged less often, so that its cost grows no faster than its length.
        due = self.seen % (self.seen // 100 + 1) == 0 or self.gathered >= self.samples
        if samples and due:
            self.left_out = int(self._movement(self._motions).sum())
        self.wanted = {h: self._links[name] for h, name in names.items() if self._settled(name)}

    def refusal(self, found: str) -> Refused:
        """A refusal that says what was `found`, and then why samples did not come."""
        why, cause = self._obstacle()
        return Refused(f"{found}: {why}.", cause)

    def finish(self) -> Gathered:
        """What was gathered, if there is enough signal in it to teach."""
        if self.seen < MIN_SAMPLES:
            raise self.refusal(
                f"Got {self.seen} samples (seconds of signal) of {self.label}, "
                f"and needs at least {MIN_SAMPLES}"
            )
        warnings: list[str] = []
        links = self._sound_links(warnings)
        moved, objection = self._movement(links), None
        left_out = int(moved.sum())
        if self.seen - left_out < max(MIN_SAMPLES, LEAST_QUIET * self.seen):
            found = f"There was movement in {left_out} of the empty room's {self.seen} seconds."
            if left_out > BRIEF_S:
                objection = found
            else:
                warnings.append(found)
            moved[:] = False
        elif left_out:
            warnings.append(f"Left out {left_out} s in which there was movement.")
        seconds = [
            {} if is_out else {name: packed for name, packed in second.items() if name in links}
            for second, is_out in zip(self._seconds, moved, strict=True)
        ]
        # Somebody who sits shows in the seconds that were left out, so the level counts them too.
        levels = {name: level for name in links if (level := self._motions[name].level())}
        if not self.complete or self._size_bytes > MAX_BYTES:
            warnings.append(self._shortfall(sum(map(bool, seconds))))
        return Gathered(self.label, links, seconds, levels, self._size_bytes, warnings, objection)

    def _movement(self, receivers: Iterable[str]) -> np.ndarray:
        """Which of the seconds to leave out."""
        if self.label != EMPTY:
            return np.zeros(len(self._seconds), bool)
        moved = np.any([self._motions[name].moved() for name in receivers], 0)
        return moved & np.array([*map(bool, self._seconds)])

    def _settled(self, name: str) -> bool:
        """Whether this receiver's link is fixed, by the site or by enough samples."""
        return name in self._taught or self._kept[name] >= MIN_SAMPLES

    def _accepts(self, name: str, link: Link) -> bool:
        first = self._links.setdefault(name, link)
        if link.fits(first):
            self._changes.pop(name, None)
        elif self._settled(name):
            self._changes[name] = ", ".join(link.changes(first))
        else:  # Its first few seconds were a passing sender's, so begin again.
            for second in self._seconds:
                second.pop(name, None)
            self._links[name], self._kept[name], self._packets[name] = link, 0, 0
            self._motions.pop(name, None)
            self.seen = sum(map(bool, self._seconds))
        return name not in self._changes

    def _obstacle(self) -> tuple[str, str]:
        """Why samples do not come: in words, and as a refusal's cause."""
        if self._changes:
            changes = "; ".join(f"receiver {name} has {c}" for name, c in self._changes.items())
            advice = "start afresh" if self._taught else "try again"
            cause = "link_changed" if self._taught else "no_signal"
            return f"the link changed: {changes}. Change it back, or {advice}", cause
        if self._taught and self._heard and not self.wanted:
            heard, taught = (", ".join(names) for names in (self._heard, self._taught))
            return f"the site was taught with receivers {taught}, not {heard}", "link_changed"
        if why := losses.explain(self._losses, self._arrived):
            return f"most packets cannot be used. {why}".rstrip("."), "no_signal"
        return "too few seconds had usable packets", "no_signal"

    def _shortfall(self, kept: int) -> str:
        if self._size_bytes > MAX_BYTES:
            why = f"a visit holds at most {MAX_BYTES >> 20} MB"
        else:
            why = self._obstacle()[0] if self._changes else "the recording ended"
        return f"Got only {kept} of {self.samples} samples: {why}."

    def _sound_links(self, warnings: list[str]) -> dict[str, Link]:
        """The receivers that gave enough. The others keep what they were taught before."""
        faults = {name: fault for name in self._links if (fault := self._fault(name))}
        relinked = self._changes.keys() & self._taught.keys() & faults.keys()
        if faults and (relinked or len(faults) == len(self._links)):
            raise Refused(" ".join(faults.values()), self._obstacle()[1])
        whole = "this lesson" if self._taught else "the site"
        warnings += [f"{fault} It was left out of {whole}." for fault in faults.values()]
        links = {name: link for name, link in self._links.items() if name not in faults}
        for name in links:
            if (rate := self._packets[name] / self._kept[name]) < GOOD_RATE_HZ:
                warnings.append(
                    f"Receiver {name} gave {int(rate)} packets a second; more is better."
                )
        if self._taught and (extra := [name for name in self._heard if name not in self.wanted]):
            warnings.append(
                f"Not part of this site until it starts afresh: receiver {', '.join(extra)}."
            )
        return links

    def _fault(self, name: str) -> str | None:
        kept = self._kept[name]
        if kept < self.seen / 3:
            why = self._obstacle()[0] if name in self._changes else "it is missing or mostly silent"
            return f"Receiver {name} gave {kept} of {self.seen} samples: {why}."
        if (rate := self._packets[name] / kept) < MIN_RATE_HZ:
            return (
                f"Receiver {name} gave too few packets, {rate:.1f} a second where "
                f"{MIN_RATE_HZ} is the least."
            )
        return None
