"""Delimited text as columns. Values with a column each are joined into one cell."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import itemgetter

import numpy as np

from csi_agent.formats.tables import names
from csi_agent.formats.tables.cells import (
    BLOCK_ROWS,
    FEWEST_VALUES,
    LONGEST_ROW,
    SAMPLE_ROWS,
    Block,
    holds_values,
)

HEADER_WITHIN = 200  # Only so many of the other lines, such as a board's boot log, are tried.
_DIALECTS = {
    mark: csv.reader([], delimiter=mark, skipinitialspace=True).dialect for mark in " \t;|,"
}
_ENCLOSED = re.compile(r'"[^"]*"|\[[^][]*\]')
_BRACKETED = re.compile(r"\[[^][]*(?:\[[^][]*\][^][]*)*\]")
_NUMBER = re.compile(r"(?<![^\W_])-\d{1,9}|\d{1,9}")
# NumPy breaks a long array into lines, and indents all but the first.
_WRAPPED_ARRAY = re.compile(r"\[[-+\d.ej, ]+\r?\n ")
_WRAP = re.compile(r"\r?\n(?= +[-\d])")


class Delimited:
    def __init__(self, head: str) -> None:
        self._is_wrapped = _WRAPPED_ARRAY.search(head) is not None
        rows: list[str] = []
        others: list[str] = []
        for line in self._lines([head]):
            is_row = holds_values(line) and (len(rows) > 2 or not _counts_columns(line))
            (rows if is_row else others).append(line)
            if len(rows) == SAMPLE_ROWS:
                break
        self.header, self.separator, titles, self._wide = _header(others, rows or [""])
        groups = _numbered(titles)
        if len(groups) == 1:  # Values in adjacent columns are taken as one cell, which is quicker.
            ((title, places),) = groups.items()
            if places == list(range(places[0], places[-1] + 1)):
                titles[places[0] : places[-1] + 1], self._wide, groups = [title], places[0], {}
        self._width, grouped = len(titles), set(chain(*groups.values()))
        self._places = [[n] for n in range(len(titles)) if n not in grouped]
        titles = [titles[n] for (n,) in self._places] + list(groups)
        self._places += groups.values()
        self.first_rows, self.columns = rows, self._block(rows).columns(titles)

    def blocks(self, pieces: Iterable[str]) -> Iterator[Block]:
        lines = (line for line in self._lines(pieces) if line != self.header)
        while some := list(islice(lines, BLOCK_ROWS)):
            yield self._block(some)

    def _lines(self, pieces: Iterable[str]) -> Iterator[str]:
        rest = ""
        for piece in chain(pieces, [None]):
            text = rest + (piece or "")
            text = _WRAP.sub("", text) if self._is_wrapped else text
            # The last line waits for the next piece, which may continue it or its wrapped array.
            end = len(text) if piece is None else max(map(text.rstrip().rfind, "\r\n")) + 1
            yield from filter(None, text[:end].replace("\r", "\n").split("\n"))
            rest = text[end:][-LONGEST_ROW:]

    def _block(self, lines: list[str]) -> Block:
        rows = list(map(self._cells, lines))

        def column(place: int) -> list[str]:
            cells = map(itemgetter(*self._places[place]), rows)
            return list(map(_joined, cells) if len(self._places[place]) > 1 else cells)

        return Block(lines, column)

    def _cells(self, line: str) -> list[str]:
        separator, wide, width = self.separator, self._wide, self._width
        if wide is None:
            cells = split(line, separator)
        elif '"' in line or separator != ",":
            cells = split(line, separator)
            end = max(len(cells) - (width - wide - 1), wide)
            cells[wide:end] = [_joined(cells[wide:end])]
        else:
            cells = line.split(",", wide)
            if after := width - wide - 1:
                cells += cells.pop().rsplit(",", after)
        return cells if len(cells) == width else (cells + [""] * width)[:width]


def split(line: str, separator: str) -> list[str]:
    """One line's cells. A list in brackets is one cell, and a lost quote spoils only this line."""
    if (bracket := line.find("[")) >= 0 and line.count('"', 0, bracket) % 2 == 0:
        line = _BRACKETED.sub(r'"\g<0>"', line)
    try:
        return next(csv.reader([line], _DIALECTS[separator]))
    except csv.Error:
        return []


