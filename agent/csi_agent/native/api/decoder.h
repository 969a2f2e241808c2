// Decoding: a radio's scanner queues packets in a decoder, and the caller takes them kind by kind.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// All that decides a packet's layout.
struct kind {
    int16_t tones, rx, tx;
    int16_t antennas;   // a bit for each physical antenna
    int16_t channel;    // the primary one; 0 if unknown
    int16_t width_mhz;  // of the frame
    int16_t centre;     // the tone at the middle of a frame narrower than its channel
    int16_t bins;       // Nexmon, mt76 and ESP32: the first so many tones span the channel
    int16_t style;      // how the tones are stored; the meaning is the radio's own
    int16_t fault;
};

enum fault { SOUND, ERRORED, INCOMPLETE };

enum reason { DAMAGED, CUT_SHORT, NO_CSI, BAD_SHAPE, AMPLITUDES, UNRELATED, REASONS };

struct tally {
    uint64_t skipped[REASONS];
    uint64_t skipped_bytes;
    uint64_t unclocked;  // packets that the radio's own clock could not time
    bool out_of_memory;
};

struct decoder;
struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);
struct tally *decoder_tally(struct decoder *decoder);

// Comes before a scan. `arrival` is the host's time in seconds, or NaN for a file. If more follows,
// the last record is left for the next scan, since only the bytes after it show that it is whole.
void decoder_begin(struct decoder *decoder, double arrival, bool more_follows);
// Queues the frame whose antenna pairs were still being gathered.
void gather_flush(struct decoder *decoder);
// Counts the `unused` bytes at the end of a file, which made no whole record.
void decoder_end(struct decoder *decoder, size_t unused);
// Comes after a live scan. If the radio's clock is stuck, spreads the packets' times out evenly.
void decoder_spread(struct decoder *decoder);
// The number of queued packets that are of the first one's kind; 0 once all are taken.
size_t decoder_next(struct decoder *decoder, struct kind *kind);
void decoder_take(struct decoder *decoder, float *csi, double *t, float *rssi, uint64_t *sender);

// A packet's values, still among the bytes that were scanned.
struct packed {
    void (*unpack)(const struct packed *packed, const struct kind *kind, float *csi);
    const uint8_t *at;
    int detail;
};

// The queued packets' rate, if they are still packed; otherwise 0.
double decoder_packed_hz(const struct decoder *decoder);
// Gives the next packets' values as they are, for decoder_take to be called with no `csi`.
void decoder_peek(const struct decoder *decoder, struct packed *packed);
void decoder_unpack(const struct kind *kind, const struct packed *packed, size_t count, float *csi);

// Scanners of byte streams give the number of bytes that they are done with. The bytes must
// outlive the queued packets.
size_t intel5300_scan(struct decoder *decoder, const uint8_t *data, size_t size);
size_t atheros_scan(struct decoder *decoder, const uint8_t *data, size_t size);
size_t feitcsi_scan(struct decoder *decoder, const uint8_t *data, size_t size);
size_t esp32_scan(struct decoder *decoder, const uint8_t *data, size_t size);
size_t picoscenes_scan(struct decoder *decoder, const uint8_t *data, size_t size);
size_t pcap_scan(struct decoder *decoder, const uint8_t *data, size_t size);

// Where the first unmistakable record starts; `size` if there is none.
size_t intel5300_find(const uint8_t *data, size_t size);
size_t atheros_find(const uint8_t *data, size_t size);
size_t feitcsi_find(const uint8_t *data, size_t size);
size_t picoscenes_find(const uint8_t *data, size_t size);

// Where a firmware prints its fields, counted from CSI_DATA. The RSSI follows the address.
struct esp32_firmware {
    int fields, address, channel, secondary, clock, state, length;
    // ESP32-CSI-Tool may print only the legacy training field, whatever its length field says.
    bool is_tool;
};
// The firmware that printed the first whole line, which is at `start`; NULL if there is none.
const struct esp32_firmware *esp32_find(const uint8_t *data, size_t size, size_t *start);

enum { ESP32_MOST_VALUES = 1024 };
// What a table says about a packet. The last four are NaN if unknown.
struct esp32_row {
    double t, sender, rssi, channel, secondary, state;
};
// Queues packets of `count` values each: as the chip stores them, or else [tone][re, im].
void esp32_queue_rows(struct decoder *decoder, const struct esp32_row *rows, size_t packets,
                      const float *values, int count, bool are_stored);
// Whether one and the same chip can give buffers with either number of tones.
bool esp32_gives_both(int tones, int other);

// The order of a buffer's first training field. The first three are also the values of ESP-IDF's
// `secondary_channel`.
enum esp32_style {
    ESP32_CENTRED,  // from tone 0 up, and then the negative tones
    ESP32_SECONDARY_ABOVE,
    ESP32_SECONDARY_BELOW,
    ESP32_ASCENDING,
    ESP32_USED_TONES  // ascending, without the null tones
};
enum feitcsi_style { FEITCSI_BEFORE_HE, FEITCSI_HE };
enum picoscenes_style { PICOSCENES_IWL5300 = 2, PICOSCENES_QCA9300 };  // or one of FeitCSI's
enum nexmon_chip { NEXMON_DETECT, NEXMON_INTEGERS, NEXMON_4358, NEXMON_4366C0 };

void nexmon_set_chip(struct decoder *decoder, enum nexmon_chip chip);
void nexmon_datagram(struct decoder *decoder, const uint8_t *data, size_t size, int64_t time_us);
void mt76_record(struct decoder *decoder, const uint8_t *data, size_t size);
