// One packet's CSI laid out for vector loops, and the removal of a radio's offsets from it.
//
// A frame is two planes, real then imaginary, each [chain, stream, tone], with the tones padded
// with zeros to a whole number of lanes.
#pragma once
#include "api/pool.h"
#include "lanes.h"

struct frame_form {
    int tones, chains, streams;
    int row, chain, plane;            // floats in one link, one chain and one plane
    float index[POOL_MAX_TONES];      // true tone index, from the middle of the band
    float neighbour[POOL_MAX_TONES];  // 1 where the next tone is the usual step away, else 0
    float step;
};

// The frames of one second.
struct second {
    float *frames, *mean;
    float t[POOL_MAX_PACKETS];  // from the start of the newest second
    int packets, age;
};

void frame_form_init(struct frame_form *form, int tones, int chains, int streams,
                     const float *tone_index);
// Copies a packet in with unit power on each chain, which undoes gain steps. 0 if it has none.
int frame_load(const struct frame_form *form, const float *csi, float *frame);
// Turns `frame` to match `reference`: one timing offset for all links, one phase for each chain.
void frame_align(const struct frame_form *form, float *frame, const float *reference);

INLINE float *frame_at(const struct frame_form *form, const struct second *second, int packet) {
    return second->frames + packet * 2 * form->plane;
}

// The sum of a conj(b) over one chain.
INLINE struct pair chain_dot(const struct frame_form *form, const float *a, const float *b) {
    struct pairs sum = {0};
    for (int i = 0; i < form->chain; i += LANES)
        sum = pairs_add_product(sum, pairs_at(a + i, form->plane), pairs_at(b + i, form->plane));
    return pairs_sum(sum);
}

// The sum of z[k + 1] conj(z[k]) over neighbouring tones: its angle is the phase slope of z.
INLINE struct pairs add_steps(const struct frame_form *form, struct pairs sum, const float *z, int plane) {
    for (int k = 0; k < form->row; k += LANES) {
        struct pairs here = pairs_scaled(pairs_at(z + k, plane), LANES_AT(form->neighbour + k));
        sum = pairs_add_product(sum, pairs_at(z + k + 1, plane), here);
    }
    return sum;
}
