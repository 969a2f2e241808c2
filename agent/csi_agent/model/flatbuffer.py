"""Just enough FlatBuffers to read a `.tflite` where no TFLite library is installed."""

import struct
from typing import Any

import numpy as np


class Table:
    """Fields go by their slot in the schema. Bad offsets raise `struct.error` or `ValueError`."""

    def __init__(self, data: bytes, pointer: int = 0) -> None:
        self._data = data
        self._at = self._follow(pointer)
        self._slots = self._at - self._read("i", self._at)

    def number(self, slot: int, code: str, default: int = 0) -> int:
        """`code` is a `struct` format character."""
        at = self._field(slot)
        return self._read(code, at) if at else default

    def table(self, slot: int) -> "Table | None":
        at = self._field(slot)
        return Table(self._data, at) if at else None

    def span(self, slot: int) -> tuple[int, int]:
        """Where a vector's items start in the file, and how many there are."""
        if not (at := self._field(slot)):
            return 0, 0
        at = self._follow(at)
        return at + 4, self._read("I", at)

    def array(self, slot: int, dtype: str) -> np.ndarray:
        start, count = self.span(slot)
        return np.frombuffer(self._data, dtype, count, start)

    def tables(self, slot: int) -> list["Table"]:
        start, count = self.span(slot)
        return [Table(self._data, start + 4 * index) for index in range(count)]

    def _field(self, slot: int) -> int:
        entry = 4 + 2 * slot
        if entry >= self._read("H", self._slots):
            return 0
        offset = self._read("H", self._slots + entry)
        return offset and self._at + offset

    def _follow(self, pointer: int) -> int:
        return pointer + self._read("I", pointer)

    def _read(self, code: str, at: int) -> Any:
        return struct.unpack_from("<" + code, self._data, at)[0]
