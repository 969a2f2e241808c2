"""ESP32 packets as scripts keep them: tables and JSON lines, read by the names of their fields.

The first rows show which named column is what, and in which units. C then reads every row.
"""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from math import pi
from typing import Any

import numpy as np

from csi_agent.batch import Layout
from csi_agent.errors import UserError
from csi_agent.formats import clocks, esp32, names, sheet
from csi_agent.formats.decoder import StreamDecoder
from csi_agent.formats.sheet import Column, Sheet
from csi_agent.formats.tones import Kind
from csi_agent.native import ffi, floats, lib

MOST_VALUES = 1024
MOST_BOARDS_AT_FIRST = 16
_HEX = re.compile(rb'[ "]*(?:(?:0x)?[0-9a-fA-F]{32,}|(?:(?:0x)?[0-9a-fA-F]{2}[ :,]*){16,})[ "]*')
_BASE64 = re.compile(rb'[ "]*[A-Za-z0-9+/]{32,}=*[ "]*')


@dataclass
class _Array:
    """One column that holds many values, or a column for each."""

    columns: list[Column]
    encoding: int
    rows: np.ndarray  # float32 [row, value]: the rows of the usual length

    @property
    def name(self) -> names.Name:
        return self.columns[0].name

    @cached_property
    def is_unsigned_bytes(self) -> bool:
        """Small numbers of either sign, printed as 0 to 255, leave the middle empty."""
        rows = self.rows
        if not (rows.min() >= 0 and 224 < rows.max() < 256 and self.is_whole):
            return False
        return bool(np.mean(rows > 192) > 2 * np.mean((rows > 96) & (rows < 160)) + 0.1)

    @cached_property
    def live(self) -> np.ndarray:
        """Which values are not always zero."""
        return np.count_nonzero(self.rows, axis=0) > 0

    @property
    def is_whole(self) -> bool:
        return not (self.rows % 1).any()

    def role(self, beside_rssi: bool) -> int | None:
        """What it holds, by its name, or else by its values."""
        name, count = self.name, self.rows.shape[1]
        if self.encoding == lib.ENCODING_COMPLEX:
            return lib.ROLE_PAIRS
        if name.is_derived or not self.live.any():
            return None
        is_signed = self.rows.min() < 0
        if name.array == lib.ROLE_AMPLITUDE and is_signed and not name.in_decibels:
            return None
        if name.array == lib.ROLE_STORED and count % 2:
            return None
        if name.array is not None:
            return name.array
        nulls = ~self.live
        if not (
            name.is_csi or beside_rssi or (nulls.any() and count % 2 == 0) or count in (52, 104)
        ):
            return None
        if not (is_signed or self.is_unsigned_bytes):
            return lib.ROLE_AMPLITUDE
        in_pairs = count % 2 == 0 and np.array_equal(nulls[4::2], nulls[5::2])
        return lib.ROLE_STORED if in_pairs and (self.is_whole or count > 64) else None


