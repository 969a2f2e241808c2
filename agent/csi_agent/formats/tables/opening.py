"""Opens text as a table, or says what header would make it one."""

import re
from math import isnan

import numpy as np

from csi_agent.errors import UserError
from csi_agent.formats.tables import cells, values
from csi_agent.formats.tables.dates import Dates
from csi_agent.formats.tables.delimited import Delimited
from csi_agent.formats.tables.objects import Objects, is_json
from csi_agent.formats.tables.reader import Reader, as_text

_VALUE = re.compile(r"\(?[-\u2212]?\d[-+\d.,eji]*\)?\s*")
_EXPECTED = f"Expected {cells.FEWEST_VALUES} to {values.MOST_VALUES} numbers in each"


def reader_for(head: bytes, needs_header: bool = False) -> Reader | None:
    """None if no line holds many values."""
    text = "".join(as_text([head]))
    sheet = Objects(text) if is_json(text) else Delimited(text)
    is_bare = isinstance(sheet, Delimited) and not sheet.header
    if not sheet.first_rows or (is_bare and needs_header):
        return None
    if arrays := values.arrays_in(sheet.columns):
        return Reader(sheet, arrays)
    if isinstance(sheet, Delimited) and is_bare:
        raise UserError(_without_header(sheet))
    raise UserError(f"its rows hold no array of values. {_EXPECTED}, named `iq` or `amplitudes`.")


def _without_header(sheet: Delimited) -> str:
    """The refusal of a table without a header. It advises one only if that reads the rows."""
    columns = [column.cells for column in sheet.columns if any(column.cells)]
    problem = f"no header says what its {len(columns)} columns are."
    before, after = _around_values(columns)
    trial = sheet.separator.join([*before, "data", *after])
    named = Delimited("\n".join([trial, *sheet.first_rows]))
    arrays = values.arrays_in(named.columns)
    if not (role := arrays and arrays[0].role(beside_rssi=False)):
        return f"{problem} {_EXPECTED} row, as pairs or as amplitudes, under a line of names."
    header = trial.replace("data", "amplitudes") if role == "amplitude" else trial
    return (
        f"{problem} Add a first line with a name for each other column (`time`, `mac`, `rssi` or "
        "any word), and `data` for all the values, or `amplitudes`. If a row has "
        f"{len(columns) - len(before + after)} values, that may be `{header}`."
    )


def _around_values(columns: list[list[str]]) -> tuple[list[str], list[str]]:
    """Likely titles for the columns before the values, and for those after them."""
    titles = [_likely_title(column) for column in columns]
    others = [n for n, title in enumerate(titles) if title not in (None, "rssi")]
    start = max((n + 1 for n in others if n < len(columns) / 2), default=0)
    end = min((n for n in others if n >= start), default=len(columns))
    if (end - start) % 64 <= 8:  # A few columns over a multiple of 64 are not values.
        start += (end - start) % 64
    elif (end - start) % 2 and titles[start] == "rssi":
        start += 1
    named = [title or "other" for title in titles]
    return named[:start], named[end:]


def _likely_title(column: list[str]) -> str | None:
    """None for a column that could be one of the values."""
    numbers = np.array([cells.number(cell) for cell in column])
    steps = np.diff(numbers)
    if len(steps) > 3 and steps.min() >= 0 and (steps.all() or numbers[0] > 1e5):
        return "time"
    if field := cells.guessed_field(column):
        return field
    if not isnan(Dates().seconds(column[0])):
        return "time"
    return None if _VALUE.fullmatch(column[0]) else "other"
