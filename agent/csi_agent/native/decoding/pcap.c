// pcap and pcapng files, down to the UDP payloads that Nexmon sends.
#include "framing.h"

#define PCAP_MICROSECONDS 0xA1B2C3D4u
#define PCAP_NANOSECONDS 0xA1B23C4Du
#define SECTION_BLOCK 0x0A0D0D0Au
#define SECTION_ORDER 0x1A2B3C4Du
enum { FILE_HEADER = 24, PACKET_HEADER = 16, LONGEST_PACKET = 262144, LONGEST_BLOCK = 1 << 20 };
enum { INTERFACE_BLOCK = 1, OLD_PACKET_BLOCK = 2, SIMPLE_PACKET_BLOCK = 3, PACKET_BLOCK = 6 };
enum { BLOCK_FRAME = 12, BLOCK_PACKET = 28, RESOLUTION_OPTION = 9 };
enum {
    IP_HEADER = 20,
    UDP_HEADER = 8,
    UDP = 17,
    VLAN = 0x8100,
    TELLING_BYTES = 64,
    MOST_PADDING = 32
};

static size_t link_header(uint32_t link, const uint8_t *packet, size_t size) {
    switch (link & 0xFFFF) {
        case 0:
        case 108:
            return 4;  // loopback
        case 12:
        case 101:
        case 228:
            return 0;  // bare IP
        case 113:
            return 16;  // tcpdump -i any
        case 276:
            return 20;  // the same, since libpcap 1.10
        // The firmware makes Ethernet frames, even on an interface that claims to be a monitor.
        default:
            return size >= 14 && be16(packet + 12) == VLAN ? 18 : 14;
    }
}

// The offset of the packet's UDP header, or 0 if it has none.
static size_t find_udp(uint32_t link, const uint8_t *packet, size_t size) {
    size_t ip = link_header(link, packet, size);
    if (size < ip + IP_HEADER || packet[ip] >> 4 != 4 || packet[ip + 9] != UDP) return 0;
    size_t udp = ip + 4 * (size_t)(packet[ip] & 15);
    return size >= udp + UDP_HEADER ? udp : 0;
}

static void decode_packet(struct decoder *decoder, uint32_t interface, uint64_t ticks,
                          const uint8_t *packet, size_t size) {
    if (interface >= decoder->pcap.interfaces) return skip(decoder, DAMAGED, size);
    size_t udp = find_udp(decoder->pcap.interface[interface].link, packet, size);
    if (!udp) return skip(decoder, UNRELATED, size);
    size_t length = be16(packet + udp + 4);  // The driver may pad the packet beyond it.
    if (length < UDP_HEADER || length > size - udp) return skip(decoder, CUT_SHORT, size);
    uint64_t rate = decoder->pcap.interface[interface].ticks_per_second;
    uint64_t us = rate == 1000000 ? ticks : ticks / rate * 1000000 + ticks % rate * 1000000 / rate;
    nexmon_datagram(decoder, packet + udp + UDP_HEADER, length - UDP_HEADER,
                    (int64_t)(us & INT64_MAX));
}

static void add_interface(struct decoder *decoder, uint32_t link, uint64_t ticks_per_second) {
    if (decoder->pcap.interfaces == PCAP_INTERFACES) return;
    decoder->pcap.interface[decoder->pcap.interfaces].link = link;
    decoder->pcap.interface[decoder->pcap.interfaces++].ticks_per_second = ticks_per_second;
}

static uint64_t resolution_of(const uint8_t *block, size_t size, bool big) {
    for (size_t at = 16; at + 8 < size; at += 4 + ((read16(block + at + 2, big) + 3u) & ~3u)) {
        if (read16(block + at, big) != RESOLUTION_OPTION) continue;
        uint64_t rate = 1, base = block[at + 4] & 0x80 ? 2 : 10;
        for (int power = block[at + 4] & 0x7F; power && rate < 1000000000000; power--) rate *= base;
        return rate;
    }
    return 1000000;
}

INLINE bool is_file_header(const uint8_t *at, bool big) {
    return read32(at, big) == PCAP_MICROSECONDS || read32(at, big) == PCAP_NANOSECONDS;
}

INLINE bool is_section(const uint8_t *at, bool big) {
    return le32(at) == SECTION_BLOCK && read32(at + 8, big) == SECTION_ORDER;
}

