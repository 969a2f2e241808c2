#include "band.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "vector.h"

#define QUIET 0.01f           // of the primary's power: a weaker block holds only leakage
#define SMOOTH 0.4f           // how well the phase steps between tones agree: noise gives about 0.1
#define NULLED 0.1f           // of its neighbours' power: a weaker tone is a null
enum { EDGE = 7, RUN = 24 };  // both halves of a 20 MHz block have RUN tones in use in any frame

struct block {
    float power;
    bool smooth;
};

// Measures the 20 MHz of bins that start at `values`.
VECTORISED static struct block measure(const float *values) {
    float power = 0, re = 0, im = 0;
    for (int half = 0; half < 2; half++) {
        const float *run = values + 2 * (half ? BINS_PER_20_MHZ - EDGE - RUN : EDGE - 1);
#pragma omp simd reduction(+ : power, re, im)
        for (int i = 0; i < RUN; i++) {
            const float *h = run + 2 * i;
            float step_re = h[0] * h[2] + h[1] * h[3], step_im = h[0] * h[3] - h[1] * h[2];
            // Every step counts alike, or a few wild pilots would outweigh the rest.
            float scale = 1 / (fabsf(step_re) + fabsf(step_im) + FLT_MIN);
            power += h[0] * h[0] + h[1] * h[1];
            re += step_re * scale;
            im += step_im * scale;
        }
    }
    float enough = SMOOTH * 2 * RUN;
    return (struct block){power, re * re + im * im > enough * enough};
}

static const float *at_tone(const float *values, int bins, int tone) {
    return values + 2 * (tone & (bins - 1));
}

static struct block block_at(const float *values, int bins, int position) {
    return measure(at_tone(values, bins, position * BINS_PER_20_MHZ - bins / 2));
}

static float power_at(const float *values, int bins, int tone) {
    const float *h = at_tone(values, bins, tone);
    return h[0] * h[0] + h[1] * h[1];
}

// A legacy frame may be repeated across the channel. Each copy has its own centre left empty.
static bool has_null(const float *values, int bins, int tone) {
    float null = power_at(values, bins, tone);
    return null < NULLED * power_at(values, bins, tone - 1) &&
           null < NULLED * power_at(values, bins, tone + 1);
}

// The oldest firmware sends 256 bins whatever the channel; the surplus is stale memory.
static int bins_in_use(const float *values, int stored) {
    int bins = stored;
    for (; bins > BINS_PER_20_MHZ; bins /= 2)
        for (int start = bins / 2; start < bins; start += BINS_PER_20_MHZ)
            if (measure(values + 2 * start).smooth) return bins;
    return bins;
}

// How many 20 MHz blocks the frame fills.
static int blocks_filled(const float *values, int bins, int primary) {
    int all = bins / BINS_PER_20_MHZ,
        centre = primary * BINS_PER_20_MHZ + (BINS_PER_20_MHZ - bins) / 2;
    if (all == 1 || has_null(values, bins, centre)) return 1;
    float quiet = QUIET * block_at(values, bins, primary).power;
    int blocks = 1;
    for (; blocks < all; blocks *= 2) {
        struct block beyond = block_at(values, bins, primary ^ blocks);
        if (!beyond.smooth || beyond.power < quiet) break;
    }
    return blocks;
}

struct band band_completed(struct band band, const float *values) {
    if (!band.bins) band.bins = (int16_t)bins_in_use(values, band.stored);
    int all = band.bins / BINS_PER_20_MHZ, primary = band.primary & (all - 1);
    int blocks = band.width_mhz ? band.width_mhz / 20 : blocks_filled(values, band.bins, primary);
    if (blocks > all) blocks = all;
    int lowest = (primary & ~(blocks - 1)) * BINS_PER_20_MHZ - band.bins / 2;
    band.width_mhz = (int16_t)(20 * blocks);
    band.centre = (int16_t)(lowest + blocks * BINS_PER_20_MHZ / 2);
    return band;
}
