"""Vendor commands over nl80211.

pyroute2 builds the requests. Replies are only sliced: parsing each into objects would take a
tenth of a core at 1 kHz.
"""

import errno
import os
import socket
import struct
from collections.abc import Iterator

from pyroute2 import netlink

from csi_agent.errors import UserError

KERNEL = 0  # its netlink port
COMMAND_VENDOR = 103
VENDOR_ID, VENDOR_SUBCMD, VENDOR_DATA = 195, 196, 197
DATAGRAM_BYTES = 1 << 16
REPLY_SECONDS = 2.0
MESSAGE = struct.Struct("=IHHII")  # length, type, flags, sequence, port
ATTRIBUTE = struct.Struct("=HH")  # length, type
GENERIC_HEADER_BYTES = 4
LAST = (netlink.NLMSG_ERROR, netlink.NLMSG_DONE)  # An acknowledgement is error 0.
ADVICE = {
    errno.ENOENT: "no WiFi driver is loaded",
    errno.EPERM: "it needs CAP_NET_ADMIN; run as root, or as the service",
    errno.EOPNOTSUPP: "this driver has no CSI command; install the patched one",
    errno.ENETDOWN: "bring the interface up",
}


class VendorCommand(netlink.genlmsg):
    nla_map = (
        (3, "IFINDEX", "uint32"),
        (VENDOR_ID, "VENDOR_ID", "uint32"),
        (VENDOR_SUBCMD, "VENDOR_SUBCMD", "uint32"),
        (VENDOR_DATA, "VENDOR_DATA", "cdata", netlink.NLA_F_NESTED),
    )


def open_socket() -> socket.socket:
    return socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, netlink.NETLINK_GENERIC)


class Vendor:
    """One vendor's command on one interface, and the data that comes back."""

    def __init__(
        self, sock: socket.socket, port: int, interface: int, vendor: int, command: int
    ) -> None:
        self._sock, self._port, self._sequence = sock, port, 0
        self._address = [("IFINDEX", interface), ("VENDOR_ID", vendor), ("VENDOR_SUBCMD", command)]
        self._family = self._find_family()

    def send(self, data: bytes = b"", flags: int = 0) -> None:
        """Does not wait: a refusal is raised by a later call."""
        message = VendorCommand()
        message["cmd"] = COMMAND_VENDOR
        message["attrs"] = [*self._address, *([("VENDOR_DATA", data)] if data else [])]
        self._send(message, self._family, flags)

    def command(self, data: bytes = b"") -> None:
        self.send(data, netlink.NLM_F_ACK)
        list(self._replies())

    def dump(self, data: bytes) -> Iterator[dict[int, memoryview]]:
        """The vendor's attributes in each reply."""
        self.send(data, netlink.NLM_F_DUMP)
        for reply in self._replies():
            if VENDOR_DATA in reply:
                yield attributes(reply[VENDOR_DATA])

    def events(self, datagram: bytes) -> Iterator[dict[int, memoryview]]:
        """The vendor's attributes in each event of a datagram."""
        for kind, _, found in _messages(datagram):
            if kind == self._family and VENDOR_DATA in found:
                yield attributes(found[VENDOR_DATA])

    def _find_family(self) -> int:
        message = netlink.ctrlmsg()
        message["cmd"], message["version"] = netlink.CTRL_CMD_GETFAMILY, 1
        message["attrs"] = [("CTRL_ATTR_FAMILY_NAME", "nl80211")]
        self._send(message, netlink.GENL_ID_CTRL, netlink.NLM_F_ACK)
        (family,) = [reply[netlink.CTRL_ATTR_FAMILY_ID].cast("H")[0] for reply in self._replies()]
        return family

    def _send(self, message: netlink.genlmsg, family: int, flags: int) -> None:
        self._sequence += 1
        message["header"].update(
            type=family, flags=netlink.NLM_F_REQUEST | flags, sequence_number=self._sequence
        )
        message.encode()
        self._sock.sendto(message.data, (self._port, 0))

    def _replies(self) -> Iterator[dict[int, memoryview]]:
        self._sock.settimeout(REPLY_SECONDS)
        try:
            while True:
                for kind, sequence, found in _messages(self._sock.recv(DATAGRAM_BYTES)):
                    if sequence == self._sequence:
                        if kind in LAST:
                            return
                        yield found
        except TimeoutError:
            raise UserError("the driver does not answer; see `dmesg`") from None
        finally:
            self._sock.setblocking(False)


def _messages(datagram: bytes) -> Iterator[tuple[int, int, dict[int, memoryview]]]:
    """The type, sequence number and attributes of each message. A refusal is a UserError."""
    rest = memoryview(datagram)
    while len(rest) >= MESSAGE.size + GENERIC_HEADER_BYTES:
        length, kind, _, sequence, _ = MESSAGE.unpack_from(rest)
        if length < MESSAGE.size:
            break
        if kind in LAST and (code := -struct.unpack_from("=i", rest, MESSAGE.size)[0]) > 0:
            advice = ADVICE.get(code, "see `dmesg`")
            raise UserError(f"nl80211 refused ({os.strerror(code)}): {advice}")
        yield kind, sequence, attributes(rest[MESSAGE.size + GENERIC_HEADER_BYTES : length])
        rest = rest[_padded(length) :]


def attribute(kind: int, value: bytes) -> bytes:
    length = ATTRIBUTE.size + len(value)
    return (ATTRIBUTE.pack(length, kind) + value).ljust(_padded(length), b"\0")


def nested(kind: int, values: dict[int, int]) -> bytes:
    """An attribute that holds one-byte attributes."""
    inner = b"".join(attribute(key, bytes([value])) for key, value in values.items())
    return attribute(kind | netlink.NLA_F_NESTED, inner)


def attributes(data: memoryview) -> dict[int, memoryview]:
    """Values by type, as far as they are whole."""
    found, start, end = {}, 0, len(data)
    while start + ATTRIBUTE.size <= end:
        length, kind = ATTRIBUTE.unpack_from(data, start)
        if not ATTRIBUTE.size <= length <= end - start:
            break
        found[kind & 0x3FFF] = data[start + ATTRIBUTE.size : start + length]
        start += _padded(length)
    return found


def _padded(length: int) -> int:
    return (length + 3) & ~3