INLINE struct record measure_block(const uint8_t *at, size_t available, bool big) {
    uint32_t type = read32(at, big), size = read32(at + 4, big);
    if (size < BLOCK_FRAME || size > LONGEST_BLOCK || size % 4)
        return (struct record){NOT_A_RECORD, 0};
    if (type == SECTION_BLOCK) return (struct record){CERTAIN, size};
    if (type != PACKET_BLOCK && type != OLD_PACKET_BLOCK)
        return (struct record){type < 16 ? LIKELY : POSSIBLE, size};
    if (available < BLOCK_PACKET) return (struct record){UNDECIDED, 0};
    uint32_t stored = read32(at + 20, big), sent = read32(at + 24, big);
    bool agrees =
        stored && stored <= sent && sent <= LONGEST_PACKET && stored + BLOCK_PACKET + 4 <= size;
    return (struct record){agrees ? CERTAIN : NOT_A_RECORD, size};
}

INLINE struct record measure_packet(const struct decoder *decoder, const uint8_t *at,
                                    size_t available) {
    bool big = decoder->pcap.big;
    if (available < PACKET_HEADER) return (struct record){UNDECIDED, 0};
    uint32_t stored = read32(at + 8, big), sent = read32(at + 12, big);
    if (!stored || stored > LONGEST_PACKET || sent > LONGEST_PACKET)
        return (struct record){NOT_A_RECORD, 0};
    size_t telling = stored < TELLING_BYTES ? stored : TELLING_BYTES;
    if (available < PACKET_HEADER + telling) return (struct record){UNDECIDED, 0};
    size_t udp = find_udp(decoder->pcap.interface[0].link, at + PACKET_HEADER, telling);
    size_t whole = sent > stored ? sent : stored;
    bool agrees = udp && whole - udp - be16(at + PACKET_HEADER + udp + 4) < MOST_PADDING;
    return (struct record){agrees ? CERTAIN : LIKELY, PACKET_HEADER + stored};
}

// A file's header may come at any point, as it does in files that were simply joined.
INLINE struct record measure(const struct decoder *decoder, const uint8_t *at, size_t available) {
    if (available < BLOCK_FRAME) return (struct record){UNDECIDED, 0};
    for (int big = 0; big <= 1; big++) {
        if (is_file_header(at, big) && read16(at + 4, big) == 2)
            return (struct record){CERTAIN, FILE_HEADER};
        if (is_section(at, big)) return measure_block(at, available, big);
    }
    return decoder->pcap.next_generation ? measure_block(at, available, decoder->pcap.big)
                                         : measure_packet(decoder, at, available);
}

static void decode_block(struct decoder *decoder, const uint8_t *at, size_t size) {
    bool big = decoder->pcap.big;
    uint32_t type = read32(at, big);
    if (type == PACKET_BLOCK || type == OLD_PACKET_BLOCK) {
        uint32_t interface = type == PACKET_BLOCK ? read32(at + 8, big) : read16(at + 8, big);
        uint64_t ticks = (uint64_t)read32(at + 12, big) << 32 | read32(at + 16, big);
        decode_packet(decoder, interface, ticks, at + BLOCK_PACKET, read32(at + 20, big));
    } else if (type == SIMPLE_PACKET_BLOCK && size > 16) {
        decode_packet(decoder, 0, 0, at + 12, size - 16);
    } else if (type == INTERFACE_BLOCK) {
        add_interface(decoder, read16(at + 8, big), resolution_of(at, size, big));
    }
}

static void decode(struct decoder *decoder, const uint8_t *at, size_t size) {
    for (int big = 0; big <= 1; big++) {
        bool classic = size == FILE_HEADER && is_file_header(at, big);
        if (!classic && !is_section(at, big)) continue;
        decoder->pcap.next_generation = !classic;
        decoder->pcap.big = big;
        decoder->pcap.interfaces = 0;
        if (classic)
            add_interface(decoder, read32(at + 20, big),
                          read32(at, big) == PCAP_NANOSECONDS ? 1000000000 : 1000000);
        return;
    }
    if (decoder->pcap.next_generation) return decode_block(decoder, at, size);
    bool big = decoder->pcap.big;
    uint64_t ticks =
        read32(at, big) * decoder->pcap.interface[0].ticks_per_second + read32(at + 4, big);
    decode_packet(decoder, 0, ticks, at + PACKET_HEADER, size - PACKET_HEADER);
}

size_t pcap_scan(struct decoder *decoder, const uint8_t *data, size_t size) {
    return framing_scan(decoder, data, size, measure, decode);
}
