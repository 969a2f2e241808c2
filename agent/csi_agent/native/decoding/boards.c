// RuView and ESPectre put a little-endian header before the buffer that ESP-IDF gives them.
#include "api/boards.h"

#include <math.h>

#include "esp32.h"

enum { RUVIEW_FAMILY = 0xC511, RUVIEW_CSI = 1, RUVIEW_HEADER = 20 };
enum { ESPECTRE_MAGIC = 0x4353, ESPECTRE_SHORTEST_HEADER = 52, MICRO_BYTES = 128 };
enum { REORDER_WINDOW = 64, REPEAT_WINDOW = 8, LONGEST_LOSS = 1 << 20 };
#define ASSUMED_INTERVAL_S 0.02
#define INTERVAL_MEMORY_S 5.0
#define LONGEST_PAUSE_S 1.0  // A longer one is silence, and tells nothing about the rate.

struct record {
    size_t header, bytes;  // `bytes` of CSI follow the header
    uint32_t counter, counter_mask;
    int channel;
    float rssi;
    int64_t clock_us;  // the board's own; -1 if it sends none
    bool stale;
};

enum board_firmware board_recognise(const uint8_t *data, size_t size, uint64_t *number) {
    *number = 0;
    if (size > 4 && le16(data + 2) == RUVIEW_FAMILY) {
        *number = data[4];
        return le16(data) == RUVIEW_CSI ? BOARD_RUVIEW : BOARD_CHATTER;
    }
    if (size < ESPECTRE_SHORTEST_HEADER || le16(data) != ESPECTRE_MAGIC)
        return size == 1 ? BOARD_CHATTER : BOARD_UNKNOWN;  // ESPectre 5 sends one-byte fillers.
    // The two streamers share their magic, and only the MicroPython one is ever this short.
    if ((size == MICRO_BYTES + 6 || size == MICRO_BYTES + 7) &&
        le16(data + size - MICRO_BYTES - 2) == MICRO_BYTES / 2)
        return BOARD_MICRO_ESPECTRE;
    if (data[3] < ESPECTRE_SHORTEST_HEADER) return BOARD_UNKNOWN;
    *number = le64(data + 14);
    return BOARD_ESPECTRE;
}

// Byte 19 is left unread: builds disagree on what its bits mean, and the null tones tell enough.
static struct record ruview(const uint8_t *at, size_t size) {
    if (size < RUVIEW_HEADER || at[5] != 1) return (struct record){0};
    return (struct record){
        .header = RUVIEW_HEADER,
        .bytes = 2 * (size_t)le16(at + 6),
        .counter = le32(at + 12),
        .counter_mask = UINT32_MAX,
        .channel = wifi_channel(le16(at + 8)),
        .rssi = (int8_t)at[16],
        .clock_us = -1,
    };
}

// Later releases put a byte of flags before the counter, so fields are found from the end.
static struct record micro_espectre(const uint8_t *at, size_t size) {
    return (struct record){
        .header = size - MICRO_BYTES,
        .bytes = MICRO_BYTES,
        .counter = at[size - MICRO_BYTES - 3],
        .counter_mask = UINT8_MAX,
        .rssi = NAN,
        .clock_us = -1,
    };
}

static struct record espectre(const uint8_t *at, size_t size) {
    enum { FLAGS_FRESH_SINCE = 5, FRESH = 1 << 3, STIMULUS_UNTIL = 2, STIMULUS_BYTES = 4 };
    if (size < ESPECTRE_SHORTEST_HEADER || le16(at) != ESPECTRE_MAGIC ||
        at[3] < ESPECTRE_SHORTEST_HEADER)
        return (struct record){0};
    const uint8_t version = at[2], *radio = at + 42 + (version <= STIMULUS_UNTIL) * STIMULUS_BYTES;
    return (struct record){
        .header = at[3],
        .bytes = le16(at + 12),
        .counter = le32(at + 6),
        .counter_mask = UINT32_MAX,
        .channel = radio[0],
        .rssi = (int8_t)radio[1],
        .clock_us = (int64_t)(le64(at + 22) & INT64_MAX >> 1),
        .stale = version >= FLAGS_FRESH_SINCE && !(at[5] & FRESH),
    };
}

