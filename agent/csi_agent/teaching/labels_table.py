"""`labels.csv`: which recording holds what, as `record` writes it or a spreadsheet saves it."""

import csv
import fcntl
import io
import os
import shutil
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from csi_agent.common.label import STILL, Label
from csi_agent.errors import UserError, quoted
from csi_agent.teaching.site.folder import opened

COLUMNS = ("path", "room", "take", "receiver", "count", "zone", "x", "y", "x2", "y2", "activity")
NAMES = ("room", "take", "zone")
MAX_BYTES = 16 << 20
SEPARATORS = ",;\t|"
FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Row:
    path: Path  # usable as it is; the table holds it relative to itself
    room: str
    take: str
    receiver: str
    label: Label


@dataclass(frozen=True)
class Recording:
    """Files that were recorded together."""

    room: str
    take: str
    label: Label
    paths: dict[str, Path]  # by receiver


@dataclass(frozen=True)
class _Sheet:
    separator: str
    header_line: int
    header: list[str]
    lines: list[tuple[int, list[str]]]  # the number and cells of each line that is not blank


def read(table: Path | str) -> list[Row]:
    table = Path(table)
    sheet = _parse(table, _text(table))
    rows = []
    spellings: dict[tuple[str, str], str] = {}
    for number, cells in sheet.lines:
        try:
            if any(cells[len(sheet.header) :]):
                raise UserError("more cells than columns; quote text that holds the separator")
            given = dict(zip(sheet.header, cells, strict=False))
            for column in given.keys() & NAMES:  # "SOFA" after "Sofa" is read as "Sofa".
                name = unicodedata.normalize("NFC", given[column])
                given[column] = spellings.setdefault((column, name.casefold()), name)
            rows.append(_row(table, given))
        except UserError as error:
            raise UserError(f"{table}, line {number}: {error}") from None
    return rows


def recordings(table: Path | str) -> list[Recording]:
    """Rows that differ only in path and receiver, joined. A repeated receiver starts another."""
    found: dict[tuple, Recording] = {}
    repeats: Counter[tuple] = Counter()
    for row in read(table):
        key = (row.room, row.take, row.label)
        repeats[key, row.receiver] += 1
        recording = found.setdefault((key, repeats[key, row.receiver]), Recording(*key, {}))
        recording.paths[row.receiver] = row.path
    return list(found.values())


def of_room(table: Path | str, name: str | None) -> list[Recording]:
    """The recordings of the named room, or (None) of the table's only one."""
    rooms: dict[str, list[Recording]] = {}
    for recording in recordings(table):
        rooms.setdefault(recording.room, []).append(recording)
    chosen = [room for room in rooms if name is None or room.lower() == name.strip().lower()]
    if len(chosen) != 1:
        if not rooms:
            raise UserError(f"{table} has no rows; expected one for each recording")
        found = f"the rooms {quoted(list(rooms), 600)}"
        asked = "" if name is None else f", and no {name!r}"
        raise UserError(f"{table} has {found}{asked}; a site is one room, chosen with --room")
    return rooms[chosen[0]]


def append(table: Path | str, row: Row) -> None:
    """Add a row in the table's own separator and column order, making it or a column if need be."""
    table = Path(table)
    places = [repr(float(value)) for position in row.label.positions for value in position]
    texts = (os.path.relpath(row.path, table.parent), row.room, row.take, row.receiver)
    count = "" if row.label.count is None else str(row.label.count)
    values = [*map(as_text, texts), count, as_text(row.label.zone or ""), *places]
    cells = {column: value for column, value in zip(COLUMNS, values, strict=False) if value}
    if row.label.activity == STILL:
        cells["activity"] = STILL
    # The lock is on the folder, since a table that gains a column becomes another file.
    with opened(table.parent, fcntl.LOCK_EX):
        text = _text(table) if table.exists() else ""
        sheet = _parse(table, text) if text.strip() else _Sheet(",", 0, list(COLUMNS), [])
        missing = [column for column in cells if column not in sheet.header]
        out = io.StringIO()
        out.write("\n" if text[-1:] not in "\r\n" else "")
        writer = csv.writer(out, delimiter=sheet.separator, lineterminator="\n")
        if not text.strip():
            writer.writerow(COLUMNS)
        writer.writerow([cells.get(column, "") for column in sheet.header + missing])
        if missing:
            _add_columns(table, sheet, missing)
        with table.open("ab", buffering=0) as file:
            size, added = file.seek(0, os.SEEK_END), out.getvalue().encode()
            if file.write(added) != len(added):
                file.truncate(size)
                raise UserError(f"the disk is full, so {table} was left as it was")


