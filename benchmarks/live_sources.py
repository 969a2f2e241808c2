"""What each live source costs, from its transport to decoded chunks (needs root)."""

import itertools
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from measure import show

from csi_agent.formats import encode
from csi_agent.input.sources import nexmon, open_source

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from formats import wire
from standins import connector, csi_dev, nl80211
from standins.board import plugged
from standins.namespace import ip, own_network

SECONDS = 5


def measure(spec: str, rate_hz: int, send: Callable[[int], object], **settings: object) -> None:
    """`send` puts the packet of that number on the air."""
    others = set(threading.enumerate())
    source = open_source(spec, **settings)
    source.start(lambda name, chunk: None)
    time.sleep(0.5)
    clocks = [time.pthread_getcpuclockid(each.ident) for each in {*threading.enumerate()} - others]
    before, start = sum(map(time.clock_gettime, clocks)), time.monotonic()
    for n in range(rate_hz * SECONDS):
        time.sleep(max(0, start + n / rate_hz - time.monotonic()))
        send(n)
    share = (sum(map(time.clock_gettime, clocks)) - before) / (time.monotonic() - start)
    time.sleep(1.5)
    source.stop()
    show(f"{spec.partition(':')[0]} source at {rate_hz:,} Hz", 100 * share, "% core")
    show("  packets lost", rate_hz * SECONDS - source.packets, "", at_most=0)


def main(folder: Path) -> None:
    ip("link set lo up")
    (record,) = connector.records(encode.intel5300(wire.batch(1, 30, 3, 3)))
    with connector.Connector() as link:
        measure("intel5300", 1000, lambda n: link.play([connector.renumbered(record, n, n)]))

    records = csi_dev.records(encode.atheros(wire.batch(1000, 56, 3, 3)), "little")
    with csi_dev.Device(folder / "CSI_dev") as device:
        measure(f"ath9k:{folder}/CSI_dev", 1000, lambda n: device.play([records[n % 1000]]))

    matrices = [wire.feitcsi_record(wire.noise(56, 2, 1), n) for n in range(1000)]
    events = itertools.cycle([nl80211.intel_event(each[:272], each[272:]) for each in matrices])
    with nl80211.Driver() as driver:
        measure("iwlwifi:lo", 1000, lambda _: driver.event(next(events)), driver_port=driver.port)

    datagrams = [wire.nexmon_datagram(wire.noise(256), n) for n in range(1000)]
    with socket.socket(type=socket.SOCK_DGRAM) as chip:
        address = "127.0.0.1", nexmon.PORT
        measure("nexmon:lo", 1000, lambda n: chip.sendto(datagrams[n % 1000], address))

    line = wire.esp32_line(wire.noise(64))
    with plugged(folder / "tty") as board:
        measure(f"esp32:{folder}/tty", 100, lambda _: (board.write(line), board.flush()))


if __name__ == "__main__":
    try:
        with own_network(), tempfile.TemporaryDirectory() as folder:
            main(Path(folder))
    except PermissionError:
        print("These figures need root, for a network namespace.")
