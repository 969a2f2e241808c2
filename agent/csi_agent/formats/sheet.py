"""The first rows of a text file as columns, whether it is a table or JSON lines."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from string import ascii_letters, digits

from csi_agent.formats import names
from csi_agent.native import ffi, lib

ROWS = 32
FEWEST_VALUES = 12
MOST_CELLS = 8192
HEADER_WITHIN = 200  # other lines of the first rows, since a board logs its start between them
_SEPARATORS = b"\t;|,"
_TOKENS = bytes.maketrans(b"123456789,;|\t([", b"000000000      ")
_WORDS = bytes.maketrans(f"{ascii_letters}{digits}+/".encode(), b"a" * 64)
_LONG_WORD = b"a" * 48  # of hex or base64
# A header that numbers its columns, upwards or downwards.
_COUNTING = re.compile(
    b"|".join(rb"[^\d.]+".join(b"%d" % n for n in range(1, 12)[::way]) for way in (1, -1))
)
_OBJECT = re.compile(rb"""\{\s*(["'])[^"']+\1\s*:""")
_MEMBER = re.compile(rb"""["']([^"']+)["'] *: *("[^"]*"|'[^']*'|\[[^{}:]*\]|[^\s,{}\[]+)""")
_ADDRESS = re.compile(rb'[ "]*(?:[0-9a-fA-F]{2}[:-]){5}[0-9a-fA-F]{2}[ "]*')
_WRAPPED = re.compile(rb"\r?\n(?= +[-\d])")
_ENCLOSED = re.compile(rb'"[^"]*"|\[[^]]*\]')


@dataclass(slots=True)
class Column:
    title: str
    cells: list[bytes]
    role: int = lib.ROLE_NONE
    decimal: bytes = b"."
    place: int = -1
    name: names.Name = field(init=False)

    def __post_init__(self) -> None:
        self.name = names.parse(self.title)

    @property
    def typical(self) -> bytes:
        return self.cells[len(self.cells) // 2] if self.cells else b""

    @property
    def holds_addresses(self) -> bool:
        return _ADDRESS.fullmatch(self.typical) is not None

    @property
    def holds_levels(self) -> bool:
        """Whether these could be a signal's dBm."""
        return all(-100 < number < -5 for number in self.numbers())

    def numbers(self) -> list[float]:
        return [lib.table_number(cell, len(cell), self.decimal[0]) for cell in self.cells]


@dataclass
class Sheet:
    columns: list[Column]
    separator: bytes | None  # None for JSON
    header: bytes = b""  # empty if none fits the rows
    spill: int = -1


def read(head: bytes, rows: int = ROWS) -> Sheet | None:
    """None if no line holds many values."""
    if b"[" in head and b"\n " in head:
        head = _WRAPPED.sub(b"", head) if _is_wrapped(head) else head
    sample: list[bytes] = []
    others: list[bytes] = []
    for line in head.removeprefix(b"\xef\xbb\xbf").splitlines():
        is_row = _holds_values(line) and (len(sample) > 2 or not _COUNTING.search(line))
        (sample if is_row else others).append(line)
        if len(sample) == rows:
            break
    if not sample:
        return None
    if _OBJECT.search(sample[len(sample) // 2]):
        return _from_json(sample)
    return _from_table(others[-HEADER_WITHIN:], sample)


def split(line: bytes, separator: bytes) -> list[bytes]:
    if separator != b" " and not (b'"' in line or b"[" in line or b"(" in line or b"{" in line):
        return line.split(separator)
    ends = ffi.new("int[]", MOST_CELLS)
    count = lib.table_split(line, len(line), separator[0], ends, MOST_CELLS)
    return [line[start + 1 : end] for start, end in pairwise([-1, *ffi.unpack(ends, count)])]


def separator_of(line: bytes) -> bytes:
    bare = _ENCLOSED.sub(b"", line)
    counts = {bytes([mark]): bare.count(mark) for mark in _SEPARATORS}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else b" "


@lru_cache(maxsize=16)
def titles_of(header: bytes, separator: bytes) -> tuple[str, ...]:
    return tuple(cell.decode(errors="replace").strip(" \"'#") for cell in split(header, separator))


def _is_wrapped(head: bytes) -> bool:
    return re.search(rb"\[[-+\d.e, ]+\r?\n ", head) is not None


def _holds_values(line: bytes) -> bool:
    numbers = line.translate(_TOKENS, b"-+\"'\xe2\x88\x92").count(b" 0")
    return numbers >= FEWEST_VALUES or _LONG_WORD in line.translate(_WORDS)


def _from_json(lines: list[bytes]) -> Sheet:
    cells: dict[bytes, list[bytes]] = {}
    for line in lines:
        for key, value in _MEMBER.findall(line):
            cells.setdefault(key, []).append(value.strip(b"\"'"))
    return Sheet([Column(key.decode(errors="replace"), cells[key]) for key in cells], None)


def _from_table(others: list[bytes], lines: list[bytes]) -> Sheet:
    for header in _headers(others):
        separator = separator_of(header)
        titles, rows = list(titles_of(header, separator)), _alike(lines, separator)
        if rows[0][0].strip(b' "').startswith(b"CSI") and _lacks_mark(titles, rows[0]):
            titles.insert(0, "")
        surplus, spill = len(rows[0]) - len(titles), -1
        if surplus >= FEWEST_VALUES and names.parse(titles[-1]).number is None:
            spill = max(range(len(titles)), key=lambda n: (*_promise(titles[n]), n))
            rows = [_spilled(row, spill, surplus) for row in rows]
        elif not _fits(titles, rows[0]):
            continue
        return Sheet(_columns(titles, rows), separator, header, spill)
    separator = separator_of(lines[len(lines) // 2])
    rows = _alike(lines, separator)
    if (spill := _after_length(rows)) < 0:
        return Sheet(_columns([], rows), separator)
    rows = [_spilled(row, spill, len(row) - spill - 1) for row in rows]
    return Sheet(_columns([*[""] * (spill - 1), "len", "data"], rows), separator, spill=spill)


def _headers(lines: list[bytes]) -> Iterator[bytes]:
    """The lines that could be the header, likeliest first."""
    scores = {}
    for line in reversed(lines):
        found = [names.parse(title) for title in titles_of(line, separator_of(line))]
        scores[line] = sum(
            name.is_known or (not name.plain and bool(name.number)) for name in found
        )
    return (line for line in sorted(scores, key=scores.__getitem__, reverse=True) if scores[line])


def _alike(lines: list[bytes], separator: bytes) -> list[list[bytes]]:
    """The rows that have the commonest number of cells."""
    rows = [split(line, separator) for line in lines]
    ((size, _),) = Counter(map(len, rows)).most_common(1)
    return [row for row in rows if len(row) == size]


def _lacks_mark(titles: list[str], row: list[bytes]) -> bool:
    first = names.parse(titles[0])
    return len(row) > len(titles) and (first.is_time or names.field_of(first) is not None)


def _fits(titles: list[str], row: list[bytes]) -> bool:
    """Columns may be missing at the end of either, but the values must be under their name."""
    if sum(names.parse(title).number is not None for title in titles) >= FEWEST_VALUES:
        return True
    arrays = [n for n, cell in enumerate(row) if len(cell) > 24 and _holds_values(cell)]
    return bool(arrays) and (
        len(titles) == len(row) or any(names.parse(t).is_csi for t in titles[arrays[0] :][:1])
    )


def _promise(title: str) -> tuple[bool, bool]:
    """How much a name sounds like the values."""
    name = names.parse(title)
    return name.is_csi and not name.is_time, not (name.is_time or names.field_of(name))


def _spilled(row: list[bytes], spill: int, surplus: int) -> list[bytes]:
    end = spill + surplus + 1
    return [*row[:spill], b" ".join(row[spill:end]), *row[end:]]


def _after_length(rows: list[list[bytes]]) -> int:
    """Where bare values start, if a field before them gives their number in every row; else -1."""
    size = len(rows[0]) - (not rows[0][-1].strip())
    for start in range(1, min(size - FEWEST_VALUES, 32) if len(rows) > 1 else 0):
        lengths = {row[start - 1].strip() for row in rows}
        count = size - start
        if count % 64 == 0 and lengths in ({b"%d" % count}, {b"%d" % (count // 2)}):
            return start
    return -1


def _columns(titles: list[str], rows: list[list[bytes]]) -> list[Column]:
    cells = list(zip(*rows, strict=True))
    padding = [()] * (len(titles) - len(cells))
    return [
        Column(titles[n] if n < len(titles) else "", list(column))
        for n, column in enumerate(cells + padding)
    ]
