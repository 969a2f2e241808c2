// ath9k (Atheros CSI Tool): a length, a header in the capturing CPU's byte order, CSI, the frame.
#include <math.h>

#include "framing.h"
#include "matrices.h"

enum {
    CLOCK = 0,
    CSI_BYTES = 8,
    FREQUENCY = 10,
    PHY_ERROR = 12,
    WIDE = 15,
    TONES = 16,
    RX = 17,
    TX = 18,
    RSSI = 19,
    CHAIN_RSSI = 20,
    FRAME_BYTES = 23,
    HEADER = 25,
    TRAILER = 2
};
enum { MAX_CHAINS = 3, MAX_TONES = 114, ABSENT = 0x80, NOISE_FLOOR_DBM = -95 };
enum { FRAME_SENDER = 10, FRAME_ADDRESSED = 16, LONGEST_PREFIX = 4 };

// Logs put a u16 length before each record; the router's own TCP client, a little-endian u32.
struct envelope {
    size_t prefix, size;  // both 0 if this is no record
    bool big;
};

INLINE bool is_plausible(const uint8_t *header, bool big) {
    int frequency = read16(header + FREQUENCY, big);
    bool has_tones = header[TONES] == 56 || header[TONES] == MAX_TONES;
    return header[WIDE] <= 1 && header[RX] <= 4 &&
           (has_tones || (frequency > 2300 && frequency < 6200));
}

// Some loggers keep the driver's trailer, and some cut the frame but leave its length field alone.
INLINE bool length_fits(size_t length, const uint8_t *header, bool big) {
    size_t csi = read16(header + CSI_BYTES, big),
           parts = HEADER + csi + read16(header + FRAME_BYTES, big);
    if (length == parts || length == parts + TRAILER) return true;
    return csi && length >= HEADER + csi && length < parts &&
           2 * csi == 5u * header[TONES] * header[RX] * header[TX];
}

INLINE struct envelope open_envelope(const uint8_t *at) {
    for (size_t prefix = 2; prefix <= LONGEST_PREFIX; prefix += 2) {
        for (int big = 0; big <= 1; big++) {
            size_t length = prefix == 2 ? read16(at, big) : le32(at);
            if (is_plausible(at + prefix, big) && length_fits(length, at + prefix, big))
                return (struct envelope){prefix, prefix + length, big};
        }
    }
    return (struct envelope){0, 0, false};
}

INLINE struct record measure(const struct decoder *decoder, const uint8_t *at, size_t available) {
    (void)decoder;
    if (available < 2 + HEADER) return (struct record){UNDECIDED, 0};
    // The shortest record is shorter than what the other envelopes need looked at.
    uint8_t padded[1 + LONGEST_PREFIX + HEADER] = {0};
    bool is_short = available < sizeof padded;
    if (is_short) at = memcpy(padded, at, available);
    struct envelope envelope = open_envelope(at);
    if (envelope.size && envelope.prefix + HEADER <= available)
        return (struct record){CERTAIN, envelope.size};
    if (is_short) return (struct record){UNDECIDED, 0};
    bool is_order_mark = (at[0] == 0x00 || at[0] == 0xFF) && open_envelope(at + 1).size;
    return is_order_mark ? (struct record){LIKELY, 1} : (struct record){NOT_A_RECORD, 0};
}

// Entries are 10 bits of imaginary then 10 of real, and the receive chain varies fastest.
INLINE void unpack_shape(const uint8_t *packed, int tones, int rx, int tx, float *csi) {
    uint32_t ordered[MAX_TONES * MAX_CHAINS * MAX_CHAINS];
    const int pairs = rx * tx, count = tones * pairs;
    // Two tones fill whole bytes, so each of their entries has a fixed place.
    for (int first = 0; first < count; first += 2 * pairs, packed += 5 * pairs)
#pragma GCC unroll 18
        for (int i = 0; i < 2 * pairs; i++) {
            int pair = i % pairs, stored = i - pair + pair % tx * rx + pair / tx;
            ordered[first + i] = le32(packed + stored / 2 * 5 + stored % 2) >> stored % 2 * 12;
        }
    for (int i = 0; i < count; i++) {
        csi[2 * i] = (float)signed_bits(ordered[i], 10, 10);
        csi[2 * i + 1] = (float)signed_bits(ordered[i], 0, 10);
    }
}

