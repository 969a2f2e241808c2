"""/dev/CSI_dev as the Atheros CSI Tool's driver has it, served through FUSE.

Opening starts the recording and any close stops it. A read gives one record or, after a wait,
nothing; it ignores O_NONBLOCK, and poll is always ready. The ring holds 15 records and
outlasts a close. Where the driver would overwrite one, the sender here waits, so that tests can
play at full speed on a busy machine. The mount is private to the serving process and ends with it.
"""

import json
import os
import select
import socket
import stat
import struct
import subprocess
import sys
import time
from collections import deque
from contextlib import suppress
from errno import EINTR, ENOSYS
from pathlib import Path

from standins.namespace import checked, libc

RING = 15
GETATTR, OPEN, READ, RELEASE, INIT, INTERRUPT = 3, 14, 15, 18, 26, 36
DIRECT_AND_UNSEEKABLE = 1 | 4


def records(log, order):
    """What the device gave for each record of a log file's bytes: the length comes last."""
    found, start = [], 0
    while (end := start + 2 + int.from_bytes(log[start : start + 2], order)) <= len(log):
        found.append(log[start + 2 : end] + log[start : start + 2])
        start = end
    return found


class Device:
    """Loads the driver, which appears at `path`."""

    def __init__(self, path, timeout_seconds=5.0):
        self._path = path
        mount_point = path.with_suffix(".mount")
        mount_point.touch()
        self._air, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._air.settimeout(60)
        server = [sys.executable, "-m", __name__, mount_point, str(timeout_seconds)]
        with far_end:
            self._server = subprocess.Popen(
                ["unshare", "--mount", *server],
                stdin=far_end,
                cwd=Path(__file__).parents[1],
            )
        self.state()
        path.symlink_to(f"/proc/{self._server.pid}/root{mount_point}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._path.unlink()
        self._server.kill()
        self._server.wait()
        self._air.close()

    def play(self, records):
        """As fast as they are read."""
        for record in records:
            self._air.send(record)

    def state(self):
        self._air.send(b"?")
        return json.loads(self._air.recv(1000))


class Driver:
    def __init__(self, mount_point, timeout_seconds):
        self.fuse = os.open("/dev/fuse", os.O_RDWR)
        options = f"fd={self.fuse},rootmode={stat.S_IFREG:o},user_id=0,group_id=0"
        checked(libc.mount(b"csi", mount_point.encode(), b"fuse", 0, options.encode()))
        self.air = socket.socket(fileno=0)
        self.timeout_seconds = timeout_seconds
        self.ring = deque()
        self.readers = {}  # each one's deadline
        self.held = None  # a played record for which the ring has no room yet
        self.state = {"recording": False, "opens": 0, "smallest_read": 1 << 30}

    def serve(self):
        while True:
            soonest = min(self.readers.values(), default=time.monotonic() + 60)
            files = [self.fuse] if self.held else [self.fuse, self.air]
            ready, _, _ = select.select(files, [], [], max(0, soonest - time.monotonic()))
            if self.fuse in ready:
                self.call(os.read(self.fuse, 1 << 17))
            if self.air in ready:
                self.obey(self.air.recv(1 << 16))
            self.admit()
            for reader, deadline in list(self.readers.items()):
                if self.ring or time.monotonic() > deadline:
                    self.reply(reader, self.ring.popleft() if self.ring else b"")
            self.admit()

    def admit(self):
        if self.held and len(self.ring) < RING:
            self.ring.append(self.held)
            self.held = None

    def obey(self, order):
        if not order:
            sys.exit()
        elif order == b"?":
            self.air.send(json.dumps(self.state).encode())
        elif self.state["recording"]:
            self.held = order

    def call(self, request):
        _, call, caller = struct.unpack_from("=IIQ", request)
        if call == INIT:
            self.reply(caller, struct.pack("=4I2HI", 7, 22, 0, 0, 0, 0, 4096))
        elif call == GETATTR:
            self.reply(caller, struct.pack("=16xQ52xII20x", 1, stat.S_IFREG | 0o600, 1))
        elif call == OPEN:
            self.state.update(recording=True, opens=self.state["opens"] + 1)
            self.reply(caller, struct.pack("=QI4x", 0, DIRECT_AND_UNSEEKABLE))
        elif call == RELEASE:
            self.state["recording"] = False
            self.reply(caller)
        elif call == READ:
            (size,) = struct.unpack_from("=I", request, 56)
            self.state["smallest_read"] = min(size, self.state["smallest_read"])
            self.readers[caller] = time.monotonic() + self.timeout_seconds
        elif call == INTERRUPT:
            self.reply(*struct.unpack_from("=Q", request, 40), error=EINTR)
        else:
            self.reply(caller, error=ENOSYS)

    def reply(self, caller, data=b"", error=0):
        self.readers.pop(caller, None)
        with suppress(FileNotFoundError):  # The caller has gone.
            os.write(self.fuse, struct.pack("=IiQ", 16 + len(data), -error, caller) + data)


if __name__ == "__main__":
    Driver(sys.argv[1], float(sys.argv[2])).serve()
