// Intel 5300 (Linux 802.11n CSI Tool): u16 big-endian length, a code, then the body.
#include "framing.h"
#include "matrices.h"

enum { CODE = 2, BODY = 3, CODE_CSI = 0xBB, CODE_FRAME = 0xC1, LONGEST_RECORD = 8192 };
enum {
    CLOCK = 0,
    RX = 8,
    TX = 9,
    RSSI = 10,
    AGC = 14,
    SELECTION = 15,
    MATRIX_BYTES = 16,
    RATE = 18,
    MATRIX = 20
};
enum { TONES = 30, MAX_CHAINS = 3, RATE_40_MHZ = 0x800, RSSI_OFFSET_DB = 44, FRAME_SENDER = 10 };

INLINE size_t matrix_bytes(int rx, int tx) { return 60 * (size_t)rx * tx + 12; }

INLINE struct record measure(const struct decoder *decoder, const uint8_t *at, size_t available) {
    (void)decoder;
    if (available < BODY) return (struct record){UNDECIDED, 0};
    size_t size = CODE + (size_t)be16(at);
    if (size < BODY || size > LONGEST_RECORD) return (struct record){NOT_A_RECORD, 0};
    if (at[CODE] != CODE_CSI)
        return (struct record){at[CODE] == CODE_FRAME ? LIKELY : POSSIBLE, size};
    if (available < BODY + MATRIX) return (struct record){UNDECIDED, 0};
    const uint8_t *body = at + BODY;
    int rx = body[RX], tx = body[TX];
    size_t matrix = matrix_bytes(rx, tx), padding = size - BODY - MATRIX - matrix;
    bool agrees = rx >= 1 && rx <= MAX_CHAINS && tx >= 1 && tx <= MAX_CHAINS &&
                  le16(body + MATRIX_BYTES) == matrix && padding < 4;
    return (struct record){agrees ? CERTAIN : POSSIBLE, size};
}

// The card stores its strongest antenna first. Gives the antennas used, and the stored row of each.
static int16_t sort_rows(int selection, int rx, int rows[MAX_CHAINS]) {
    int row_of[4] = {0}, used = 0, found = 0;
    for (int row = 0; row < rx; row++) {
        int antenna = selection >> 2 * row & 3;
        row_of[antenna] = row;
        used |= 1 << antenna;
    }
    for (int antenna = 0; antenna < MAX_CHAINS; antenna++)
        if (used >> antenna & 1) rows[found++] = row_of[antenna];
    if (found == rx) return (int16_t)used;
    for (int row = 0; row < rx; row++) rows[row] = row;
    return first_antennas(rx);
}

// Each tone starts with three idle bits. A row is at most six bytes, so one word holds it.
INLINE void unpack_shape(const uint8_t *matrix, int rx, int tx, const int *rows, float *csi) {
    int8_t values[2 * TONES * MAX_CHAINS * MAX_CHAINS + 8];
    int count = 0, size = (int)matrix_bytes(rx, tx);
#pragma GCC unroll 30
    for (int tone = 0; tone < TONES; tone++) {
        int bit = tone * (3 + 16 * rx * tx) + 3;
        for (int row = 0; row < rx; row++, count += 2 * tx) {
            int at = (bit >> 3) + 2 * tx * rows[row];
            // The last words are read from further back, to stay within the matrix.
            int back = tone >= TONES - 4 && at + 8 > size ? at + 8 - size : 0;
            uint64_t word = le64(matrix + at - back) >> ((bit & 7) + 8 * back);
            word = HOST_IS_BIG ? __builtin_bswap64(word) : word;
            memcpy(values + count, &word, sizeof word);
        }
    }
    for (int i = 0; i < count; i++) csi[i] = values[i];
}

// A copy for each usual shape lets the compiler work the places out.
VECTORISED static void unpack(const struct packed *matrix, const struct kind *kind, float *csi) {
    int rx = kind->rx, tx = kind->tx, rows[MAX_CHAINS];
    for (int row = 0; row < MAX_CHAINS; row++) rows[row] = matrix->detail >> 2 * row & 3;
    if (rx == 3 && tx == 1)
        unpack_shape(matrix->at, 3, 1, rows, csi);
    else if (rx == 3 && tx == 2)
        unpack_shape(matrix->at, 3, 2, rows, csi);
    else
        unpack_shape(matrix->at, rx, tx, rows, csi);
}

void intel5300_queue(struct decoder *decoder, struct packet *packet, const uint8_t *matrix,
                     int selection) {
    int rows[MAX_CHAINS] = {0};
    packet->kind.antennas = sort_rows(selection, packet->kind.rx, rows);
    packet->packed = (struct packed){unpack, matrix, rows[0] | rows[1] << 2 | rows[2] << 4};
    queue_add_packed(decoder, packet);
}

static void decode(struct decoder *decoder, const uint8_t *at, size_t size) {
    const uint8_t *body = at + BODY;
    // CSI names no sender, but the frame that it was measured on may be logged just before it.
    uint64_t sender = decoder->intel5300_sender;
    decoder->intel5300_sender = 0;
    if (at[CODE] == CODE_FRAME) {
        if (size >= BODY + FRAME_SENDER + 6)
            decoder->intel5300_sender = mac_address(body + FRAME_SENDER);
        return;
    }
    if (measure(decoder, at, size).trust != CERTAIN) {
        skip(decoder, at[CODE] == CODE_CSI ? BAD_SHAPE : UNRELATED, size);
        return;
    }
    int rx = body[RX], tx = body[TX];
    int rssi[] = {body[RSSI], body[RSSI + 1], body[RSSI + 2]};
    struct packet packet = {
        .kind = {.tones = TONES,
                 .rx = rx,
                 .tx = tx,
                 .width_mhz = le16(body + RATE) & RATE_40_MHZ ? 40 : 20},
        .t = queue_time(decoder, le32(body + CLOCK), true),
        .rssi = total_db(rssi, MAX_CHAINS, 0) - RSSI_OFFSET_DB - body[AGC],
        .sender = sender,
    };
    intel5300_queue(decoder, &packet, body + MATRIX, body[SELECTION]);
}

size_t intel5300_scan(struct decoder *decoder, const uint8_t *data, size_t size) {
    return framing_scan(decoder, data, size, measure, decode);
}

size_t intel5300_find(const uint8_t *data, size_t size) {
    return framing_seek(NULL, data, size, 0, size, false, measure);
}
