"""How users name a source: `KIND[:ARGUMENT][,KEY=VALUE...]`."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from ipaddress import IPv4Address

from csi_agent.errors import UserError, quoted

OPTION_START = re.compile(r"(?:^|,)\s*([A-Za-z_]+)\s*=")
FILE_OPTION_START = re.compile(r",(chip|speed)=")  # All else is the path, such as count=3.dat.
INTERFACE = re.compile(r"[\w.-]{0,15}")
ADDRESS = re.compile(r"(?:(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[\w.-]+)):)?(?P<port>[0-9]{1,5})")


@dataclass(frozen=True)
class Spec:
    text: str
    kind: str
    argument: str  # empty when left out
    options: Mapping[str, str]

    @classmethod
    def parse(cls, text: str) -> "Spec":
        kind, *rest = re.split("[:,]", text.strip(), maxsplit=1)
        kind = kind.strip().lower()
        start = FILE_OPTION_START if kind == "file" else OPTION_START
        argument, *pairs = start.split("".join(rest))
        options = {
            key.lower(): value.strip() for key, value in zip(pairs[::2], pairs[1::2], strict=True)
        }
        return cls(text, kind, argument.strip(), options)

    def error(self, complaint: str) -> UserError:
        return UserError(f"source {self.text!r}: {complaint}")

    def allow(self, *options: str, argument: bool = True) -> None:
        """Refuse whatever this kind of source would ignore."""
        unknown = [key for key in self.options if key not in options]
        if self.argument and not argument:
            unknown.insert(0, self.argument)
        if unknown:
            takes = ", ".join(f"{key}=" for key in options) or "no options"
            raise self.error(f"{unknown[0]!r} is unknown; {self.kind} takes {takes}")

    def interface(self) -> str:
        if not INTERFACE.fullmatch(self.argument):
            raise self.error(f"{self.argument!r} is not an interface's name, such as wlan0")
        return self.argument

    def address(self, example: str, default: str = "") -> tuple[str, int]:
        """Where to listen, from `[HOST:]PORT`: on this host alone, unless a HOST is named."""
        address = ADDRESS.fullmatch(self.argument or default)
        if not address or not 0 < int(address["port"]) < 65536:
            raise self.error(f"expected PORT or HOST:PORT, as in {example}")
        return address["ipv6"] or address["host"] or "127.0.0.1", int(address["port"])

    def ipv4(self, text: str, example: str) -> IPv4Address:
        try:
            return IPv4Address("127.0.0.1" if text.lower() == "localhost" else text)
        except ValueError:
            raise self.error(f"{quoted(text)} is not an IPv4 address; expected {example}") from None

    def words(self, key: str) -> list[str]:
        """The parts of `KEY=A+B`; none if it is left out."""
        if key not in self.options:
            return []
        return re.split(r"[+,;\s]+", self.options[key].strip("+,; "))

    def boards_addresses(self, key: str, example: str) -> frozenset[str]:
        for address in (addresses := [self.ipv4(word, example) for word in self.words(key)]):
            if address.is_unspecified or address.is_multicast or address.is_reserved:
                raise self.error(f"{key}= has {address}; expected each board's own address")
        return frozenset(map(str, addresses))

    def choice(self, key: str, choices: Collection[str]) -> str | None:
        if key not in self.options:
            return None
        if (value := self.options[key].lower()) not in choices:
            raise self.error(f"{key} is {value!r}; expected one of {', '.join(choices)}")
        return value

    def integer(self, key: str, default: int, low: int, high: int) -> int:
        value = self.options.get(key, str(default))
        if not (re.fullmatch("[0-9]{1,12}", value) and low <= int(value) <= high):
            raise self.error(f"{key} is {value!r}; expected a whole number from {low} to {high}")
        return int(value)
