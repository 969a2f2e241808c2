"""Each radio's bytes, built field by field, and ways to read them back."""

import struct
from dataclasses import replace
from itertools import pairwise

import numpy as np

from csi_agent.common.batch import Batch, Layout
from csi_agent.formats import atheros, encode, esp32, feitcsi, intel5300, nexmon, picoscenes
from support import ROOT

NATIVE = ROOT / "agent/csi_agent/native"
_C_FILES = """atheros band clock esp32 esp32_lines feitcsi gather intel5300 mt76 nexmon numbers pcap
picoscenes queue sanitise text"""
C_SOURCES = [next(NATIVE.glob(f"*/{name}.c")) for name in _C_FILES.split()]
SENDER = 0x02AABBCCDD01
ADDRESS = SENDER.to_bytes(6, "big")


def noise(*shape, limit=100, seed=0):
    parts = np.random.default_rng(seed).integers(-limit, limit, (*shape, 2))
    return parts.astype(np.float32).view(np.complex64)[..., 0]


def batch(packets=5, tones=30, rx=3, tx=2, t=None, antennas=None, width_mhz=20, channel=6):
    t = np.arange(packets) / 50 if t is None else np.asarray(t, float)
    indices, valid = np.arange(tones, dtype=np.int16), np.ones(tones, bool)
    layout = Layout("test", indices, valid, antennas or tuple(range(rx)), width_mhz, channel)
    rssi, sender = np.full(len(t), -50, np.float32), np.full(len(t), SENDER, np.uint64)
    return Batch(layout, noise(len(t), tones, rx, tx), t, rssi, sender)


def patched(record, offset, new):
    return record[:offset] + bytes(new) + record[offset + len(new) :]


def int16_pairs(csi):
    return np.ascontiguousarray(csi, np.complex64).view(np.float32).astype("<i2").tobytes()


def feitcsi_record(csi, clock_us=0, he=False, width=0):
    tones, rx, tx = csi.shape
    rate = (4 if he else 3) << 8 | width << 11
    fields = (4 * csi.size, rx, tx, tones, 50, 50, ADDRESS, clock_us, rate)
    header = struct.pack("<I42xBB4xI4xII6s14xII176x", *fields)
    return header + int16_pairs(csi.transpose(1, 2, 0))


def nexmon_datagram(csi, sequence=0, core=0, stream=0, primary=0, header="new", chip=0x65):
    blocks = len(csi) // 64
    chanspec = 0xC000 | (blocks.bit_length() + 1) << 11 | primary << 8 | 34 + 2 * blocks
    tuning = struct.pack("<3H", core | stream << 3, chanspec, chip)
    number, old = struct.pack("<H", sequence << 4), b"\x11" * 4
    start = {
        "new": b"\x11\x11\xc4\x88" + ADDRESS + number + tuning,
        "old": old + ADDRESS + number + tuning,
        "2018": old + ADDRESS,
        "plus": old + bytes(6) + ADDRESS + bytes(8) + number + b"\xc4\xff" + bytes(10) + tuning,
    }[header]
    return start + int16_pairs(csi if header == "new" else csi.imag + 1j * csi.real)


LINK_HEADERS = {
    0: b"\2\0\0\0",
    1: b"\xff" * 6 + b"NEXMON\x08\x00",
    101: b"",
    113: bytes(14) + b"\x08\x00",
    276: b"\x08\x00" + bytes(18),
}


def udp_packet(payload, link=1):
    ip = struct.pack(">BxH4xBB10x", 0x45, 28 + len(payload), 1, 17)
    return LINK_HEADERS[link] + ip + struct.pack(">4H", 5500, 5500, 8 + len(payload), 0) + payload


def pcap(payloads, link=1, order="<", ticks=10**6, times=None):
    """The file's header, then a piece per packet."""
    magic = 0xA1B2C3D4 if ticks == 10**6 else 0xA1B23C4D
    pieces = [struct.pack(f"{order}I2H8x2I", magic, 2, 4, 65535, link)]
    for n, payload in enumerate(payloads):
        packet = udp_packet(payload, link)
        time = divmod(round((times[n] if times else 1000 + n / 4) * ticks), ticks)
        pieces.append(struct.pack(f"{order}4I", *time, len(packet), len(packet)) + packet)
    return pieces


def pcapng(payloads, link=1, order="<", ticks=10**6):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        size = struct.pack(f"{order}I", len(body) + 12)
        return struct.pack(f"{order}I", kind) + size + body + size

    resolution = struct.pack(f"{order}2HB7x", 9, 1, len(str(ticks)) - 1)
    pieces = [
        block(0x0A0D0D0A, struct.pack(f"{order}I2Hq", 0x1A2B3C4D, 1, 0, -1))
        + block(1, struct.pack(f"{order}H6x", 127))
        + block(1, struct.pack(f"{order}H6x", link) + resolution)
    ]
    for n, payload in enumerate(payloads):
        packet, time = udp_packet(payload, link), divmod(round((1000 + n / 4) * ticks), 2**32)
        fields = struct.pack(f"{order}5I", 1, *time, len(packet), len(packet))
        pieces.append(block(6, fields + packet))
    return pieces


def esp32_values(csi):
    return np.stack([csi.imag, csi.real], axis=1).astype(int).ravel().tolist()


