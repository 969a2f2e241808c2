// Intel AX200 and AX210 (FeitCSI): a little-endian header, then the matrix.
#include "framing.h"
#include "matrices.h"

enum {
    MATRIX_BYTES = 0,
    RX = 46,
    TX = 47,
    TONES = 52,
    RSSI = 60,
    SENDER = 68,
    CLOCK = 88,
    RATE = 92,
    HEADER = 272
};
enum { MAX_CHAINS = 4, MIN_TONES = 24, MAX_TONES = 4096, FORMAT_HE = 4 };

INLINE struct record measure(const struct decoder *decoder, const uint8_t *at, size_t available) {
    (void)decoder;
    if (available < TONES + 4) return (struct record){UNDECIDED, 0};
    uint32_t rx = at[RX], tx = at[TX], tones = le32(at + TONES), bytes = le32(at + MATRIX_BYTES);
    bool agrees = bytes && rx <= MAX_CHAINS && tx <= MAX_CHAINS && tones >= MIN_TONES &&
                  tones <= MAX_TONES && bytes == 4 * rx * tx * tones;
    return (struct record){agrees ? CERTAIN : NOT_A_RECORD, HEADER + (size_t)bytes};
}

INLINE void interleave(const uint8_t *restrict matrix, int tones, int pairs, float *restrict csi) {
    for (int tone = 0; tone < tones; tone++)
        for (int pair = 0; pair < pairs; pair++) {
            uint32_t word = le32(matrix + 4 * (pair * tones + tone));
            csi[2 * (tone * pairs + pair)] = (float)signed_bits(word, 0, 16);
            csi[2 * (tone * pairs + pair) + 1] = (float)signed_bits(word, 16, 16);
        }
}

// The tone varies fastest in the matrix. The loop vectorises for a constant number of pairs.
VECTORISED static void unpack(const struct packed *packed, const struct kind *kind, float *csi) {
    const uint8_t *matrix = packed->at;
    int tones = kind->tones, pairs = kind->rx * kind->tx;
    if (pairs == 2)
        interleave(matrix, tones, 2, csi);
    else if (pairs == 4)
        interleave(matrix, tones, 4, csi);
    else
        interleave(matrix, tones, pairs, csi);
}

void feitcsi_queue(struct decoder *decoder, struct packet *packet, const uint8_t *matrix) {
    packet->packed = (struct packed){unpack, matrix, 0};
    queue_add_packed(decoder, packet);
}

static void decode(struct decoder *decoder, const uint8_t *at, size_t size) {
    (void)size;
    uint32_t rate = le32(at + RATE);
    int rssi[] = {-at[RSSI], -at[RSSI + 4]};
    struct packet packet = {
        .kind = {.tones = (int16_t)le32(at + TONES),
                 .rx = at[RX],
                 .tx = at[TX],
                 .antennas = first_antennas(at[RX]),
                 .width_mhz = (int16_t)(20 << (rate >> 11 & 7)),
                 .style = (rate >> 8 & 7) >= FORMAT_HE ? FEITCSI_HE : FEITCSI_BEFORE_HE},
        .t = queue_time(decoder, le32(at + CLOCK), true),
        .rssi = total_db(rssi, 2, 0),
        .sender = mac_address(at + SENDER),
    };
    feitcsi_queue(decoder, &packet, at + HEADER);
}

size_t feitcsi_scan(struct decoder *decoder, const uint8_t *data, size_t size) {
    return framing_scan(decoder, data, size, measure, decode);
}

size_t feitcsi_find(const uint8_t *data, size_t size) {
    return framing_seek(NULL, data, size, 0, size, false, measure);
}
