"""Picks the reader for a text file: a firmware's own lines, or a table that a script made."""

from functools import lru_cache
from typing import TYPE_CHECKING

from csi_agent.errors import UserError
from csi_agent.formats import esp32
from csi_agent.native import ffi, lib

if TYPE_CHECKING:
    from csi_agent.formats.tables.reader import Reader

MARK = b"CSI_DATA"


def decoder_for(head: bytes) -> "esp32.Decoder | Reader | None":
    """None if it holds no packets."""
    start = ffi.new("size_t *")
    firmware = lib.esp32_find(head, len(head), start)
    if firmware and not (start[0] and _is_rearranged(head[: start[0]], firmware)):
        return esp32.Decoder()
    from csi_agent.formats.tables.opening import reader_for

    try:
        if reader := reader_for(head, needs_header=bool(firmware)):
            return reader
    except UserError:
        if not firmware:
            raise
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
    from csi_agent.formats.tables import delimited, names

    found = list(map(names.parse, delimited.titles_of(header.decode(errors="replace"))))
    if any(name.field == "board" or name.array == "amplitude" for name in found):
        return True
    plain = [name.plain for name in found]
    printed = zip(("rssi", "channel", "localtimestamp", "len"), after_address, strict=True)
    return "mac" in plain and any(
        name in plain and plain.index(name) - plain.index("mac") != place for name, place in printed
    )
