// Nexmon and mt76 send each antenna pair of a frame as a record of its own. This joins them.
#pragma once
#include <stdint.h>

#include "api/decoder.h"

#define GATHER_CHAINS 4
#define GATHER_BINS 512

// What the records of one frame have in common. Bins are in FFT order.
struct frame {
    uint64_t sender;
    uint32_t serial;  // a sequence number or a timestamp
    int16_t stored;   // bins in a record
    int16_t bins;     // those of them that span the channel; 0 if only the values can tell
    int16_t channel;
    int16_t primary;    // which 20 MHz of the channel, from the lowest
    int16_t width_mhz;  // 0 if only the values can tell
    float rssi;
    int64_t clock_us;
    bool clock_wraps;
};

struct gather {
    struct frame frame;
    double t;
    uint16_t pairs;  // bit rx * GATHER_CHAINS + tx
    float *values;   // [pair][bin][re, im]
};

// The place for one antenna pair's values; NULL without memory.
float *gather_pair(struct decoder *decoder, const struct frame *frame, int rx, int tx);
