#include "angles.h"
#include "statistics.h"

#define FADE 0.03f  // keeps a faded tone's noise from counting for too much

// Here a profile is a plane of `sums`, and the complex ones are two planes in a row.
#define PROFILE(name) (sums + PROFILE_##name * form->plane)

// Averages one link's packets, scaled so that a typical value is 1 on any radio. Gives how much
// of its spread about the mean is shared by nearby tones.
INLINE float average_link(const struct frame_form *form, const struct second *now, int link, float *sums) {
    const int plane = form->plane, apart = tones_apart(form), first = link * form->row;
    const float unit = (float)form->tones * form->streams;
    struct pairs shared = {0};
    for (int k = 0; k < form->row; k += LANES) {
        int at = first + k, next_chain = (at + form->chain) % plane;
        struct pairs mean = pairs_at(now->mean + at, plane), product = {0}, cross = {0};
        lanes amplitude = {0}, power = {0}, in_band;
        for (int i = 0; i < now->packets; i++) {
            const float *frame = frame_at(form, now, i);
            struct pairs z = pairs_at(frame + at, plane);
            power += pairs_power(z), amplitude += lanes_root(pairs_power(z));
            product = pairs_add_product(product, pairs_at(frame + at + apart, plane), z);
            cross = pairs_add_product(cross, z, pairs_at(frame + next_chain, plane));
        }
        for (int i = 0; i < LANES; i++) in_band[i] = k + i + apart < form->tones;
        lanes scale = unit / now->packets - (lanes){0};
        product = pairs_scaled(product, scale * in_band);
        pairs_put(PROFILE(PRODUCT_REAL) + at, plane, product);
        pairs_put(PROFILE(CROSS_REAL) + at, plane, pairs_scaled(cross, scale * (float)(form->chains > 1)));
        LANES_AT(PROFILE(AMPLITUDE) + at) = amplitude * (sqrtf(unit) / now->packets);
        LANES_AT(PROFILE(SPREAD) + at) = power * scale - pairs_power(mean) * unit;
        struct pairs steady = pairs_product(pairs_at(now->mean + at + apart, plane), mean);
        shared.re += product.re - steady.re * unit * in_band;
        shared.im += product.im - steady.im * unit * in_band;
    }
    return sqrtf(pair_power(pairs_sum(shared))) * form->tones / (form->tones - apart);
}

// Takes out the phase shared by `count` links, `stride` apart: it is the radio's, not the room's.
INLINE void remove_shared_phase(const struct frame_form *form, float *z, int count, int stride) {
    struct pairs sum = {0};
    for (int link = 0; link < count; link++)
        for (int k = 0; k < form->row; k += LANES) {
            struct pairs value = pairs_at(z + link * stride + k, form->plane);
            sum.re += value.re, sum.im += value.im;
        }
    struct pairs phase = pairs_of(pair_phase(pairs_sum(sum)));
    for (int link = 0; link < count; link++)
        for (float *at = z + link * stride; at < z + link * stride + form->row; at += LANES)
            pairs_put(at, form->plane, pairs_product(pairs_at(at, form->plane), phase));
}

// The reference's own timing offset turns a product further where it spans a gap in the tones.
INLINE void remove_slope(const struct frame_form *form, const float *mean, float *products) {
    struct pairs steps = {0};
    for (int at = 0; at < form->plane; at += form->chain)
        steps = add_steps(form, steps, mean + at, form->plane);
    struct pair step = pairs_sum(steps);
    float slope = arc_tangent(step.im, step.re) / form->step, turn[2 * POOL_MAX_TONES] = {0};
    for (int k = 0, apart = tones_apart(form); k + apart < form->tones; k++)
        sine_cosine(slope * (form->index[k + apart] - form->index[k]), turn + POOL_MAX_TONES + k, turn + k);
    for (int at = 0; at < form->plane; at += LANES) {
        struct pairs by = pairs_at(turn + at % form->row, POOL_MAX_TONES);
        pairs_put(products + at, form->plane, pairs_product(pairs_at(products + at, form->plane), by));
    }
}

