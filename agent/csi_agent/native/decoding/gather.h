// Nexmon and mt76 send each antenna pair of a frame as a record of its own. This joins them.
#pragma once
#include "band.h"
#include "queue.h"

#define GATHER_CHAINS 4
#define GATHER_BINS 512

// What the records of one frame have in common.
struct frame {
    uint64_t sender;
    uint32_t serial;  // a sequence number or a timestamp
    int16_t channel;
    struct band band;
    float rssi;
    int64_t clock_us;
    bool clock_wraps;
};

// The place for one antenna pair's values; NULL without memory.
float *gather_pair(struct decoder *decoder, const struct frame *frame, int rx, int tx);
