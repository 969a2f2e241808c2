"""A board with our firmware, written from docs/boards.md alone."""

import hmac
import os
import selectors
import socket
import struct
import threading
import time
from contextlib import ExitStack

HEADER = struct.Struct("<4sBB6sI")
PROBE, HELLO, PAIR, ORDERS, REPORT = range(1, 6)
PORT, RATE_HZ = 5560, 50
FRAMES_PER_REPORT = 4  # from each peer. The firmware fits nine measurements in one.


def tagged(key, message):
    return message + hmac.digest(key, message, "sha256")[:16]


class OwnBoard:
    def __init__(self, mac, key=None, version=1):
        self.mac, self.key, self.version = mac, key, version
        self.channel, self.radio_error = 6, 0
        self.challenge, self.session_key = os.urandom(16), None
        self.identify, self.rate_hz, self.peers = False, 0, []
        self.reports = self.measurements = 0

    def answer(self, datagram):
        """Its reply, if any. Orders are answered with a report."""
        kind = datagram[5]
        if kind == PAIR and not self.key:
            self.key = datagram[16:]
        if kind != ORDERS:
            return self._header(HELLO, 0) + self.challenge + bytes([bool(self.key)])
        if not self.key:
            return None
        proposed = hmac.digest(self.key, self.challenge + datagram[16:32], "sha256")
        if tagged(proposed, datagram[:-16]) == datagram:
            self.challenge, self.session_key, self.reports = os.urandom(16), proposed, 0
        if not self.session_key or tagged(self.session_key, datagram[:-16]) != datagram:
            return None
        self.identify, self.rate_hz, count = datagram[32:35]
        self.peers = [datagram[35 + 6 * n :][:6] for n in range(count)]
        return self.report()

    def measurement(self, sender, time_us, buffer, order=0):
        self.measurements += 1
        counters = time_us % 2**32, self.measurements % 2**16
        fields = sender, *counters, -50, self.channel, 30, 4, order, len(buffer)
        return struct.pack("<6sIHbBBBBH", *fields) + buffer

    def report(self, measurements=()):
        self.reports += 1
        status = struct.pack("<Bi", self.channel, self.radio_error)
        message = self._header(REPORT, self.reports) + status + b"".join(measurements)
        return tagged(self.session_key, message)

    def _header(self, kind, counter):
        return HEADER.pack(b"CSIB", self.version, kind, self.mac, counter)


class Powered(ExitStack):
    """Boards by their loopback address. All hear these `buffers` of CSI from each peer."""

    def __init__(self, boards, buffers=()):
        super().__init__()
        self._buffers, self._agents = buffers, {}
        self._selector = self.enter_context(selectors.DefaultSelector())
        for address, board in boards.items():
            link = self.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            link.bind((address, PORT))
            self._selector.register(link, selectors.EVENT_READ, board)
        self._enough = threading.Event()
        thread = threading.Thread(target=self._run)
        thread.start()
        self.callback(thread.join)
        self.callback(self._enough.set)

    def _run(self):
        frame, start = 0, time.monotonic()
        while not self._enough.is_set():
            frame += FRAMES_PER_REPORT
            while (wait := start + frame / RATE_HZ - time.monotonic()) > 0:
                self._answer(wait)
            for board, (link, agent) in self._agents.items():
                if board.rate_hz and self._buffers:
                    link.sendto(board.report(self._measurements(board, frame)), agent)

    def _answer(self, wait):
        for (link, _, _, board), _ in self._selector.select(wait):
            datagram, agent = link.recvfrom(2000)
            self._agents[board] = link, agent
            if reply := board.answer(datagram):
                link.sendto(reply, agent)

    def _measurements(self, board, frame):
        return [
            board.measurement(peer, n * 10**6 // RATE_HZ, self._buffers[n % len(self._buffers)])
            for n in range(frame - FRAMES_PER_REPORT, frame)
            for peer in board.peers
        ]
