"""Answers as an .xlsx file. Its numbers and times have types, so no locale can misread them."""

import io
from datetime import datetime
from typing import Any

from csi_agent.errors import UserError
from csi_agent.serving.history import table

CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_ROWS = 50_000  # The file is built in the daemon's memory.
DURATION = "[h]:mm:ss"  # A spreadsheet keeps durations in days.
COLUMNS = {  # the heading and the number format of each
    "start": ("Start", "yyyy-mm-dd hh:mm"),
    "room": ("Room", "@"),
    "coverage": ("Coverage", "0%"),
    "occupied_share": ("In use", "0%"),
    "mean_count": ("Mean count", "0.000"),
    "peak_count": ("Peak", "0"),
    "at_least": ("Or more", "General"),
    "capacity": ("Capacity", "0"),
    "capacity_share": ("Share of capacity", "0%"),
    "occupied_s": ("Time in use", DURATION),
    "uses": ("Uses", "0"),
    "mean_use_s": ("Mean use", DURATION),
    "longest_use_s": ("Longest use", DURATION),
}


def check_size(answers: list[dict[str, Any]]) -> None:
    """Of answers that more would follow."""
    if sum(len(each["starts"]) * len(each["rooms"]) for each in answers) >= MAX_ROWS:
        raise UserError(
            f"that is over {MAX_ROWS:,} rows; ask for less time or longer periods, or take the CSV"
        )


def to_xlsx(answers: list[dict[str, Any]]) -> bytes:
    from xlsxwriter import Workbook  # Few daemons are ever asked.

    file, names = io.BytesIO(), table.columns(answers[0])
    with Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet(answers[0]["by"].capitalize())
        sheet.write_row(0, 0, [COLUMNS[name][0] for name in names], book.add_format({"bold": True}))
        sheet.set_column(0, len(names) - 1, 17)
        sheet.freeze_panes(1, 0)
        styles = [book.add_format({"num_format": COLUMNS[name][1]}) for name in names]
        rows = (row for answer in answers for row in table.rows(answer))
        for down, row in enumerate(rows, 1):
            for across, (name, value) in enumerate(zip(names, row, strict=True)):
                write = sheet.write_string if name == "room" else sheet.write  # never a formula
                if value is not None:
                    write(down, across, _typed(name, value), styles[across])
    return file.getvalue()


def _typed(name: str, value: Any) -> Any:
    if name == "start":
        return datetime.fromisoformat(value).replace(tzinfo=None)  # Spreadsheets have no zones.
    return value / 86_400 if COLUMNS[name][1] == DURATION else value