// A copy for each shape lets the compiler work those places out.
VECTORISED static void unpack(const struct packed *matrix, const struct kind *kind, float *csi) {
    const uint8_t *packed = matrix->at;
    int tones = kind->tones, rx = kind->rx, tx = kind->tx;
    if (rx == 1 || tx == 1) unpack_shape(packed, tones * rx * tx, 1, 1, csi);  // already in order
    else if (rx == 2 && tx == 2) unpack_shape(packed, tones, 2, 2, csi);
    else if (rx == 2) unpack_shape(packed, tones, 2, 3, csi);
    else if (tx == 2) unpack_shape(packed, tones, 3, 2, csi);
    else unpack_shape(packed, tones, 3, 3, csi);
}

void atheros_queue(struct decoder *decoder, struct packet *packet, const uint8_t *matrix) {
    packet->packed = (struct packed){unpack, matrix, 0};
    queue_add_packed(decoder, packet);
}

static int16_t antennas_of(const uint8_t *header) {
    int heard = 0;
    for (int chain = 0; chain < MAX_CHAINS; chain++)
        heard |= (header[CHAIN_RSSI + chain] != ABSENT) << chain;
    return __builtin_popcount(heard) == header[RX] ? (int16_t)heard : first_antennas(header[RX]);
}

// After a bad CRC the driver leaves a copy of the CSI where the frame should be.
static uint64_t sender_of(const uint8_t *frame, size_t frame_bytes, const uint8_t *packed) {
    bool is_frame =
        frame_bytes >= FRAME_ADDRESSED && !(frame[0] & 3) && memcmp(frame, packed, FRAME_ADDRESSED);
    return is_frame ? mac_address(frame + FRAME_SENDER) : 0;
}

static void decode(struct decoder *decoder, const uint8_t *at, size_t size) {
    if (size == 1) return;
    uint8_t start[LONGEST_PREFIX + HEADER] = {0};
    struct envelope envelope =
        open_envelope(memcpy(start, at, size < sizeof start ? size : sizeof start));
    const uint8_t *header = at + envelope.prefix, *packed = header + HEADER;
    bool big = envelope.big;
    int tones = header[TONES], rx = header[RX], tx = header[TX],
        bytes = read16(header + CSI_BYTES, big);
    if (!bytes || (tones != 56 && tones != MAX_TONES) || rx < 1 || rx > MAX_CHAINS || tx < 1 ||
        tx > MAX_CHAINS || 2 * bytes < 5 * tones * rx * tx) {
        skip(decoder, bytes ? BAD_SHAPE : NO_CSI, size);
        return;
    }
    struct packet packet = {
        .kind = {.tones = tones,
                 .rx = rx,
                 .tx = tx,
                 .antennas = antennas_of(header),
                 .channel = wifi_channel(read16(header + FREQUENCY, big)),
                 .width_mhz = tones == MAX_TONES ? 40 : 20,
                 .fault = header[PHY_ERROR] ? ERRORED : SOUND},
        .t = queue_time(decoder, (uint32_t)read64(header + CLOCK, big), true),
        .rssi = header[RSSI] == ABSENT ? NAN : (float)((int8_t)header[RSSI] + NOISE_FLOOR_DBM),
        .sender = sender_of(packed + bytes, size - envelope.prefix - HEADER - bytes, packed),
    };
    atheros_queue(decoder, &packet, packed);
}

size_t atheros_scan(struct decoder *decoder, const uint8_t *data, size_t size) {
    return framing_scan(decoder, data, size, measure, decode);
}

size_t atheros_find(const uint8_t *data, size_t size) {
    return framing_seek(NULL, data, size, 0, size, false, measure);
}
