// MediaTek mt76: a record is one antenna pair, as netlink attributes in the host's byte order.
#include <math.h>

#include "gather.h"

enum {
    CLOCK = 3,
    RSSI = 4,
    WIDTH = 6,
    PRIMARY = 7,
    SENDER = 8,
    BIN_COUNT = 9,
    REAL = 10,
    IMAGINARY = 11,
    TX = 17,
    RX = 18,
    ATTRIBUTES
};
enum { ATTRIBUTE_HEADER = 4, TYPE_MASK = 0x3FFF };

struct span {
    const uint8_t *at;
    size_t size;
};

// Takes the next attribute off the front of `rest`. Gives its type, or -1 if there is none.
static int next_attribute(struct span *rest, struct span *value) {
    if (rest->size < ATTRIBUTE_HEADER) return -1;
    size_t length = read16(rest->at, HOST_IS_BIG), padded = (length + 3) & ~(size_t)3;
    if (length < ATTRIBUTE_HEADER || length > rest->size) return -1;
    int type = read16(rest->at + 2, HOST_IS_BIG) & TYPE_MASK;
    *value = (struct span){rest->at + ATTRIBUTE_HEADER, length - ATTRIBUTE_HEADER};
    padded = padded < rest->size ? padded : rest->size;
    *rest = (struct span){rest->at + padded, rest->size - padded};
    return type;
}

static uint32_t number(struct span value) {
    if (value.size >= 4) return read32(value.at, HOST_IS_BIG);
    return value.size >= 2 ? read16(value.at, HOST_IS_BIG) : value.size ? *value.at : 0;
}

// Gives the length of the list, of which at most GATHER_BINS are kept.
static int read_list(struct span list, int16_t *values) {
    int count = 0;
    for (struct span value; next_attribute(&list, &value) >= 0; count++)
        if (count < GATHER_BINS) values[count] = (int16_t)number(value);
    return count;
}

void mt76_record(struct decoder *decoder, const uint8_t *data, size_t size) {
    struct span found[ATTRIBUTES] = {0}, rest = {data, size}, value;
    for (int type; (type = next_attribute(&rest, &value)) >= 0;)
        if (type < ATTRIBUTES) found[type] = value;
    // Builds that leave out the number of bins number all later attributes one lower.
    int lower = found[BIN_COUNT].size != 4;
    int16_t real[GATHER_BINS], imaginary[GATHER_BINS], address[GATHER_BINS];
    int bins = read_list(found[REAL - lower], real);
    uint32_t rx = number(found[RX - lower]), tx = number(found[TX - lower]);
    if (rest.size) return skip(decoder, DAMAGED, size);
    if (!bins) return skip(decoder, NO_CSI, size);
    if (bins != read_list(found[IMAGINARY - lower], imaginary) || bins < BINS_PER_20_MHZ ||
        bins > GATHER_BINS || bins & (bins - 1) || rx >= GATHER_CHAINS || tx >= GATHER_CHAINS)
        return skip(decoder, BAD_SHAPE, size);

    struct frame frame = {
        .serial = number(found[CLOCK]),
        .clock_us = number(found[CLOCK]),
        .clock_wraps = true,
        .band = {.stored = (int16_t)bins,
                 .bins = (int16_t)bins,
                 .primary = (uint8_t)number(found[PRIMARY]),
                 .width_mhz = (int16_t)(20 << (number(found[WIDTH]) & 3))},
        .rssi = found[RSSI].size ? (float)(int8_t)number(found[RSSI]) : NAN,
    };
    if (read_list(found[SENDER], address) == 6)
        for (int i = 0; i < 6; i++) frame.sender = frame.sender << 8 | (uint8_t)address[i];
    float *csi = gather_pair(decoder, &frame, (int)rx, (int)tx);
    for (int bin = 0; csi && bin < bins; bin++) {
        csi[2 * bin] = real[bin];
        csi[2 * bin + 1] = imaginary[bin];
    }
}
