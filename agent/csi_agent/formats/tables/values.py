"""Which columns hold the CSI, and in what form."""

import base64
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from math import pi

import numpy as np

from csi_agent.errors import UserError
from csi_agent.formats.tables.cells import FEWEST_VALUES, Block, Column, is_long
from csi_agent.native import ffi, lib

MOST_VALUES = lib.ESP32_MOST_VALUES
SAMPLE_ARRAYS = 32
# The arrays that can make up CSI, best first. Stored values are pairs in the ESP32's own order.
_FORMS = [("stored",), ("complex",), ("real", "imaginary"), ("amplitude", "phase"), ("amplitude",)]
_HEX = re.compile(r"(?=.*(?:[a-fx]|\d{32}))[\[(]?(?:(?:0x)?[0-9a-f]{2}[ :,]*){16,}[])]?", re.I)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{32,}=*")
# What surrounds a list, NumPy's type names, and the blanks that pad a short row.
_CLUTTER = re.compile(r"^[^[]*\[|\][^]]*$|np\.\w+|nan|null|none|n/a|-inf", re.I)
_SPACED_SIGN = re.compile(r"(?<=[\d.]) *([-+]) *(?=[\d.e+-]{1,40}[ji])")


class Array:
    """A column whose cells each hold many values. `sample` is [row, value], at the usual length."""

    def __init__(self, column: Column) -> None:
        self.place, self.name, cells = column.place, column.name, column.cells[:SAMPLE_ARRAYS]
        self._scratch = ffi.new("float[]", MOST_VALUES)
        self._scratch_bytes = ffi.buffer(self._scratch)
        typical = cells[len(cells) // 2].strip()
        self._read: Callable[[str], bytes] = self._decimal
        self._type: np.dtype = np.dtype(np.float32)
        if _HEX.fullmatch(typical):
            self._read, self._type = _hex, np.dtype(np.int8)
        elif _BASE64.fullmatch(typical):
            self._read, self._type = base64.b64decode, np.dtype(np.int8)
        elif re.search(r"[\d.][ji]\b", typical):
            self._read = _complex
        packed, counts = self.read(cells)
        usual = Counter(counts[counts >= FEWEST_VALUES].tolist()).most_common(1)
        self.count = usual[0][0] if usual else 0
        self.sample = self.matrix(packed, np.flatnonzero(counts == self.count))

    def read(self, cells: list[str]) -> tuple[list[bytes], np.ndarray]:
        """Each cell's values as bytes, and how many values that is: 0 for a damaged cell."""
        packed = []
        for cell in cells:
            try:
                packed.append(self._read(cell) if ("[" in cell) == ("]" in cell) else b"")
            except ValueError:
                packed.append(b"")
        counts = np.fromiter(map(len, packed), int, len(packed)) // self._type.itemsize
        return packed, counts * (counts <= MOST_VALUES)

    def matrix(self, packed: list[bytes], rows: np.ndarray) -> np.ndarray:
        """[row, value], of rows that have one length."""
        values = np.frombuffer(b"".join(map(packed.__getitem__, rows.tolist())), self._type)
        return values.astype(np.float32).reshape(len(rows), len(values) // max(len(rows), 1))

    def _decimal(self, cell: str) -> bytes:
        text = cell.encode()
        if not (count := lib.numbers_read(text, len(text), self._scratch, MOST_VALUES)):
            text = _CLUTTER.sub(" ", cell).replace("\u2212", "-").encode()
            count = lib.numbers_read(text, len(text), self._scratch, MOST_VALUES)
        return self._scratch_bytes[: 4 * count]

    def is_unsigned_bytes(self) -> bool:
        """Whether signed bytes were printed as 0 to 255: many are near 255, and few near 128."""
        values = self.sample
        if values.min() < 0 or not 224 < values.max() < 256 or (values % 1).any():
            return False
        return bool(np.mean(values > 192) > 2 * np.mean((values > 96) & (values < 160)) + 0.1)

    def role(self, beside_rssi: bool) -> str | None:
        """Which part of one of _FORMS it is, by its name or else its values. None if unclear."""
        name, values = self.name, self.sample
        if self._read is _complex:
            return "complex"
        if name.is_derived or not values.any():
            return None
        is_signed, is_even = values.min() < 0, self.count % 2 == 0
        if name.array == "amplitude" and is_signed and "db" not in name.words:
            return None
        if name.array:
            return name.array if is_even or name.array != "stored" else None
        has_nulls = not values.any(axis=0).all()
        if not (name.is_csi or beside_rssi or has_nulls or self.count in (52, 104)):
            return None
        if not (is_signed or self.is_unsigned_bytes()):
            return "amplitude"
        # Signed fractions could be phases or decibels. Raw values pass 2 pi in both directions.
        swings = self.count > 64 and min(values.max(), -values.min()) > 2 * pi
        return "stored" if is_even and (swings or not (values % 1).any()) else None


def _hex(cell: str) -> bytes:
    try:
        return bytes.fromhex(cell)
    except ValueError:
        return bytes.fromhex(re.sub(r"0[xX]|[][():,]", "", cell))


def _complex(cell: str) -> bytes:
    text = _SPACED_SIGN.sub(r"\1", _CLUTTER.sub(" ", cell)).replace("i", "j")
    values = np.array(list(map(complex, re.findall(r"[^][\s(),;|'\"]+", text))), np.complex128)
    return values.astype(np.complex64).tobytes() if (np.abs(values) < 1e15).all() else b""


class Values:
    """The one or two arrays that make up a receiver's CSI."""

    def __init__(self, form: tuple[str, ...], arrays: tuple[Array, ...], label: list[str]) -> None:
        """`label` is what tells it from other receivers: ["left"] for `iq_left`."""
        self.form, self.arrays, self.label = form, arrays, label
        self.is_stored = form == ("stored",)
        self._per_tone = 2 if form[0] in ("stored", "complex") else 1
        self._is_unsigned = self.is_stored and arrays[0].is_unsigned_bytes()
        phases = arrays[-1].sample
        in_degrees = np.abs(np.diff(phases)).max() > 4 * pi and 90 < np.abs(phases).max() <= 360
        self._radians = pi / 180 if in_degrees else 1

    def read(self, block: Block, lengths: Callable[[], np.ndarray]) -> tuple[tuple, np.ndarray]:
        """Each array's rows as bytes, and each row's number of values: 0 if it lost some.

        A row of an unusual length is whole if its `len` field agrees or, without one, if the same
        ESP32 gives both lengths.
        """
        packed, counts = zip(*(a.read(block.column(a.place)) for a in self.arrays), strict=True)
        count, usual = counts[0], self.arrays[0].count
        tones, usual_tones = count // self._per_tone, usual // self._per_tone
        is_whole = count == usual
        if not is_whole.all():
            length = lengths()
            known = [n for n in set(tones.tolist()) if lib.esp32_gives_both(n, usual_tones)]
            as_said = (length == tones) | (length == 2 * tones)
            is_whole |= np.where(np.isnan(length), np.isin(tones, known), as_said)
        fits = (count % self._per_tone == 0) & (2 * tones <= MOST_VALUES)
        return packed, count * (is_whole & fits & (count == counts[-1]))

    def pairs(self, packed: tuple, rows: np.ndarray) -> np.ndarray:
        """float32 [row, value]. The real part comes first, unless they are as stored."""
        first, *second = (a.matrix(own, rows) for a, own in zip(self.arrays, packed, strict=True))
        if self._per_tone == 2:
            return first - np.float32(256) * (first > 127) if self._is_unsigned else first
        if self.form[0] == "real":
            csi = first + 1j * second[0]
        else:
            csi = 10 ** (first.clip(max=200) / 20) if "db" in self.arrays[0].name.words else first
            csi = csi * np.exp(1j * self._radians * second[0]) if second else csi
        return csi.astype(np.complex64).view(np.float32)


def arrays_in(columns: list[Column]) -> list[Array]:
    long = [column.only(list(map(is_long, column.cells))) for column in columns]
    arrays = [array for column in long if column.cells and (array := Array(column)).count]
    most = max((len(long[array.place].cells) for array in arrays), default=0)
    # An array that is in far fewer rows belongs to some other kind of line.
    return [array for array in arrays if 8 * len(long[array.place].cells) >= most]


def choose(arrays: list[Array], beside_rssi: bool) -> list[Values]:
    """The values of each receiver that has columns of its own."""
    by_role: dict[str | None, list[Array]] = {}
    for array in sorted(arrays, key=_vagueness):
        alike = by_role.setdefault(array.role(beside_rssi), [])
        is_copy = any(np.array_equal(array.sample, other.sample) for other in alike)
        if not alike or (_vagueness(array) == _vagueness(alike[0]) and not is_copy):
            alike.append(array)
    for form in _FORMS:
        parts = zip(*(by_role.get(role, []) for role in form), strict=False)
        if found := [own for own in parts if own[0].count == own[-1].count]:
            titles = [own[0].name.words for own in found]
            labels = [[w for w in words if any(w not in t for t in titles)] for words in titles]
            return list(map(partial(Values, form), found, labels))
    raise UserError(_unsettled(arrays[0]))


def passed_over(arrays: list[Array], receivers: list[Values]) -> list[str]:
    """Amplitudes and phases beside complex values say nothing more, so they need no remark."""
    used = [array for receiver in receivers for array in receiver.arrays]
    implied = () if receivers[0].form == ("amplitude",) else ("amplitude", "phase")
    unused = (array for array in arrays if array not in used and array.name.array not in implied)
    return [
        f"has {a.count} values under {a.name.title[:30]!r} that are passed over" for a in unused
    ]


def _unsettled(array: Array) -> str:
    if array.name.array in ("real", "imaginary", "phase"):
        remedy = "Expected as many values of the other part beside them."
    elif array.sample.min() >= 0 and array.sample.any():
        remedy = "If they are amplitudes, name them `amplitudes`."
    elif array.count % 2 == 0 and array.sample.any():
        remedy = "If they are pairs of an imaginary and a real part, name them `iq`."
    else:
        remedy = "Expected pairs of values, or amplitudes, which are never negative."
    return (
        f"the {array.count} values under {array.name.title[:30]!r} look like neither raw CSI nor "
        f"amplitudes. {remedy}"
    )


def _vagueness(array: Array) -> tuple[bool, bool, bool]:
    """Sorts first the arrays whose names most clearly promise CSI."""
    return array.name.is_derived, array.name.array is None, not array.name.is_csi
