"""An ESP32 board: its serial console as a pseudo-terminal, and what each firmware sends."""

import os
import socket
import struct
import termios
import time
import tty
from contextlib import contextmanager
from pathlib import Path

import numpy as np


@contextmanager
def plugged(port):
    """The board's end. The host's appears at `port`."""
    board, host = os.openpty()
    tty.setraw(host)
    port.symlink_to(os.ttyname(host))
    try:
        with os.fdopen(board, "wb") as console:
            yield console
    finally:
        port.unlink()
        os.close(host)


def is_opened(console):
    """The host empties the port as it opens it, straight after setting its speed."""
    was_set = termios.tcgetattr(console)[4] != termios.B38400
    time.sleep(0.2 * was_set)
    return was_set


def buffers(batches):
    """Packets as ESP-IDF's buffers of 64 pairs, each with its time."""
    for batch in batches:
        bins = np.zeros((len(batch), 64), np.complex64)
        bins[:, batch.layout.tones] = batch.csi[:, :, 0, 0]
        pairs = np.stack([bins.imag, bins.real], axis=2).astype(np.int8)
        yield from zip(batch.t.tolist(), map(bytes, pairs), strict=True)


def esp_csi(buffer, counter, clock_us):
    """A console line of esp-csi since April 2026, which prints an HT frame's format as 1."""
    values = ",".join(map(str, np.frombuffer(buffer, np.int8)))
    radio = f"-48,11,1,0,0,1,1,0,0,0,0,-97,0,11,0,{clock_us},0,47,1"
    return f'CSI_DATA,{counter},02:00:00:00:00:01,{radio},{len(buffer)},0,"[{values}]"\r\n'.encode()


def ruview(buffer, counter, node=1, mhz=2437, rssi=-50):
    fields = (0xC5110001, node, 1, len(buffer) // 2, mhz, counter % 2**32, rssi, -95)
    return struct.pack("<IBBHIIbb2x", *fields) + buffer


def micro_espectre(buffer, counter, flags=b"\1"):
    return b"SC\4" + flags + struct.pack("<BH", counter % 256, 64) + buffer


def espectre(buffer, counter, clock_us, device=0xA1B2C3, version=7, fresh=True):
    """One record of the C++ streamer. Version 2 has a stimulus before the channel."""
    size = {2: 52, 5: 53, 7: 64}[version]
    fields = (version, size, 4, 8 * fresh, counter, len(buffer) // 2, len(buffer), device, clock_us)
    header = b"SC" + struct.pack("<4BIHHQQ12x", *fields) + bytes(4 * (version == 2))
    return (header + struct.pack("Bbb", 6, -50, -95)).ljust(size, b"\0") + buffer


@contextmanager
def joined(port, address="127.0.0.1"):
    """A board on the network, as the function that sends one datagram."""
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.bind((address, 0))
        yield lambda datagram: link.sendto(datagram, ("127.0.0.1", port))


def free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 0))
        return link.getsockname()[1]


def is_listened_at(port):
    return f":{port:04X} 00000000:0000" in Path("/proc/thread-self/net/udp").read_text()