INLINE void summarise_chain(const struct frame_form *form, int packets, const float *amplitudes,
                            const float *spreads, float shared, float *motion) {
    float unit = (float)form->tones * form->streams, spread = 0, sum = 0, squares = 0;
    for (int i = 0; i < form->chain; i++)
        spread += spreads[i], sum += amplitudes[i], squares += amplitudes[i] * amplitudes[i];
    spread = packets > 1 ? fmaxf(spread, 0) : 0;
    motion[MOTION_SPREAD] = logf(spread / unit * packets / fmaxf(packets - 1, 1) + LEAST_CHANGE);
    motion[MOTION_SMOOTHNESS] = spread > unit * LEAST_CHANGE ? shared / spread : 0;
    motion[MOTION_PACKETS] = logf(packets);
    motion[MOTION_STREAMS] = logf(form->streams);
    motion[MOTION_SELECTIVITY] = logf(fmaxf(squares * unit / (sum * sum + 1e-20f) - 1, 1e-3f));
}

INLINE void relate_to_amplitude(const struct frame_form *form, float *sums) {
    const int plane = form->plane;
    float *amplitude = PROFILE(AMPLITUDE), *spread = PROFILE(SPREAD);
    for (int at = 0; at < plane; at += LANES) {
        lanes own = LANES_AT(amplitude + at);
        lanes nearby = LANES_AT(amplitude + at + tones_apart(form));  // no product past the band
        lanes next_chain = LANES_AT(amplitude + (at + form->chain) % plane);
        struct pairs product = pairs_at(PROFILE(PRODUCT_REAL) + at, plane);
        struct pairs cross = pairs_at(PROFILE(CROSS_REAL) + at, plane);
        pairs_put(PROFILE(BEND_REAL) + at, plane, pairs_scaled(product, 1 / (own * nearby + FADE)));
        pairs_put(PROFILE(CROSS_REAL) + at, plane, pairs_scaled(cross, 1 / (own * next_chain + FADE)));
        LANES_AT(spread + at) /= own * own + FADE;
    }
    for (int i = 0; i < plane; i++) {
        spread[i] = logf((spread[i] > 0 ? spread[i] : 0) + 1e-3f);
        amplitude[i] = logf(amplitude[i] + FADE);
    }
}

VECTORISED void measure_profiles(const struct frame_form *form, const struct second *now,
                                 const float (*cosines)[POOL_MAX_TONES], float *sums, float *motion,
                                 float *shape) {
    for (int chain = 0, at = 0; chain < form->chains; chain++, at += form->chain) {
        float shared = 0;
        for (int stream = 0; stream < form->streams; stream++)
            shared += average_link(form, now, chain * form->streams + stream, sums);
        summarise_chain(form, now->packets, PROFILE(AMPLITUDE) + at, PROFILE(SPREAD) + at, shared,
                        motion + chain * MOTION_WIDTH);
        remove_shared_phase(form, PROFILE(CROSS_REAL) + at, form->streams, form->row);
    }
    remove_slope(form, now->mean, PROFILE(PRODUCT_REAL));
    for (int stream = 0; stream < form->streams; stream++)
        remove_shared_phase(form, PROFILE(PRODUCT_REAL) + stream * form->row, form->chains, form->chain);
    relate_to_amplitude(form, sums);

    for (int at = 0; at < form->plane; at += form->row)
        for (int profile = 0; profile < PROFILES; profile++)
            for (int term = 0; term < POOL_TERMS; term++) {
                lanes sum = {0};
                for (int k = 0; k < form->row; k += LANES)
                    sum += LANES_AT(cosines[term] + k) * LANES_AT(sums + profile * form->plane + at + k);
                *shape++ = lanes_sum(sum);
            }
}
