"""Which columns of a table hold the CSI, and in what form."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from math import pi
from typing import Any

import numpy as np

from csi_agent.batch import Layout
from csi_agent.errors import UserError
from csi_agent.formats import clocks, names, sheet
from csi_agent.formats.sheet import Column, Sheet
from csi_agent.formats.tones import Kind
from csi_agent.native import floats, lib

MOST_VALUES = 1024
_HEX = re.compile(rb'[ "]*(?:(?:0x)?[0-9a-fA-F]{32,}|(?:(?:0x)?[0-9a-fA-F]{2}[ :,]*){16,})[ "]*')
_BASE64 = re.compile(rb'[ "]*[A-Za-z0-9+/]{32,}=*[ "]*')


@dataclass
class Array:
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

    def layout(self, kind: Kind, usual: Layout) -> Layout:
        """`usual` is a firmware's for that kind, but scripts drop tones and do not say which."""
        is_real = self.columns[0].role == lib.ROLE_AMPLITUDE
        parts = 2 if self.columns[0].role in (lib.ROLE_STORED, lib.ROLE_PAIRS) else 1
        if self.rows.shape[1] != parts * kind.tones or kind.fault:
            return usual
        live = self.live.reshape(-1, parts).max(axis=1)
        if not usual.is_usable or (is_real and not live[usual.valid].all()):
            tones = np.arange(kind.tones) - kind.tones // 2
            valid = live & (tones > tones[1])  # The first two may be junk.
            return replace(kind.layout("esp32", tones, valid), unplaced=True)
        rows, half = self.rows.reshape(len(self.rows), -1, parts), kind.tones // 2
        if kind.style != lib.ESP32_USED_TONES or is_real or not _starts_at_centre(rows):
            return usual
        return replace(usual, tones=np.roll(usual.tones, half), valid=np.roll(usual.valid, half))


def _starts_at_centre(rows: np.ndarray) -> bool:
    """A channel is smooth, so the band's edges meet where it jumps. `rows` is [row, tone, part]."""
    half = rows.shape[1] // 2
    middle, ends = rows[:, half] - rows[:, half - 1], rows[:, 1] - rows[:, -1]  # past any junk
    return bool(np.abs(middle).sum() > 2 * np.abs(ends).sum())


def choose(found: Sheet, table: Any) -> Array:
    """Complex values if there are any, and otherwise amplitudes."""
    by_role: dict[int | None, Array] = {}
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


def _arrays(found: Sheet) -> list[Array]:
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


def _array(columns: list[Column], cells: list[bytes]) -> Array | None:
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
    return Array(columns, encoding, rows[np.equal(counts, usual[0][0]), : usual[0][0]])


def _unsettled(found: Sheet, arrays: list[Array]) -> str:
    if arrays:
        titles = ", ".join(repr(array.columns[0].title[:30]) for array in arrays[:4])
        return (
            f"its arrays ({titles}) are neither raw CSI nor amplitudes. Name the field of raw "
            "values `iq`, or that of amplitudes, which are never negative, `amplitudes`."
        )
    if found.separator is None:
        return "its objects hold no array of values. Expected one named `iq` or `amplitudes`."
    columns = found.columns if found.columns[-1].typical.strip() else found.columns[:-1]
    leading = len(columns) % 64 if len(columns) >= 64 else clocks.runs(found.columns[0])
    header = found.separator.decode().join([*map(_guessed_title, columns[:leading][:30]), "data"])
    return (
        f"no header says what its {len(columns)} columns are. Add a first line with a name for "
        "each column before the values (`time`, `mac`, `rssi` or any other), and then `data` for "
        f"all the values, or `amplitudes`. For this file, that may be `{header}`."
    )


def _guessed_title(column: Column) -> str:
    if column.holds_addresses:
        return "mac"
    return "rssi" if column.holds_levels else "time" if clocks.runs(column) else "other"
