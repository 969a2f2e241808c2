"""JSON as columns: an object a line, or one document with a list of them."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from typing import Any

from csi_agent.formats.tables.cells import BLOCK_ROWS, LONGEST_ROW, SAMPLE_ROWS, Block, holds_values

_FIRST_KEY = re.compile(r"""\{\s*(["'])[^"'\n]{1,200}\1\s*:""")
# Numbers stay text, as in a table's cells.
_decode = json.JSONDecoder(parse_float=str, parse_int=str).raw_decode
_Row = tuple[dict[str, Any], str]


def is_json(head: str) -> bool:
    """Whether it starts as a document, or its first rows of values are objects."""
    if re.match(r"\s*(?:\[\s*\{|\{\s*\n)", head):
        return True
    rows = list(islice(filter(holds_values, head.split("\n")), 5))
    return bool(rows and _FIRST_KEY.search(rows[len(rows) // 2]))


class Objects:
    def __init__(self, head: str) -> None:
        rows = list(islice(_rows([head]), SAMPLE_ROWS))
        self._keys = list({key: 0 for fields, _ in rows for key in fields if isinstance(key, str)})
        self.first_rows, self.columns = rows, self._block(rows).columns(self._keys)

    def blocks(self, pieces: Iterable[str]) -> Iterator[Block]:
        rows = _rows(pieces)
        while some := list(islice(rows, BLOCK_ROWS)):
            yield self._block(some)

    def _block(self, rows: list[_Row]) -> Block:
        def column(place: int) -> list[str]:
            key = self._keys[place]
            found = [fields.get(key, "") for fields in objects]
            return found if set(map(type, found)) == {str} else list(map(_as_text, found))

        objects = [fields for fields, _ in rows]
        return Block([text for _, text in rows], column)


def _as_text(value: Any) -> str:
    try:
        return value if isinstance(value, str) else " ".join(value)
    except TypeError:
        return "" if value is None else str(value)


def _rows(pieces: Iterable[str]) -> Iterator[_Row]:
    """Each object's fields and text. Of a long or damaged object, the inner ones are read."""
    text = ""
    for piece in chain(pieces, [None]):
        text, at = text + (piece or ""), 0
        last_start = len(text) - (0 if piece is None else LONGEST_ROW)
        while 0 <= (start := text.find("{", at)) < last_start:
            try:
                decode = _python if text[start + 1] == "'" else _decode
                fields, at = decode(text, start)
                if text.find("{", start + 1, at) < 0:
                    yield fields, text[start:at]
                else:
                    yield from zip(_flattened(fields), repeat(text[start:at]))
            except (ValueError, SyntaxError, TypeError, IndexError, RecursionError):
                following = _FIRST_KEY.search(text, start + 1)
                end = following.start() if following else len(text)
                yield {}, text[start:end]
                # To word an error, `json` counts the lines before it. So drop those, for speed.
                text, at, last_start = text[end:], 0, last_start - end
        text = text[start:] if start >= 0 else ""


def _python(text: str, start: int) -> tuple[dict, int]:
    """A dict as Python prints it."""
    line_end = text.find("\n", start)
    end = text.rindex("}", start, line_end if line_end > 0 else None) + 1
    return dict(ast.literal_eval(text[start:end])), end


def _flattened(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """Rows without nesting: one for each object in a list that holds values, or else just one."""
    shared: dict[str, Any] = {}
    rows: list[dict[str, Any]] = []
    for key, value in fields.items():
        items = value if isinstance(value, list) else [value]
        if not (items and all(isinstance(item, dict) for item in items)):
            shared[key] = value
        elif len(inner := [row for item in items for row in _flattened(item)]) == 1:
            shared = inner[0] | shared
        else:
            rows += (row for row in inner if any(map(holds_values, map(_as_text, row.values()))))
    return [shared | row for row in rows] or [shared]
