// Broadcom (Nexmon CSI): a little-endian UDP payload for each core and spatial stream of a frame.
#include <math.h>

#include "gather.h"

enum { MAGIC = 0x1111, HEADER_2018 = 10, HEADER = 18, HEADER_PLUS = 44 };
enum { RESEARCH_TRAILER = 128 };  // of a 4 x 4 firmware that numbers its pairs 0 to 15

struct datagram {
    struct frame frame;
    const uint8_t *values;
    int core, stream, chip_id;
    bool imaginary_first;
};

static bool is_fft_size(size_t bytes) {
    return bytes >= 4 * BINS_PER_20_MHZ && bytes <= 4 * GATHER_BINS && !(bytes & (bytes - 1));
}

// The three words before the values: core and stream, chanspec, chip.
static void read_tuning(const uint8_t *at, struct datagram *datagram) {
    int pair = le16(at) > 63 ? be16(at) : le16(at), chanspec = le16(at + 2),
        width = chanspec >> 11 & 7;
    datagram->core = pair & 7;
    datagram->stream = pair >> 3;
    datagram->chip_id = le16(at + 4);
    if (width < 2 || width > 5) return;
    int blocks = 1 << (width - 2), primary = chanspec >> 8 & (blocks - 1);
    datagram->frame.band.bins = (int16_t)(blocks * BINS_PER_20_MHZ);
    datagram->frame.band.primary = (int16_t)primary;
    int channel = (chanspec & 0xFF) - 2 * (blocks - 1) + 4 * primary;
    datagram->frame.channel = (int16_t)(channel > 0 ? channel : 0);
}

// Header variants differ in little but their length.
static bool read_header(const uint8_t *data, size_t size, struct datagram *datagram) {
    struct frame *frame = &datagram->frame;
    struct band *band = &frame->band;
    bool old = datagram->imaginary_first = le16(data + 2) == MAGIC;
    size_t header = old && is_fft_size(size - HEADER_PLUS)   ? HEADER_PLUS
                    : old && is_fft_size(size - HEADER_2018) ? HEADER_2018
                                                             : HEADER;
    size_t bytes = size - header;
    int rssi = header == HEADER_PLUS ? (int16_t)le16(data + 26) : old ? 0 : (int8_t)data[2];
    frame->rssi = rssi < 0 ? (float)rssi : NAN;
    frame->sender = mac_address(data + (header == HEADER_PLUS ? 10 : 4));
    datagram->values = data + header;
    if (header != HEADER_2018) {
        frame->serial = le16(data + (header == HEADER_PLUS ? 24 : 10));
        read_tuning(datagram->values - 6, datagram);
    }
    if (!is_fft_size(bytes)) {
        if (!band->bins || bytes < 4 * (size_t)band->bins) return false;
        if (bytes == 4 * (size_t)band->bins + RESEARCH_TRAILER) {
            int pair = 8 * datagram->stream + datagram->core;
            datagram->core = pair / 4;
            datagram->stream = pair % 4;
            datagram->chip_id = 0;
        }
        bytes = 4 * (size_t)band->bins;
    }
    band->stored = (int16_t)(bytes / 4);
    if (band->bins > band->stored) band->bins = band->stored;
    if (datagram->core >= GATHER_CHAINS || datagram->stream >= GATHER_CHAINS)
        datagram->core = datagram->stream = 0;
    return true;
}

// Without a known chip id the values tell: integers have 14 bits, and packed floats leave their top
// bits clear.
static enum nexmon_chip chip_of(const struct datagram *datagram) {
    switch (datagram->chip_id) {
        case 0x0001:
        case 0x0065:
            return NEXMON_INTEGERS;
        case 0x0003:
            return NEXMON_4358;
        case 0x006A:
            return NEXMON_4366C0;
    }
    uint32_t used = 0, beyond_14_bits = 0;
    for (int bin = 6; bin <= 26; bin++) {  // never junk, at any width
        uint32_t word = le32(datagram->values + 4 * bin);
        used |= word;
        beyond_14_bits |= (word ^ word << 1) & 0x80008000;
    }
    if (!beyond_14_bits || used >> 30) return NEXMON_INTEGERS;
    return used >> 23 ? NEXMON_4366C0 : NEXMON_4358;
}

// From bit 0: an exponent, then magnitude and sign of the imaginary part, then of the real.
INLINE void unpack_floats(const uint8_t *restrict words, int bins, int exponent_bits,
                          int magnitude_bits, float *restrict csi) {
    for (int bin = 0; bin < bins; bin++) {
        uint32_t word = le32(words + 4 * bin);
        uint32_t exponent = (uint32_t)(signed_bits(word, 0, exponent_bits) + 127) << 23;
        for (int part = 0; part < 2; part++) {
            uint32_t field = word >> (exponent_bits + (part ? 0 : magnitude_bits + 1));
            union {
                uint32_t bits;
                float value;
            } scale = {exponent | field >> magnitude_bits << 31};
            csi[2 * bin + part] =
                (float)(int32_t)(field & ((1u << magnitude_bits) - 1)) * scale.value;
        }
    }
}

INLINE void unpack_integers(const uint8_t *restrict words, int bins, int real,
                            float *restrict csi) {
    for (int bin = 0; bin < bins; bin++) {
        csi[2 * bin] = (int16_t)le16(words + 4 * bin + 2 * real);
        csi[2 * bin + 1] = (int16_t)le16(words + 4 * bin + 2 * !real);
    }
}

VECTORISED static void unpack(const struct datagram *datagram, enum nexmon_chip chip, float *csi) {
    int bins = datagram->frame.band.stored;
    if (chip == NEXMON_4358)
        unpack_floats(datagram->values, bins, 5, 8, csi);
    else if (chip == NEXMON_4366C0)
        unpack_floats(datagram->values, bins, 6, 11, csi);
    else if (datagram->imaginary_first)
        unpack_integers(datagram->values, bins, 1, csi);
    else
        unpack_integers(datagram->values, bins, 0, csi);
}

void nexmon_set_chip(struct decoder *decoder, enum nexmon_chip chip) {
    decoder->nexmon_chip = chip;
}

void nexmon_datagram(struct decoder *decoder, const uint8_t *data, size_t size, int64_t time_us) {
    struct datagram datagram = {.frame.clock_us = time_us};
    if (size < 2 || le16(data) != MAGIC) return skip(decoder, UNRELATED, size);
    if (size < HEADER_PLUS || !read_header(data, size, &datagram))
        return skip(decoder, BAD_SHAPE, size);
    float *csi = gather_pair(decoder, &datagram.frame, datagram.core, datagram.stream);
    if (csi)
        unpack(&datagram, decoder->nexmon_chip ? decoder->nexmon_chip : chip_of(&datagram), csi);
}