class Decoder(StreamDecoder):
    layout_of = staticmethod(esp32.layout_of)

    def __init__(self, head: bytes, found: Sheet) -> None:
        super().__init__()
        self._table = table = ffi.new("struct table *")
        self._values = _choose_values(found, table)
        _choose_fields(found.columns, self._values, table)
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
            layout = self._as_listed(fields, known := super()._layout(kind)) or known
            if fields.board > 1 or (fields.board and self._mixed):
                name = ffi.string(self._table.boards[fields.board - 1]).decode(errors="replace")
                layout = replace(layout, board=re.sub(r"[^\w.:-]+", "-", name))
            self._layouts[kind] = layout
        return self._layouts[kind]

    def _as_listed(self, kind: Kind, known: Layout) -> Layout | None:
        """Scripts keep some of the tones and do not say which. Those are taken in their order."""
        role = self._values.columns[0].role
        live = self._values.live
        if role in (lib.ROLE_STORED, lib.ROLE_PAIRS):
            live = live[::2] | live[1::2]
        if len(live) != kind.tones or kind.fault:
            return None
        if known.is_usable and (role != lib.ROLE_AMPLITUDE or live[known.valid].all()):
            return None
        live = live & (np.arange(kind.tones) >= 2)  # The first two may be junk.
        return kind.layout("esp32", np.arange(kind.tones) - kind.tones // 2, live)


def _described(columns: list[Column]) -> list[tuple]:
    """As C's `struct column`."""
    described, run, is_straight = [], 0, True
    for column, following in zip(columns[::-1], [None, *columns[:0:-1]], strict=True):
        follows = following and (following.role, following.place) == (column.role, column.place + 1)
        is_straight = not run or (is_straight and bool(follows))
        run = run + 1 if column.place >= 0 else 0
        described.append((column.role, column.decimal[0], run, is_straight, column.place))
    return described[::-1]


def _choose_values(found: Sheet, table: Any) -> _Array:
    """Complex values if there are any, and otherwise amplitudes."""
    by_role: dict[int | None, _Array] = {}
    arrays = _arrays(found)
    beside_rssi = any(column.name.plain == "rssi" for column in found.columns)
    most_rows = max((len(array.rows) for array in arrays), default=0)
    for array in sorted(arrays, key=lambda a: (a.name.array is None, not a.name.is_csi)):
        if 8 * len(array.rows) >= most_rows:  # A rarer one is of some other kind of line.
            by_role.setdefault(array.role(beside_rssi), array)
    for roles in (
        (lib.ROLE_STORED,),
        (lib.ROLE_PAIRS,),
        (lib.ROLE_REAL, lib.ROLE_IMAGINARY),
        (lib.ROLE_AMPLITUDE, lib.ROLE_PHASE),
        (lib.ROLE_AMPLITUDE,),
    ):
        chosen = [by_role[role] for role in roles if role in by_role]
        if len(chosen) == len(roles) and len({a.rows.shape[1] for a in chosen}) == 1:
            break
    else:
        raise UserError(_unsettled(found, arrays))
    values = chosen[0]
    for role, array in zip(roles, chosen, strict=True):
        width = 2 if role == lib.ROLE_PAIRS else 1
        for place, column in enumerate(array.columns[: MOST_VALUES // width]):
            column.role, column.place = role, width * place if len(array.columns) > 1 else -1
    table.encoding, table.usual_count = values.encoding, values.rows.shape[1]
    table.unsigned_bytes = values.is_unsigned_bytes
    table.decibels = values.name.in_decibels and roles[0] == lib.ROLE_AMPLITUDE
    if lib.ROLE_PHASE in roles:
        in_degrees = (
            np.abs(np.diff(chosen[1].rows)).max() > 4 * pi and np.abs(chosen[1].rows).max() > 90
        )
        table.radians = pi / 180 if in_degrees and np.abs(chosen[1].rows).max() <= 360 else 1
    return values


def _arrays(found: Sheet) -> list[_Array]:
    numbered: dict[str, list[Column]] = {}
    arrays = []
    for column in found.columns:
        if len(column.typical) > 2 * sheet.FEWEST_VALUES:
            arrays.append(_array([column], column.cells))
        if column.name.number is not None and found.separator:
            numbered.setdefault(column.name.plain, []).append(column)
    for columns in numbered.values():
        if sheet.FEWEST_VALUES <= len(columns) <= MOST_VALUES:
            columns.sort(key=lambda column: column.name.number or 0)
            rows = [
                b" ".join(row) for row in zip(*(c.cells for c in columns if c.cells), strict=True)
            ]
            if rows and b"," in rows[0]:
                rows = [row.replace(b",", b".") for row in rows]
                for column in columns:
                    column.decimal = b","
            text = b"\n".join(rows).lower().replace("\u2212".encode(), b"-")
            for blank in (b"nan", b"null", b"none", b"n/a") if b"n" in text else ():
                text = text.replace(blank, b"")
            arrays.append(_array(columns, text.splitlines()))
    return [array for array in arrays if array]


def _array(columns: list[Column], cells: list[bytes]) -> _Array | None:
    if not cells:
        return None
    typical, encoding = cells[len(cells) // 2], lib.ENCODING_DECIMAL
    if b"-" not in typical and _HEX.fullmatch(typical) and re.search(rb"[a-fA-Fx]|\d{32}", typical):
        encoding = lib.ENCODING_HEX
    elif _BASE64.fullmatch(typical):
        encoding = lib.ENCODING_BASE64
    elif re.search(rb"\d[ji]", typical) if b"j" in typical or b"i" in typical else False:
        encoding = lib.ENCODING_COMPLEX
    rows = np.empty((len(cells), MOST_VALUES), np.float32)
    start = floats(rows)
    counts = [
        lib.table_values(cell, len(cell), encoding, start + n * MOST_VALUES, MOST_VALUES)
        for n, cell in enumerate(cells)
    ]
    usual = Counter(count for count in counts if count >= sheet.FEWEST_VALUES).most_common(1)
    if not usual:
        return None
    return _Array(columns, encoding, rows[np.equal(counts, usual[0][0]), : usual[0][0]])


def _unsettled(found: Sheet, arrays: list[_Array]) -> str:
    if arrays:
        titles = ", ".join(repr(array.columns[0].title[:30]) for array in arrays[:4])
        return (
            f"its arrays ({titles}) are neither raw CSI nor amplitudes. Name the field of raw "
            "values `iq`, or that of amplitudes, which are never negative, `amplitudes`."
        )
    if found.separator is None:
        return "its objects hold no array of values. Expected one named `iq` or `amplitudes`."
    mark = found.separator.decode()
    header = mark.join(["time", "data"] if clocks.runs(found.columns[0]) else ["data"])
    return (
        f"no header says what its {len(found.columns)} columns are. Add a first line that names "
        f"each column before the values, and then `data` for all the values, such as `{header}` "
        f"or `{mark.join(['time', 'mac', 'rssi', 'data'])}`. For amplitudes write `amplitudes`."
    )


def _choose_fields(columns: list[Column], values: _Array, table: Any) -> None:
    free = [column for column in columns if column.role == lib.ROLE_NONE and column.cells]
    named = [(field, n) for n, c in enumerate(free) if (field := names.field_of(c.name))]
    unnamed = [n for n, column in enumerate(free) if not column.title]
    guesses = [((role, 99), n) for role in (lib.ROLE_SENDER, lib.ROLE_RSSI) for n in unnamed]
    taken = set()
    for (role, rank), n in sorted(named + guesses):
        column = free[n]
        if role in taken or column.role != lib.ROLE_NONE:
            continue
        if _could_be(role, column, values, table) and (rank < 99 or _looks_like(role, column)):
            column.role = role
            taken.add(role)


def _could_be(role: int, column: Column, values: _Array, table: Any) -> bool:
    cells = column.cells
    if role == lib.ROLE_BOARD:  # Some of its names are also given to counters.
        return len(set(cells)) <= min(max(len(cells) // 2, 1), MOST_BOARDS_AT_FIRST)
    if role == lib.ROLE_SENDER:
        return column.holds_addresses or len(set(cells)) <= max(len(cells) // 2, 1)
    column.decimal = b"," if b"," in column.typical else b"."
    if role == lib.ROLE_LENGTH:
        ((length, _),) = Counter(column.numbers()).most_common(1)
        count = values.rows.shape[1]
        table.values_per_length = next((k for k in (1, 2, 0.5) if count == k * length), 0)
        return table.values_per_length > 0
    return True


def _looks_like(role: int, column: Column) -> bool:
    if role == lib.ROLE_SENDER:
        return column.holds_addresses
    return all(-100 < number < -5 for number in column.numbers())


def _cells_of(columns: list[Column], role: int) -> list[bytes]:
    return next((column.cells for column in columns if column.role == role), [])
