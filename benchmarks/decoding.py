"""`csi_agent.read` beside the fastest peer for each format, on real captures made longer.

Both sides go from a path to complex values. Peers are told the format, chip and shape.
"""

import subprocess
import sys
import tempfile
from collections import deque
from functools import partial
from pathlib import Path

import csiread
import nexcsi
from CSIKit.reader import FeitCSIBeamformReader
from measure import cpu_seconds, show

import csi_agent

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import data

LARGE_BYTES = 32_000_000
SLOW_PEER_BYTES = 3_000_000  # for peers that read in Python
HUGE_BYTES = 1_000_000_000
PCAP_HEADER = 24
# A child's ru_maxrss starts at its parent's, so ask the kernel for the child's own peak.
PEAK = """
import csi_agent, sys
for _ in csi_agent.read(sys.argv[1]): pass
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


def by_csiread(reader, **settings):
    return "csiread", lambda path: reader(str(path), if_report=False, **settings).read()


def by_nexcsi(device):
    decoder = nexcsi.decoder(device)
    return "nexcsi", lambda path: decoder.unpack(decoder.read_pcap(path)["csi"], fftshift=False)


def nexmon_peers(chip, width, device):
    return [by_csiread(csiread.Nexmon, chip=chip, bw=width), by_nexcsi(device)]


CSIKIT = "CSIKit", lambda path: FeitCSIBeamformReader().read_file(str(path))
CASES = {
    "intel5300 30x3x2": ("intel5300/access_point_3x2.dat", [by_csiread(csiread.Intel)]),
    "intel5300 30x3x1": (
        "intel5300/rx_drops_from_3_to_2.dat",
        [by_csiread(csiread.Intel, ntxnum=1)],
    ),
    "atheros 56x3x2": ("atheros/little_endian_3x2.dat", [by_csiread(csiread.Atheros)]),
    "nexmon Pi 64": (
        "nexmon/pi_20mhz_rssi_header.pcap",
        nexmon_peers("43455c0", 20, "raspberrypi"),
    ),
    "nexmon 4339 256": ("nexmon/bcm4339_80mhz.pcap", nexmon_peers("4339", 80, "nexus5")),
    "nexmon 4366c0 256": ("nexmon/bcm4366c0_80mhz.pcap", nexmon_peers("4366c0", 80, "rtac86u")),
    "esp32 64": ("esp32/tool_no_header.csv", [by_csiread(csiread.ESP32, csi_only=True)]),
    "feitcsi 56x2x1": ("feitcsi/ht20.dat", [CSIKIT]),
    "feitcsi 1992x2x1": ("feitcsi/he160.dat", [CSIKIT]),
}


def ours(path):
    deque(csi_agent.read(path), maxlen=0)


def lengthened(capture, size, folder):
    content, path = capture.read_bytes(), Path(folder, capture.name)
    header = PCAP_HEADER if capture.suffix == ".pcap" else 0
    with path.open("wb") as file:
        file.write(content[:header])
        file.writelines([content[header:]] * (size // len(content)))
    return path


def compare(name, path, peers):
    fastest = min((cpu_seconds(partial(read, path), 3) * 1e3, peer) for peer, read in peers)
    size = path.stat().st_size
    amount = f"{size / 1e6:.0f} MB" if size > 1e6 else f"{size / 1e3:.0f} KB"
    cost = cpu_seconds(partial(ours, path), 3) * 1e3
    show(f"decode {name}, {amount}", cost, "ms", peer=fastest[::-1], at_least=2)


def peak_megabytes(path):
    return int(subprocess.check_output([sys.executable, "-c", PEAK, path])) / 1e3


def main():
    for name, (relative, peers) in CASES.items():
        capture = data("captures") / relative
        size = SLOW_PEER_BYTES if name.startswith(("esp32", "feitcsi")) else LARGE_BYTES
        compare(name, capture, peers)
        with tempfile.TemporaryDirectory() as folder:
            compare(name, lengthened(capture, size, folder), peers)
    with tempfile.TemporaryDirectory() as folder:
        capture = data("captures/intel5300/access_point_3x2.dat")
        small, huge = map(peak_megabytes, [capture, lengthened(capture, HUGE_BYTES, folder)])
        show("peak memory, reading 213 KB", small, "MB")
        show("peak memory, reading 1 GB", huge, "MB", at_most=round(small + 5))


if __name__ == "__main__":
    main()
