"""The columns that describe a packet: its time, sender, board and so on."""

from math import nan

import numpy as np

from csi_agent.formats.tables import cells, clocks, names
from csi_agent.formats.tables.cells import Block, Column


class Fields:
    def __init__(self, columns: list[Column]) -> None:
        """`columns` are all those that hold no array."""
        self._columns = columns
        self._found = found = _by_field(columns)
        others = [column for column in columns if column not in found.values()]
        boards = found["board"].cells if "board" in found else [""]
        self._first_board, self._several_boards = boards[0], len(set(boards)) > 1
        if self._several_boards:  # Each may have a clock of its own.
            others = [column.only([board == boards[0] for board in boards]) for column in others]
        self.clock = clocks.choose(others, self._several_boards)

    def texts(self, block: Block, field: str) -> list[str]:
        column = self._found.get(field)
        return block.column(column.place) if column else [""] * len(block.texts)

    def numbers(self, block: Block, field: str) -> np.ndarray:
        return _numbers(block, self._found.get(field))

    def board_name(self, board: str) -> list[str]:
        """The words that name a board's receiver. A table's only board needs none."""
        return [board] if self._several_boards or board != self._first_board else []

    def described(self, block: Block, t: np.ndarray, receiver: list[str]) -> np.ndarray:
        """Each row as C's `struct esp32_row`. The receiver `left` takes `rssi_left`."""
        own = (c for c in self._columns if receiver and {"rssi", *receiver} <= set(c.name.words))
        rssi = _numbers(block, next(own, self._found.get("rssi")))
        rssi = np.where(rssi > 127, rssi - 256, rssi)  # printed as an unsigned byte
        rssi = np.where((rssi < 0) & (rssi >= -128), rssi, nan)
        senders = list(map(cells.sender, self.texts(block, "sender")))
        others = [self.numbers(block, field) for field in ("channel", "secondary", "state")]
        return np.column_stack([t, senders, rssi, *others])


def _numbers(block: Block, column: Column | None) -> np.ndarray:
    if column is None:
        return np.full(len(block.texts), nan)
    return np.array(list(map(cells.number, block.column(column.place))))


def _by_field(columns: list[Column]) -> dict[str, Column]:
    named = {
        column.name.plain if column.name.title else cells.guessed_field(column.cells): column
        for column in reversed(columns)
    }
    found: dict[str, Column] = {}
    for field, spellings in names.FIELDS.items():
        for column in (named[name] for name in spellings.split() if name in named):
            # A title such as `rx` or `tx` may count packets, and then nearly every cell differs.
            counts = 2 * len(set(column.cells)) > max(len(column.cells), 2)
            if field not in ("board", "sender") or not counts or cells.guessed_field(column.cells):
                found.setdefault(field, column)
    return found
