// One packet's CSI laid out for vector loops, and the removal of a radio's offsets from it.
//
// A frame is two planes, real then imaginary, each [chain, stream, tone], with the tones padded
// with zeros to a whole number of vectors.
#pragma once
#include "api/pool.h"
#include "vector.h"

struct frame_form {
    int tones, chains, streams;
    int row;    // padded tones
    int chain;  // floats in one chain of one plane
    int plane;
    float index[POOL_MAX_TONES];      // true tone index, about its mean
    float neighbour[POOL_MAX_TONES];  // 1 where the next tone is the usual step away
    float step;
};

struct pair {
    float re, im;
};

void frame_form_init(struct frame_form *form, int tones, int chains, int streams,
                     const float *tone_index);
// Copies a packet in with unit power on each chain, which undoes gain steps. 0 if it has none.
int frame_load(const struct frame_form *form, const float *csi, float *frame);
// Turns `frame` to match `reference`: one timing offset for all links, one phase for each chain.
void frame_align(const struct frame_form *form, float *frame, const float *reference);

// The sum of a conj(b) over `count` values whose imaginary parts lie `plane` further on.
INLINE struct pair frame_dot(const float *a, const float *b, int count, int plane) {
    float re = 0, im = 0;
#pragma omp simd reduction(+ : re, im)
    for (int i = 0; i < count; i++) {
        re += a[i] * b[i] + a[plane + i] * b[plane + i];
        im += a[plane + i] * b[i] - a[i] * b[plane + i];
    }
    return (struct pair){re, im};
}

INLINE float pair_power(struct pair z) { return z.re * z.re + z.im * z.im; }
