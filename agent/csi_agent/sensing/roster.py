"""The receivers of one room: which of the site's each one is, and how it is doing."""

from collections import Counter, deque
from collections.abc import Collection, Mapping

from csi_agent.common import losses
from csi_agent.common.link import Link, format_sender
from csi_agent.estimating.contract import Second
from csi_agent.report import ReceiverHealth, Signal
from csi_agent.sensing.features.recent import HOLD_S
from csi_agent.sensing.pairing import Members, board_of, pair
from csi_agent.sensing.receiver import Observation
from csi_agent.sensing.timeline import FORGET_S, MAX_RECEIVERS

RATE_S = 5
MAX_LOSS_REASONS = 32
_SILENCE = Observation()


class Health:
    def __init__(self) -> None:
        self.link: Link | None = None
        self.silent_s = HOLD_S + 1  # since the latest packet on its link
        self.fault: str | None = None  # not_taught or link_changed
        self.changes = ""
        self._used: deque[int] = deque(maxlen=RATE_S)
        self._sender: str | None = None
        self._link_words: str | None = None

    def update(self, seen: Observation, elapsed_s: int) -> None:
        self.silent_s = 0 if seen.used else self.silent_s + elapsed_s
        self._used.append(seen.used)

    def follow(self, link: Link) -> None:
        self.link = link
        self._sender, self._link_words = format_sender(link.sender), str(link)

    @property
    def state(self) -> str:
        if self.silent_s > HOLD_S:
            return "no_signal"
        return self.fault or ("late" if self.silent_s else "ok")

    def to_map(self) -> ReceiverHealth:
        return {
            "state": self.state,
            "rate_hz": _rate_hz(self._used),
            "silent_s": self.silent_s,
            "sender": self._sender,
            "link": self._link_words,
        }


class Roster:
    def __init__(self) -> None:
        self.heard: dict[str, Health] = {}  # in order of first appearance
        self.wanted: dict[str, Link] = {}  # the site's links, under the names that are heard
        self.relinked = False  # a receiver went over to another link in the latest second
        self.members: Members | None = None  # read at the next `expect`
        self._taught: Mapping[str, Link] = {}
        self._names: dict[str, str] = {}
        self._missing: list[str] = []
        self._packets = 0
        self._recent_packets: deque[int] = deque(maxlen=RATE_S)
        self._recent_losses: deque[list[dict[str, int]]] = deque(maxlen=RATE_S)
        self._losses: dict[str, int] = {}

    def expect(self, taught: Mapping[str, Link]) -> None:
        """Judge the receivers by a site's links; with none, any link will do."""
        self._taught = taught
        self._names = pair(self.heard, taught or self.heard, self.members)
        if self.members is None:
            self._missing = [name for name in taught if name not in self._names.values()]
        else:
            self.heard = {name: self.heard[name] for name in self._names}
            self._missing = sorted(self.members.keys() - map(board_of, self._names))
        self.wanted = {heard: taught[name] for heard, name in self._names.items() if name in taught}
        for heard, health in self.heard.items():
            wanted = self.wanted.get(heard)
            health.changes = (
                ", ".join(health.link.changes(wanted)) if health.link and wanted else ""
            )
            known = heard in self._names
            health.fault = ("link_changed" if health.changes else None) if known else "not_taught"

    def update(self, observations: Mapping[str, Observation], elapsed_s: int) -> Second:
        """Take the next second, and give the features that the site can use, under its names."""
        self._count(observations)
        changed = self.relinked = False
        for name in sorted(observations.keys() - self.heard.keys()):
            changed |= self._admit(name)
        for name, health in self.heard.items():
            seen = observations.get(name, _SILENCE)
            health.update(seen, elapsed_s)
            if seen.link and seen.link != health.link:
                changed, self.relinked = True, self.relinked or health.link is not None
                health.follow(seen.link)
        if gone := self._gone():
            changed, self.heard = True, {n: h for n, h in self.heard.items() if n not in gone}
        if changed:
            self.expect(self._taught)
        return {
            self._names[name]: features
            for name, health in self.heard.items()
            if not health.fault and (features := observations.get(name, _SILENCE).features)
        }

    @property
    def has_signal(self) -> bool:
        return any(not h.fault and h.silent_s <= HOLD_S for h in self.heard.values())

    def alive(self) -> list[str]:
        return [name for name, health in self.heard.items() if health.silent_s <= HOLD_S]

    def fault(self) -> str | None:
        """Why most of the latest packets were unusable, if they were."""
        lost = sum((Counter(each) for second in self._recent_losses for each in second), Counter())
        why = losses.explain(lost, sum(self._recent_packets))
        return why and f"Most packets cannot be used. {why}"

    def obstacle(self) -> tuple[str, str]:
        """The state and its reason, when there is no signal that the site can use."""
        if self.members == {}:
            return "no_signal", "This room has no board yet. Assign one to it."
        alive = {name: self.heard[name] for name in self.alive()}
        if changes := [f"receiver {n} has {h.changes}" for n, h in alive.items() if h.changes]:
            return "link_changed", _misfit("; ".join(changes))
        if alive and not self._names:
            taught = ", ".join(self._taught)
            return "link_changed", _misfit(f"its receivers are {taught}, not {', '.join(alive)}")
        if alive:
            found = f"CSI arrives only from {', '.join(alive)}, which the site was not taught with"
        else:
            found = "Usable CSI has stopped arriving" if self.heard else "No CSI has arrived yet"
        return "no_signal", self.fault() or f"{found}."

    def signal(self, changed: Collection[str] = ()) -> Signal:
        """`changed` are the site's receivers that no longer hear the room that they were taught."""
        receivers = {name: health.to_map() for name, health in self.heard.items()}
        for heard, name in self._names.items() if changed else ():
            if name in changed and receivers[heard]["state"] in ("ok", "late"):
                receivers[heard]["state"] = "room_changed"
        for name in self._missing:
            receivers.setdefault(name, {**Health().to_map(), "silent_s": None})
        return {
            "packets": self._packets,
            "rate_hz": _rate_hz(self._recent_packets),
            "losses": self._losses.copy(),
            "receivers": receivers,
        }

    def _count(self, observations: Mapping[str, Observation]) -> None:
        packets = 0
        for seen in observations.values():
            packets += seen.packets
            for reason, count in seen.losses.items():
                if reason in self._losses or len(self._losses) < MAX_LOSS_REASONS:
                    self._losses[reason] = self._losses.get(reason, 0) + count
        self._packets += packets
        self._recent_packets.append(packets)
        self._recent_losses.append([seen.losses for seen in observations.values() if seen.losses])

    def _gone(self) -> list[str]:
        """Silent strangers; and a site's only receiver, once it is heard under another name."""
        silent = [name for name, health in self.heard.items() if health.silent_s > HOLD_S]
        strangers = [name for name, health in self.heard.items() if health.fault == "not_taught"]
        if len(self._taught) == len(strangers) == 1 and strangers[0] not in silent:
            return silent
        return [name for name in silent if name in strangers]

    def _admit(self, name: str) -> bool:
        if len(self.heard) >= MAX_RECEIVERS:
            self.heard = {n: h for n, h in self.heard.items() if h.silent_s <= FORGET_S}
        if len(self.heard) < MAX_RECEIVERS:
            self.heard[name] = Health()
        return name in self.heard


def _rate_hz(packets: deque[int]) -> float:
    return round(sum(packets) / (len(packets) or 1), 1)


def _misfit(found: str) -> str:
    advice = "Change it back, or start afresh."
    return f"The signal no longer fits the site: {found}. {advice}"
