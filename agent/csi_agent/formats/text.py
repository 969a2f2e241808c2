"""Picks the reader for a text file: a firmware's own lines, or a table that a script made."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from csi_agent.errors import UserError
from csi_agent.formats import esp32
from csi_agent.formats.decoder import StreamDecoder
from csi_agent.native import ffi, lib

MARK = b"CSI_DATA"
# A list of objects, an indented object, or one object on one line that holds a list of them.
_DOCUMENT = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\[\s*\{|\{\s*\n|\{(?=[^\n]*\}, *\{)[^\n]*\s*\Z)")
_INDENT = re.compile(rb"[\r\n]\s*")
_ITEM = re.compile(rb"(?<=[,\[}]) *\{")


class UnsettledError(UserError):
    """The names in a table do not say what its values are."""


def is_document(head: bytes) -> bool:
    """Whether the file is JSON that does not keep to an object a line."""
    return _DOCUMENT.match(head) is not None and b"\0" not in head[:64]


def as_lines(document: Iterable[bytes]) -> Iterator[bytes]:
    """The same JSON, with a line for each object in a list."""
    rest = b""
    for piece in document:
        text = _ITEM.sub(b"\n{", _INDENT.sub(b"", rest + piece))
        end = max(len(text.rstrip(b",[} ")), len(text) - 64)  # The next piece may start an item.
        yield text[:end]
        rest = text[end:]
    yield rest


def decoder_for(head: bytes) -> StreamDecoder | None:
    """None if it is no ESP32's."""
    start = ffi.new("size_t *")
    firmware = lib.esp32_find(head, len(head), start)
    if firmware and not (start[0] and _is_rearranged(head[: start[0]], firmware)):
        return esp32.Decoder()
    from csi_agent.formats import sheet, table

    found = sheet.read(head)
    if found and (found.header or not firmware):
        try:
            return table.Decoder(head, found)
        except UserError as error:
            if not firmware:
                raise UnsettledError(error) from None
    return esp32.Decoder() if MARK in head else None


def _is_rearranged(before: bytes, firmware: ffi.CData) -> bool:
    """Whether a header says that the lines are not as their firmware printed them."""
    at = before.lower().rfind(b"rssi")
    if at < 0:
        return False
    header = before[before.rfind(b"\n", 0, at) + 1 :].splitlines()[0]
    places = firmware.address + 1, firmware.channel, firmware.clock, firmware.length
    return _contradicts(header, tuple(place - firmware.address for place in places))


@lru_cache(maxsize=16)
def _contradicts(header: bytes, after_address: tuple[int, ...]) -> bool:
    from csi_agent.formats import names, sheet

    found = [names.parse(title) for title in sheet.titles_of(header, sheet.separator_of(header))]
    roles = [(names.field_of(name) or (None,))[0] for name in found]
    if lib.ROLE_BOARD in roles or any(name.array == lib.ROLE_AMPLITUDE for name in found):
        return True
    plain = [name.plain for name in found]
    return "mac" in plain and any(
        name in plain and plain.index(name) - plain.index("mac") != place
        for name, place in zip(
            ("rssi", "channel", "localtimestamp", "len"), after_address, strict=True
        )
    )
