"""Makes packets of a table's rows, a block at a time."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from math import nan

import numpy as np

from csi_agent.common.batch import Chunk
from csi_agent.formats import esp32
from csi_agent.formats.decoder import DAMAGED, UNRELATED, PacketQueue
from csi_agent.formats.tables import cells, clocks, values
from csi_agent.formats.tables.cells import Block
from csi_agent.formats.tables.delimited import Delimited
from csi_agent.formats.tables.fields import Fields
from csi_agent.formats.tables.objects import Objects
from csi_agent.formats.tables.placing import Placer
from csi_agent.native import ffi, floats, lib

MOST_BOARDS = 64


def as_text(pieces: Iterable[bytes]) -> Iterator[str]:
    """Zeros, as a power cut leaves, spoil the row that they follow and no other."""
    for text in codecs.iterdecode(pieces, "utf-8", "replace"):
        text = text.replace("\ufeff", "")
        yield re.sub("\0+", "\ufffd\n", text) if "\0" in text else text


class Reader(PacketQueue):
    layout_of = staticmethod(esp32.layout_of)

    def __init__(self, sheet: Delimited | Objects, arrays: list[values.Array]) -> None:
        super().__init__()
        self._sheet = sheet
        beside_rssi = any(column.name.field == "rssi" for column in sheet.columns)
        self._receivers = values.choose(arrays, beside_rssi)
        self.remarks = values.passed_over(arrays, self._receivers)
        main = sheet.columns[self._receivers[0].arrays[0].place]
        is_packet, taken = list(map(cells.is_long, main.cells)), {array.place for array in arrays}
        self._fields = Fields([c.only(is_packet) for c in sheet.columns if c.place not in taken])
        self.own_clock = str(self._fields.clock or clocks.NO_CLOCK)
        self._timers: dict[str, clocks.Timer] = {}
        self._latest = 0.0
        self._placer = Placer(self.remarks)

    def read(self, pieces: Iterable[bytes], packed: bool = False) -> Iterator[Chunk]:
        for block in self._sheet.blocks(as_text(pieces)):
            if chunk := self._chunk(block):
                yield chunk

    def _chunk(self, block: Block) -> Chunk:
        lengths = partial(self._fields.numbers, block, "length")
        read = [receiver.read(block, lengths) for receiver in self._receivers]
        t, boards = self._times(block, np.any([counts for _, counts in read], axis=0))
        for row in np.flatnonzero(np.isnan(t)):
            self._skip(block.texts[row])
        chunk = []
        for receiver, (packed, counts) in zip(self._receivers, read, strict=True):
            # Rows that are whole only for another receiver.
            if lost := np.count_nonzero(~np.isnan(t) & (counts == 0)):
                self.skipped[DAMAGED] += int(lost)
            described = self._fields.described(block, t, receiver.label)
            for board, rows in boards.items():
                self._begin(None)
                for count in set(counts[rows].tolist()) - {0}:
                    alike = rows[counts[rows] == count]
                    self._queue(described[alike], receiver.pairs(packed, alike), receiver.is_stored)
                name = "-".join(self._fields.board_name(board) + receiver.label)
                chunk += self._placer.placed(self._take(), name)
        return chunk

    def _times(self, block: Block, sound: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each row's time, NaN if it makes no packet; and the rows of each board."""
        stamps, clock = None, self._fields.clock
        if clock:
            column = block.column(clock.column.place)
            stamps = clock.microseconds(column)
            for row in np.flatnonzero(np.isnan(stamps)):
                sound[row] &= not column[row].strip()  # A blank cell repeats the last time.
        board_of = np.array(self._fields.texts(block, "board"), object)
        t, boards = np.full(len(sound), nan), {}
        # Boards may have clocks of their own, or take turns at writing, so each is timed apart.
        for board in dict.fromkeys(board_of[sound]):
            rows = np.flatnonzero(sound & (board_of == board))
            if board not in self._timers and len(self._timers) < MOST_BOARDS:
                start = np.nanmax(t[: rows[0]], initial=self._latest)
                self._timers[board] = clocks.Timer(clock, start)
            if timer := self._timers.get(board):
                t[rows] = timer.seconds(None if stamps is None else stamps[rows], len(rows))
                boards[board] = rows
        self._latest = np.nanmax(t, initial=self._latest)
        self._tally.unclocked = sum(timer.stuck for timer in self._timers.values())
        return t, boards

    def _queue(self, described: np.ndarray, pairs: np.ndarray, are_stored: bool) -> None:
        rows = ffi.from_buffer("struct esp32_row[]", described)
        count = pairs.shape[1]
        lib.esp32_queue_rows(self._state, rows, len(pairs), floats(pairs), count, are_stored)

    def _skip(self, text: str) -> None:
        if text.strip(' \t,;|"'):
            is_row = cells.holds_values(text, 2 * cells.FEWEST_VALUES)
            self.skipped[DAMAGED if is_row else UNRELATED] += 1
            self._tally.skipped_bytes += len(text)
