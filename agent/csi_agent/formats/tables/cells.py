"""Rows of text cells, and the cells that hold one number or address."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import compress
from math import nan
from string import ascii_letters, digits
from typing import NamedTuple

from csi_agent.formats.tables import names

BLOCK_ROWS = 1024
SAMPLE_ROWS = 256  # These first rows settle what each column holds.
LONGEST_ROW = 128 * 1024
FEWEST_VALUES = 12
ADDRESS = re.compile(r"(?:[0-9a-fA-F]{2}[:-]){5}[0-9a-fA-F]{2}")
_NUMBER_STARTS = bytes.maketrans(b"123456789,;|\t([", b"000000000      ")
_LETTERS = bytes.maketrans(f"{ascii_letters}{digits}+/".encode(), b"a" * 64)


class Block(NamedTuple):
    """Successive rows: the text of each, and a function that gives the cells of the nth column."""

    texts: list[str]
    column: Callable[[int], list[str]]

    def columns(self, titles: list[str]) -> list["Column"]:
        return [Column(n, names.parse(title), self.column(n)) for n, title in enumerate(titles)]


class Column(NamedTuple):
    place: int
    name: names.Name
    cells: list[str]  # of the first rows

    def only(self, rows: list[bool]) -> "Column":
        return self._replace(cells=list(compress(self.cells, rows)))


def is_long(cell: str) -> bool:
    """Whether it is long enough to hold an array."""
    return len(cell) > 2 * FEWEST_VALUES


def holds_values(text: str, fewest: int = FEWEST_VALUES) -> bool:
    """Whether it has many numbers, or a long word of hex or base64."""
    line = text.encode("ascii", "ignore")
    numbers = line.translate(_NUMBER_STARTS, b"-+\"'").count(b" 0")
    return numbers >= fewest or b"a" * 48 in line.translate(_LETTERS)


@lru_cache(maxsize=1024)
def number(cell: str, decimal: str = "") -> float:
    """NaN if it is no number. `decimal` is its decimal mark; other marks set off thousands."""
    decimal = decimal or ("," if "," in cell else ".")
    parts = (re.sub(r"[.,'\s]", "", part) for part in cell.split(decimal))
    try:
        return float(".".join(parts).replace("\u2212", "-"))
    except ValueError:
        return nan


@lru_cache(maxsize=1024)
def sender(cell: str) -> int:
    """The sender's address. A name or a number is hashed to a locally administered one."""
    cell = cell.strip()
    if not cell or ADDRESS.fullmatch(cell) or re.fullmatch(r"[0-9a-fA-F]{12}", cell):
        return int(re.sub("[:-]", "", cell) or "0", 16)
    address = 0
    for byte in cell.encode(errors="replace"):
        address = (131 * address + byte) % 2**32
    return 2 << 40 | address


def guessed_field(cells: list[str]) -> str | None:
    """The title for a column that has none, if its cells are plainly addresses or RSSI."""
    if ADDRESS.fullmatch(cells[len(cells) // 2].strip()):
        return "mac"
    return "rssi" if all(-100 < number(cell) < -5 for cell in cells) else None
