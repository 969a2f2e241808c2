"""Picks the reader for a text file: a firmware's own lines, or a table that a script made."""

from functools import lru_cache

from csi_agent.errors import UserError
from csi_agent.formats import esp32
from csi_agent.formats.decoder import StreamDecoder
from csi_agent.native import ffi, lib

MARK = b"CSI_DATA"


class UnsettledError(UserError):
    """The names in a table do not say what its values are."""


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
