// What is measured on a second of aligned frames. `api/pool.h` lays out the results.
#pragma once
#include "frame.h"

#define LEAST_CHANGE 1e-6f  // what single precision can resolve

// The change between packets, and between seconds. `seconds` has three, newest first.
void measure_change(const struct frame_form *form, const struct second *seconds, float *scratch,
                    float *motion);

#define AMPLITUDE_PAST_S 4

struct block {  // the smooth amplitude of some packets
    lanes sum;
    float packets;
};

// What one chain remembers of its smooth amplitude. All zeros is a fresh start.
struct amplitude_past {
    lanes packet, noise[LANES], change[2][LANES];
    struct block blocks[4];  // the last of each length, up to a second
    struct block means[AMPLITUDE_PAST_S];
    int seconds;
};

void amplitude_basis(int tones, lanes *basis);
// Takes every second. `motion` is of use from the second one on.
void measure_amplitude(const struct frame_form *form, const struct second *now, const lanes *basis,
                       struct amplitude_past *past, float *motion);

// The profiles across tones, and the rest of `motion`. `scratch` holds PROFILES planes.
void measure_profiles(const struct frame_form *form, const struct second *now,
                      const float (*cosines)[POOL_MAX_TONES], float *scratch, float *motion,
                      float *shape);
