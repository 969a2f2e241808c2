"""Answers as rows, and as CSV. It imports little, so that the command starts at once."""

import csv
import io
from collections.abc import Iterator
from typing import Any

MEASURES = ("coverage", "occupied_share", "mean_count", "peak_count")
COLUMNS = ("start", "room", *MEASURES)
FORMULA_MARKS = ("=", "+", "-", "@")


def rows(answer: dict[str, Any]) -> Iterator[tuple]:
    """COLUMNS, by time and then by room."""
    rooms = answer["rooms"]
    values = [zip(*(columns[key] for key in MEASURES), strict=True) for columns in rooms.values()]
    for start, *of_rooms in zip(answer["starts"], *values, strict=True):
        for room, measures in zip(rooms, of_rooms, strict=True):
            yield start, room, *measures


def to_csv(answer: dict[str, Any], header: bool) -> str:
    """What is unknown is blank. A name that a spreadsheet would run gets a ' before it."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([COLUMNS] if header else [])
    writer.writerows(
        (start, f"'{room}" if room.startswith(FORMULA_MARKS) else room, *measures)
        for start, room, *measures in rows(answer)
    )
    return text.getvalue()