def titles_of(header: str) -> list[str]:
    header = header.lstrip("# ")
    cells = header.split(_separator_of(header)) if "[" in header else None
    return [cell.strip(" \"'") for cell in cells or split(header, _separator_of(header))]


def _separator_of(line: str) -> str:
    bare = _ENCLOSED.sub("", line)
    return max(_DIALECTS, key=lambda mark: bare.count(mark) if mark != " " else 0)


def _joined(cells: Iterable[str]) -> str:
    return " ".join(cells).replace(",", ".")


def _counts_columns(line: str) -> bool:
    """Whether its numbers mostly rise or mostly fall, as in a header of `csi_0,csi_1,...`."""
    numbers = list(map(int, _NUMBER.findall(line)))
    if 3 * len(set(numbers)) < max(len(numbers), 3 * FEWEST_VALUES):
        return False
    steps = np.diff(numbers)
    return bool(max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.9)


def _numbered(titles: list[str]) -> dict[str, list[int]]:
    """The places of numbered titles (`amp_0`, `amp_1`, ...), under their common part (`amp`)."""
    groups: dict[str, list[tuple[int, int]]] = {}
    for place, title in enumerate(titles):
        for found in _NUMBER.finditer(title[:80]):
            shared = f"{title[: found.start()]} {title[found.end() :]}".strip(" _[]()")
            groups.setdefault(shared, []).append((int(found[0]), place))
    return {
        shared: [place for _, place in sorted(members)]
        for shared, members in groups.items()
        if len(members) >= FEWEST_VALUES
    }


def _header(others: list[str], rows: list[str]) -> tuple[str, str, list[str], int | None]:
    """The header, the separator, the titles, and the place of a wide column, if there is one.

    A wide column, as `data` in `time,data`, takes all the cells that the other titles leave over.
    """
    known = {line: _known_names(line) for line in reversed(others[-HEADER_WITHIN:])}
    for header in sorted(filter(known.get, known), key=lambda line: -known[line]):
        separator, titles = _separator_of(header), titles_of(header)
        row, first = _typical(rows, separator)[0], names.parse(titles[0])
        if len(row) > len(titles) and row[0].startswith("CSI") and (first.is_time or first.field):
            titles.insert(0, "")  # Only the rows start with the firmware's mark.
        if _numbered(titles):
            return header, separator, titles, None
        if len(row) >= len(titles) + FEWEST_VALUES:
            wide = max(range(len(titles)), key=lambda n: (*_sounds_like_values(titles[n]), n))
            return header, separator, titles, wide
        titles_over_arrays = (t for t, cell in zip(titles, row, strict=False) if holds_values(cell))
        if any(len(row) == len(titles) or names.parse(t).is_csi for t in titles_over_arrays):
            return header, separator, titles + [""] * (len(row) - len(titles)), None
    separator = _separator_of(rows[len(rows) // 2])
    typical = _typical(rows, separator)
    if start := _after_length(typical):
        return "", separator, [*[""] * (start - 1), "len", "data"], start
    return "", separator, [""] * len(typical[0]), None


def _known_names(line: str) -> int:
    """How many of its titles we know: the likeliest header has the most."""
    titles = titles_of(line)
    groups = _numbered(titles)
    grouped = set(chain(*groups.values()))
    found = map(names.parse, [*groups, *(t for n, t in enumerate(titles) if n not in grouped)])
    return sum(bool(name.is_csi or name.is_time or name.field) for name in found) + ("" in groups)


def _sounds_like_values(title: str) -> tuple[bool, bool]:
    name = names.parse(title)
    return name.is_csi and not (name.is_time or name.field), not (name.is_time or name.field)


def _typical(rows: list[str], separator: str) -> list[list[str]]:
    """Those of the first rows that have the commonest number of cells."""
    cells = [split(row, separator) for row in rows[:16]]
    ((size, _),) = Counter(map(len, cells)).most_common(1)
    return [row for row in cells if len(row) == size]


def _after_length(rows: list[list[str]]) -> int:
    """Where bare values start, if a field before them gives their number in every row; else 0."""
    size = len(rows[0]) - (rows[0][-1:] == [""])
    start, count = size % 64, size - size % 64
    lengths = {row[start - 1].strip() for row in rows} if start and count else set()
    return start if len(rows) > 1 and lengths in ({str(count)}, {str(count // 2)}) else 0
