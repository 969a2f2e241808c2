// What is measured on a second of aligned frames. `api/pool.h` lays out the results.
#pragma once
#include <stdbool.h>

#include "frame.h"

#define LEAST_CHANGE 1e-6f  // what single precision can resolve

// How far apart the tones are whose product shows how the phase bends.
INLINE int tones_apart(const struct frame_form *form) {
    return form->tones >= 20 ? form->tones / 10 : 1;
}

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

INLINE lanes smooth_amplitude(const struct frame_form *form, const float *chain, const lanes *basis) {
    lanes terms[2] = {0};  // two sums, so that neither waits for the other
    for (int k = 0; k < form->row; k += LANES) {
        lanes power = {0};
        for (int at = k; at < form->chain; at += form->row)
            power += pairs_power(pairs_at(chain + at, form->plane));
        lanes amplitude = lanes_root(power);
        for (int i = 0; i < LANES; i++) terms[i % 2] += amplitude[i] * basis[k + i];
    }
    return terms[0] + terms[1];
}

// Takes every second. `motion` is of use from the second one on.
void measure_amplitude(const struct frame_form *form, const struct second *now, const lanes *basis,
                       struct amplitude_past *past, float *motion);

#define SLOW_TERMS (2 * LANES)  // of the amplitude, then of the phase
#define SLOW_BLOCKS 128         // half seconds

// What one chain remembers for its slow spectrum. All zeros is a fresh start.
struct slow_past {
    float steps[SLOW_BLOCKS][SLOW_TERMS];  // a ring: each block's mean, less the last block's
    float packets[SLOW_BLOCKS];
    float last_block[SLOW_TERMS], last_packet[SLOW_TERMS];
    float noise[SLOW_TERMS][SLOW_TERMS], noise_weight;
    float found[SPECTRUM_WIDTH];  // at its last turn
    int newest, blocks, turn;
};

// Takes every second, `elapsed` after the last. Adds this chain's share to `spectrum`.
void measure_spectrum(const struct frame_form *form, const struct second *now, int chain,
                      const lanes *basis, int elapsed, struct slow_past *past, float *spectrum);

// The profiles across tones, and the rest of `motion`. `scratch` holds PROFILES planes.
void measure_profiles(const struct frame_form *form, const struct second *now,
                      const float (*cosines)[POOL_MAX_TONES], float *scratch, float *motion,
                      float *shape);
