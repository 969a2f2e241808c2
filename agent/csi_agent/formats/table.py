"""ESP32 packets as scripts keep them: tables and JSON lines, read by the names of their fields.

The first rows show which named column is what, and in which units. C then reads every row.
"""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from csi_agent.batch import Layout
from csi_agent.formats import clocks, esp32, names, values
from csi_agent.formats.decoder import StreamDecoder
from csi_agent.formats.sheet import Column, Sheet
from csi_agent.formats.tones import Kind
from csi_agent.native import ffi, lib

MOST_BOARDS_AT_FIRST = 16


class Decoder(StreamDecoder):
    layout_of = staticmethod(esp32.layout_of)

    def __init__(self, head: bytes, found: Sheet) -> None:
        super().__init__()
        self._table = table = ffi.new("struct table *")
        self._array = values.choose(found, table)
        _choose_fields(found.columns, self._array, table)
        boards = _cells_of(found.columns, lib.ROLE_BOARD)
        self._mixed = len(set(boards)) > 1
        self.own_clock = clocks.choose(head, found, boards, table)
        self._layouts: dict[bytes, Layout] = {}

        columns = found.columns
        if found.separator is None:
            columns = [column for column in columns if column.role != lib.ROLE_NONE]
        self._columns = ffi.new("struct column[]", _described(columns))
        self._text = ffi.new(
            "char[]", found.header or "".join(f"{c.title}\0" for c in columns).encode()
        )
        table.columns, table.column_count, table.spill = self._columns, len(columns), found.spill
        if found.separator is None:
            table.keys = self._text
        else:
            table.separator = found.separator[0]
            table.header, table.header_size = self._text, len(found.header)

    def scan(self, state: Any, data: bytes, size: int) -> int:
        return lib.table_scan(state, self._table, data, size)

    def _is_whole_line(self, rest: bytes) -> bool:
        return True

    def _layout(self, kind: bytes) -> Layout:
        if kind not in self._layouts:
            fields = Kind.unpack(kind)
            layout = self._array.layout(fields, super()._layout(kind))
            if fields.board > 1 or (fields.board and self._mixed):
                name = ffi.string(self._table.boards[fields.board - 1]).decode(errors="replace")
                layout = replace(layout, board=re.sub(r"[^\w.:-]+", "-", name))
            self._layouts[kind] = layout
        return self._layouts[kind]


def _described(columns: list[Column]) -> list[tuple]:
    """As C's `struct column`."""
    described, run, is_straight = [], 0, True
    for column, following in zip(columns[::-1], [None, *columns[:0:-1]], strict=True):
        follows = following and (following.role, following.place) == (column.role, column.place + 1)
        is_straight = not run or (is_straight and bool(follows))
        run = run + 1 if column.place >= 0 else 0
        described.append((column.role, column.decimal[0], run, is_straight, column.place))
    return described[::-1]


def _choose_fields(columns: list[Column], array: values.Array, table: Any) -> None:
    free = [column for column in columns if column.role == lib.ROLE_NONE and column.cells]
    named = [(field, n) for n, c in enumerate(free) if (field := names.field_of(c.name))]
    guesses = [
        ((lib.ROLE_SENDER if column.holds_addresses else lib.ROLE_RSSI, 99), n)  # after any name
        for n, column in enumerate(free)
        if not column.title and (column.holds_addresses or column.holds_levels)
    ]
    taken = set()
    for (role, _), n in sorted(named + guesses):
        column = free[n]
        if role in taken or column.role != lib.ROLE_NONE:
            continue
        if _could_be(role, column, array, table):
            column.role = role
            taken.add(role)


def _could_be(role: int, column: Column, array: values.Array, table: Any) -> bool:
    cells = column.cells
    if role == lib.ROLE_BOARD:  # Some of its names are also given to counters.
        return len(set(cells)) <= min(max(len(cells) // 2, 1), MOST_BOARDS_AT_FIRST)
    if role == lib.ROLE_SENDER:
        return column.holds_addresses or len(set(cells)) <= max(len(cells) // 2, 1)
    column.decimal = b"," if b"," in column.typical else b"."
    if role == lib.ROLE_LENGTH:
        ((length, _),) = Counter(column.numbers()).most_common(1)
        count = array.rows.shape[1]
        table.values_per_length = next((k for k in (1, 2, 0.5) if count == k * length), 0)
        return table.values_per_length > 0
    return True


def _cells_of(columns: list[Column], role: int) -> list[bytes]:
    return next((column.cells for column in columns if column.role == role), [])
