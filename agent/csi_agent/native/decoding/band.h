// A frame narrower than its channel fills only the part round the primary 20 MHz.
#pragma once
#include "gather.h"

#define BINS_PER_20_MHZ 64

struct band {
    int16_t channel_bins, width_mhz, centre;
};

// `values` are one antenna pair's bins.
struct band band_occupied(const struct frame *frame, const float *values);