def esp32_line(csi, clock_us=0, firmware="tool", secondary=0, state=0, length=None, array=None):
    values, mac = esp32_values(csi), ADDRESS.hex(":")
    length = length or len(values)
    array = array or f'"[{",".join(map(str, values))}]"'
    rx = f"-50,11,1,7,0,1,1,0,0,0,0,-95,0,6,{secondary},{clock_us},0,100,{state}"
    fields = {
        "tool": f"STA,{mac},{rx},0,1.25,{length},[{' '.join(map(str, values))} ]",
        "esp-csi": f"7,{mac},{rx},{length},1,{array}",
        "c5": f"7,{mac},-50,11,-95,8,30,6,{clock_us},100,{state},{length},0,{array}",
        "radar": f"7,2025-01-01 09:30:16.337,0,unknown,{mac},{rx},30,8,{length},0,{array}",
        "old radar": f"7,1234,0,unknown,{mac},{rx},{length},0,{array}",
    }[firmware]
    return f"CSI_DATA,{fields}\n".encode()


def mt76_record(csi, clock_us=0, rx=0, tx=0, width=0, primary=0, counted=True):
    def attribute(kind, value):
        return struct.pack("=2H", 4 + len(value), kind) + value + bytes(-len(value) % 4)

    def number(kind, code, value):
        return attribute(kind, struct.pack(f"={code}", int(value)))

    def listed(kind, code, values):
        return attribute(0x8000 | kind, b"".join(number(n, code, v) for n, v in enumerate(values)))

    lower = not counted
    return b"".join(
        [
            number(3, "I", clock_us) + number(4, "b", -50),
            number(6, "B", width) + number(7, "B", primary) + listed(8, "B", ADDRESS),
            number(9, "I", len(csi)) * counted,
            listed(10 - lower, "h", csi.real) + listed(11 - lower, "h", csi.imag),
            number(17 - lower, "H", tx) + number(18 - lower, "H", rx),
        ]
    )


def picoscenes_frame(csi, clock_us=0, card="5300", versions=(1, 4, 4), frame_format=1, width=20):
    """`versions` are the frame's, its RxSBasic's and its CSI's."""

    def segment(name, version, body):
        body = bytes([len(name) + 1]) + name + b"\0" + struct.pack("<H", version) + body
        return struct.pack("<I", len(body)) + body

    (tones, rx, tx), (outer, basic, shaped) = csi.shape, versions
    device, one = int(card, 16), replace(batch(1, tones, rx, tx), csi=csi[None])
    if card == "5300":
        matrix = encode.intel5300(one)[23:]
    elif card == "9300":
        matrix = encode.atheros(one)[27:-24]
    else:
        matrix = int16_pairs(csi.transpose(1, 2, 0))
    frequencies = {3: 2, 4: 2, 5: 3}.get(basic, 1)
    status = [
        struct.pack("<HQ", device, clock_us) + bytes(8 * (basic >= 4)),
        struct.pack("<h", 2437) * frequencies + struct.pack("<H", width) * (basic >= 3),
        struct.pack("<B2H4B", frame_format, width, 800, 0, tx, 0, rx) + b"\1\0" * (basic >= 2),
        struct.pack("<5b", -95, 45 if basic < 3 else -50, 0, 0, 0) + bytes(5 * (basic >= 5)),
    ]
    shape = [
        struct.pack("<H", device) + b"\x43" * (shaped >= 4),
        struct.pack("<bHQ", frame_format, width, 2437_000_000) + bytes(9 * (shaped >= 5)),
        struct.pack("<QIH3B", width * 10**6, 312_500, tones, tx, rx, 0) + b"\1\0" * (shaped >= 3),
        bytes([0x24 * (card == "5300")])
        + bytes(2 * (shaped >= 2))
        + struct.pack("<I", len(matrix)),
    ]
    frame = bytes(10) + ADDRESS + bytes(30)
    body = [
        struct.pack("<IHB", 0x20150315, outer, 2) + b"\1\0" * (outer >= 2),
        segment(b"RxSBasic", basic, b"".join(status)),
        segment(b"CSI", shaped, b"".join(shape) + matrix),
        struct.pack("<I", len(frame)) * (outer >= 2) + frame,
    ]
    return struct.pack("<I", sum(map(len, body))) + b"".join(body)


def streams(packets=6):
    """{format: (decoder, pieces of a file)}; the last `packets` pieces are one record each."""
    small, large, flat = batch(packets), batch(packets, 56, 2, 2), noise(packets, 64)
    datagrams = [nexmon_datagram(csi, n) for n, csi in enumerate(flat)]
    each = range(packets)
    return {
        "intel5300": (intel5300.Decoder, [encode.intel5300(small[n : n + 1]) for n in each]),
        "atheros": (atheros.Decoder, [encode.atheros(large[n : n + 1]) for n in each]),
        "feitcsi": (feitcsi.Decoder, [feitcsi_record(large.csi[n], n * 1000) for n in each]),
        "esp32": (esp32.Decoder, [esp32_line(flat[n], n * 1000) for n in each]),
        "picoscenes": (
            picoscenes.Decoder,
            [picoscenes_frame(small.csi[n], n * 1000) for n in each],
        ),
        "pcap": (nexmon.PcapDecoder, pcap(datagrams)),
        "pcapng": (nexmon.PcapDecoder, pcapng(datagrams)),
    }


def decoded(decoder, content, cuts=()):
    """A file's batches, read in pieces that end at `cuts`."""
    pieces = [content[start:end] for start, end in pairwise([0, *sorted(cuts), len(content)])]
    return [batch for chunk in decoder.read(pieces) for batch in chunk]


def packets_of(batches):
    return sorted((t, csi.tobytes()) for b in batches for t, csi in zip(b.t, b.csi, strict=True))


def valid_tones(batch):
    return sorted(batch.layout.tones[batch.layout.valid].tolist())