def as_text(text: str) -> str:
    """A spreadsheet would run `=...` as a formula, but shows `'=...` as text."""
    return f"'{text}" if text.lstrip("'").startswith(FORMULA_STARTS) else text


def _add_columns(table: Path, sheet: _Sheet, columns: list[str]) -> None:
    """Only the header changes, since rows may have fewer cells than it."""
    table = table.resolve()
    lines = table.read_bytes().splitlines(keepends=True)
    header = lines[sheet.header_line - 1].rstrip(b"\r\n")
    added = "".join(sheet.separator + column for column in columns).encode()
    lines[sheet.header_line - 1] = header + added + lines[sheet.header_line - 1][len(header) :]
    with (new := table.with_name(f"{table.name}.new")).open("wb") as file:
        shutil.copymode(table, new)
        file.writelines(lines)
        file.flush()
        os.fsync(file.fileno())
    new.replace(table)


def _text(table: Path) -> str:
    try:
        with table.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UserError(f"{table} is over {MAX_BYTES >> 20} MB; expected a table of labels")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise UserError(f"cannot read the table {table}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f'{table} is not UTF-8 text; save it as "CSV UTF-8"') from None


def _parse(table: Path, text: str) -> _Sheet:
    """The header is the first line that names `path` and a label; a title may stand above it."""
    for separator in SEPARATORS:
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        header = None
        try:
            header = next((_lower(cells) for _, cells in rows if _is_header(_lower(cells))), None)
            if header is None:
                continue
            if twice := [column for column in COLUMNS if header.count(column) > 1]:
                raise UserError(f"{table} has two columns named {twice[0]}; keep one")
            return _Sheet(separator, reader.line_num, header, [row for row in rows if any(row[1])])
        except csv.Error as error:
            if header:  # Above the header, an error only means that the separator is wrong.
                raise UserError(f"{table}, line {reader.line_num}: bad quotes ({error})") from None
    raise UserError(f"{table} has no header; expected a line such as {','.join(COLUMNS)}")


def _lower(cells: list[str]) -> list[str]:
    return [cell.lower() for cell in cells]


def _is_header(cells: list[str]) -> bool:
    return "path" in cells and not {"count", "zone", "x"}.isdisjoint(cells)


def _row(table: Path, given: dict[str, str]) -> Row:
    cells = {column: _from_text(given.get(column, "")) for column in COLUMNS}
    if not cells["path"] or "\0" in cells["path"]:
        raise UserError("no path; name the recording, relative to this table")
    count = _number("count", cells["count"]) if cells["count"] else None
    fields = {
        "count": int(count) if count is not None and count.is_integer() else count,
        "zone": cells["zone"] or None,
        "activity": cells["activity"].lower() or None,
        "positions": [
            (_number(x, cells[x]), _number(y, cells[y]))
            for x, y in (("x", "y"), ("x2", "y2"))
            if cells[x] or cells[y]
        ],
    }
    path = table.parent / cells["path"].replace("\\", "/")
    room, take, receiver = (cells[column] or "1" for column in ("room", "take", "receiver"))
    return Row(path, room, take, receiver, Label.from_map(fields))


def _number(column: str, cell: str) -> float:
    try:  # Nothing here runs to thousands, so a comma is a decimal one.
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise UserError(f"{column} is {quoted(cell)}; expected a number") from None


def _from_text(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell.lstrip("'").startswith(FORMULA_STARTS) else cell
