// Which part of its channel a frame fills. A narrower frame lies round the primary 20 MHz.
#pragma once
#include <stdint.h>

#define BINS_PER_20_MHZ 64

struct band {
    int16_t stored;     // bins in a record, in FFT order
    int16_t bins;       // those of them that span the channel; 0 if the radio does not say
    int16_t primary;    // which 20 MHz of the channel, from the lowest
    int16_t width_mhz;  // of the frame; 0 if the radio does not say
    int16_t centre;     // the tone at the middle of the frame
};

// Works out `centre`, and whatever the radio did not say, from one antenna pair's bins.
struct band band_completed(struct band band, const float *values);
