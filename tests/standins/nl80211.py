"""A WiFi driver on a real generic netlink socket, at a port of its own in place of the kernel's.

Use it in a network of your own. It shares no code with the agent's side.
"""

import socket
import struct
import threading
from contextlib import suppress

FAMILY = 0x1D
ERROR, DONE, CONTROL = 2, 3, 16
ACKNOWLEDGE, DUMP = 0x4, 0x300


def attribute(kind, value):
    return struct.pack("=HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def u32(kind, value):
    return attribute(kind, struct.pack("=I", value))


def message(kind, sequence, payload):
    return struct.pack("=IHHII", 16 + len(payload), kind, 0, sequence, 0) + payload


def vendor_message(sequence, *attributes):
    return message(FAMILY, sequence, bytes([103, 1, 0, 0]) + u32(1, 0) + b"".join(attributes))


INTEL = u32(195, 0x001735) + u32(196, 0x24)


def intel_event(header, matrix):
    measurement = attribute(0x4D, header) + attribute(0x4E, matrix)
    return vendor_message(0, INTEL, attribute(197, measurement))


class Driver:
    def __init__(self):
        self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 16)
        self._socket.bind((0, 0))
        self._socket.settimeout(0.05)
        self.port = self._socket.getsockname()[0]
        self.requests = []  # flags and payload of each vendor command
        self.listener = None  # the port of the latest
        self.refusal = 0  # an errno
        self.queue = []  # vendor data that waits for a dump
        self._running = True
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()
        self._socket.close()

    def event(self, datagram):
        self._socket.sendto(datagram, (self.listener, 0))

    def _serve(self):
        while self._running:
            with suppress(TimeoutError, ConnectionRefusedError):
                request, (port, _) = self._socket.recvfrom(4096)
                for reply in self._answer(request, port):
                    self._socket.sendto(reply, (port, 0))

    def _answer(self, request, port):
        length, kind, flags, sequence, _ = struct.unpack_from("=IHHII", request)
        assert length == len(request)
        refusal = self.refusal if kind == FAMILY else 0
        if kind == CONTROL:
            assert request[16] == 3 and request[20:] == attribute(2, b"nl80211\0")
            family = attribute(2, b"nl80211\0") + attribute(1, struct.pack("=H", FAMILY))
            yield message(CONTROL, sequence, bytes([1, 2, 0, 0]) + family)
        elif not refusal:
            assert kind == FAMILY
            self.requests.append((flags, request[16:]))
            self.listener = port
        if flags & DUMP and not refusal:
            while self.queue:
                data = self.queue.pop(0)
                if self.queue:  # The record that empties the queue is discarded.
                    yield vendor_message(sequence, attribute(197, data))
            yield message(DONE, sequence, bytes(4))
        elif refusal or flags & ACKNOWLEDGE:
            yield message(ERROR, sequence, struct.pack("=i", -refusal) + request[:16])
