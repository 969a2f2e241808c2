"""The Intel 5300 driver's side of the netlink connector. Use it in a network of your own."""

import socket
import struct
from contextlib import suppress
from pathlib import Path

INDEX = 26
NETLINK_CONNECTOR = 11


def records(log):
    """The records (code and body) of a log file's bytes."""
    found, start = [], 0
    while (end := start + 2 + int.from_bytes(log[start : start + 2], "big")) <= len(log):
        found.append(log[start + 2 : end])
        start = end
    return found


def renumbered(record, counter, microseconds):
    return record[:1] + struct.pack("<IH", microseconds % 2**32, counter % 2**16) + record[7:]


def message(record, index=INDEX):
    padding = bytes(-len(record) % 4)
    length = 36 + len(record) + len(padding)
    headers = struct.pack("=IHHII4IHH", length, 3, 0, 0, 0, index, 1, 0, 0xDEAD, len(record), 7)
    return headers + record + padding


def waiting_bytes():
    """What each listener has yet to read."""
    rows = map(str.split, Path("/proc/thread-self/net/netlink").read_text().splitlines()[1:])
    return [
        int(row[4])
        for row in rows
        if int(row[1]) == NETLINK_CONNECTOR and int(row[3], 16) >> (INDEX - 1) & 1
    ]


class Connector(socket.socket):
    def __init__(self):
        super().__init__(socket.AF_NETLINK, socket.SOCK_DGRAM, NETLINK_CONNECTOR)

    def multicast(self, datagram):
        with suppress(ConnectionRefusedError):  # It was delivered; only the kernel isn't there.
            self.sendto(datagram, (0, 1 << (INDEX - 1)))

    def play(self, records):
        for record in records:
            self.multicast(message(record))
