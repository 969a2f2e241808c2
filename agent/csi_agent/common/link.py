"""What must stay the same for one second of CSI to be comparable with another."""

import re
from array import array
from typing import Annotated, Any, NamedTuple, TypedDict

from csi_agent.common.schema import Name, Within, check
from csi_agent.errors import UserError, quoted


class _Described(TypedDict):
    radio: Name
    channel: Annotated[int, Within(0, 65535)]
    width_mhz: Annotated[int, Within(0, 65535)]
    sender: str | None
    antennas: list[Annotated[int, Within(0, 255)]]
    streams: Annotated[int, Within(1, 255)]
    tones: list[Annotated[float, Within(-65535, 65535)]]


class Link(NamedTuple):
    radio: str
    channel: int  # 0 when the radio does not say
    width_mhz: int
    sender: int  # 0 when the radio does not say
    antennas: tuple[int, ...]
    streams: int
    tones: bytes  # a Sample's float32 tones, in a form that hashes

    def fits(self, taught: "Link") -> bool:
        return self == taught or not self.changes(taught)

    def changes(self, taught: "Link") -> list[str]:
        """How this differs from the taught link, in words. What is unknown never differs."""
        now, then = self._words(), taught._words()
        changed = [key for key in now if now[key] and then[key] and now[key] != then[key]]
        words = [f"{key} {now[key]} (taught: {then[key]})" for key in changed]
        return words or ["other tones than those taught"] * (self.tones != taught.tones)

    def __str__(self) -> str:
        return ", ".join(f"{key} {value}" for key, value in self._words().items() if value)

    def _words(self) -> dict[str, str | int | None]:
        return {
            "radio": self.radio,
            "channel": self.channel,
            "width": f"{self.width_mhz} MHz",
            "sender": format_sender(self.sender),
            "antennas": "+".join(map(str, self.antennas)),
            "streams": self.streams,
        }

    def to_map(self) -> dict[str, Any]:
        return self._asdict() | {
            "sender": format_sender(self.sender),
            "antennas": list(self.antennas),
            "tones": array("f", self.tones).tolist(),
        }

    @classmethod
    def from_map(cls, fields: Any) -> "Link":
        found = check(fields, _Described, "the link")
        return cls(**found)._replace(
            sender=0 if found["sender"] is None else parse_sender(found["sender"]),
            antennas=tuple(found["antennas"]),
            tones=array("f", found["tones"]).tobytes(),
        )


def parse_sender(text: str) -> int:
    if not re.fullmatch(r"[0-9a-f]{2}([:-]?[0-9a-f]{2}){5}", text.strip().lower()):
        raise UserError(f"the sender is {quoted(text)}; expected an address like a4:cf:12:33:a5:dd")
    return int(re.sub("[:-]", "", text), 16)


def format_sender(sender: int) -> str | None:
    return sender.to_bytes(8, "big")[2:].hex(":") if sender else None
