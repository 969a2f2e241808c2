"""Answers as rows, and as CSV."""

import csv
import io
from collections.abc import Iterator
from functools import cache
from typing import Any

from csi_agent.teaching.labels_table import as_text

MEASURES = ("coverage", "occupied_share", "mean_count", "peak_count", "at_least")
COLUMNS = ("start", "room", *MEASURES)
SUMMARY_COLUMNS = (
    *("room", *MEASURES, "capacity", "capacity_share"),
    *("occupied_s", "uses", "mean_use_s", "longest_use_s"),
)
FLAGS = {True: 1, False: 0, None: None}


def columns(answer: dict[str, Any]) -> tuple[str, ...]:
    return COLUMNS if "starts" in answer else SUMMARY_COLUMNS


def rows(answer: dict[str, Any]) -> Iterator[tuple]:
    """Its `columns`: by time and then by room, or a summary's rooms as they are ranked."""
    rooms = answer["rooms"]
    if "starts" not in answer:
        yield from (tuple(room[key] for key in SUMMARY_COLUMNS) for room in rooms)
        return
    values = [zip(*(columns[key] for key in MEASURES), strict=True) for columns in rooms.values()]
    for start, *of_rooms in zip(answer["starts"], *values, strict=True):
        for room, measures in zip(rooms, of_rooms, strict=True):
            yield start, room, *measures


def to_csv(answer: dict[str, Any], header: bool) -> str:
    """What is unknown is blank. A name that a spreadsheet would run gets a ' before it."""
    text, names = io.StringIO(), columns(answer)
    room, at_least = names.index("room"), names.index("at_least")
    safe = cache(as_text)
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([names] if header else [])
    for row in map(list, rows(answer)):
        row[room], row[at_least] = safe(row[room]), FLAGS[row[at_least]]
        writer.writerow(row)
    return text.getvalue()