// Counts the records that were skipped, and forgives those that were only late. False for a repeat.
static bool is_new(struct board *board, const struct record *record) {
    uint32_t ahead = (record->counter - board->counter) & record->counter_mask;
    uint32_t behind = -ahead & record->counter_mask;
    if (behind < REORDER_WINDOW && board->missing >> behind & 1) {
        board->missing ^= (uint64_t)1 << behind;
        board->lost--;
        return true;
    }
    if (board->counting && behind < (record->counter ? REPEAT_WINDOW : 1)) return false;
    // A counter that goes back, or is suddenly 0, belongs to a board that has restarted.
    if (!board->counting || ahead > LONGEST_LOSS || (!record->counter && ahead > 1)) {
        board->missing = 0;
    } else {
        board->lost += ahead - 1;
        board->missing = (ahead < REORDER_WINDOW ? (board->missing + 1) << ahead : 0) - 2;
    }
    board->counting = true;
    board->counter = record->counter;
    return true;
}

// WiFi holds datagrams back and then delivers them in a bunch. Those of a bunch were measured
// before its last one arrived, at the board's usual interval, and after the datagram before it.
static void unbunch(struct board *board, double *t, size_t count) {
    double usual = board->seconds > 0 ? board->seconds / board->datagrams : ASSUMED_INTERVAL_S;
    double began = board->timing ? board->latest : t[0], before = board->timing ? began : -INFINITY;
    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first; last + 1 < count && t[last + 1] - t[last] < usual / 2;) last++;
        double step = fmin(usual, (t[last] - before) / (double)(last + 1 - first));
        for (size_t i = first; i < last; i++)
            t[i] = fmin(t[i], t[last] - step * (double)(last - i));
        before = t[last];
    }
    if (board->timing) {
        double passed = fmin(before - began, fmax(LONGEST_PAUSE_S, 2 * usual * (double)count));
        double kept = exp(-passed / INTERVAL_MEMORY_S);
        board->seconds = kept * board->seconds + passed;
        board->datagrams = kept * board->datagrams + (double)count;
    }
    board->timing = true;
    board->latest = before;
}

static void decode(struct decoder *decoder, struct board *board, const uint8_t *at, size_t size,
                   double t) {
    uint64_t number;
    enum board_firmware firmware = board_recognise(at, size, &number);
    if (firmware < BOARD_RUVIEW) return skip(decoder, DAMAGED, size);
    do {
        struct record record = firmware == BOARD_RUVIEW     ? ruview(at, size)
                               : firmware == BOARD_ESPECTRE ? espectre(at, size)
                                                            : micro_espectre(at, size);
        if (!record.header) return skip(decoder, DAMAGED, size);
        size_t whole = record.header + record.bytes;
        if (whole > size) return skip(decoder, CUT_SHORT, size);
        if (!is_new(board, &record) || record.stale) {
            board->repeated++;
        } else {
            if (record.clock_us >= 0) t = queue_time(decoder, record.clock_us, false);
            struct esp32_frame frame = {
                .t = t, .rssi = record.rssi, .channel = record.channel, .has_nulls = true};
            esp32_queue_bytes(decoder, &frame, (const int8_t *)at + record.header, record.bytes);
        }
        at += whole;
        size -= whole;
    } while (size && firmware == BOARD_ESPECTRE);  // What follows RuView's record is a note on it.
}

void board_decode(struct decoder *decoder, struct board *board, const uint8_t *data,
                  const uint32_t *sizes, double *arrivals, size_t count) {
    if (count) unbunch(board, arrivals, count);
    for (size_t i = 0; i < count; data += sizes[i++])
        decode(decoder, board, data, sizes[i], arrivals[i]);
}
