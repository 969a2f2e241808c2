#include "frame.h"

#include "angles.h"

#define TINY 1e-20f
#define TONES (POOL_MAX_TONES + LANES)  // room to read one tone past the end

void frame_form_init(struct frame_form *form, int tones, int chains, int streams,
                     const float *tone_index) {
    int row = (tones + LANES - 1) / LANES * LANES, usual = 0;
    *form = (struct frame_form){.tones = tones, .chains = chains, .streams = streams, .row = row,
                                .chain = streams * row, .plane = chains * streams * row};
    float centre = (tone_index[0] + tone_index[tones - 1]) / 2;
    for (int k = 0; k < tones; k++) form->index[k] = tone_index[k] - centre;
    for (int k = 0; k + 1 < tones; k++) {
        float step = tone_index[k + 1] - tone_index[k];
        int same = 0;
        for (int j = 0; j + 1 < tones; j++) same += tone_index[j + 1] - tone_index[j] == step;
        if (same > usual) usual = same, form->step = step;
    }
    for (int k = 0; k + 1 < tones; k++)
        form->neighbour[k] = tone_index[k + 1] - tone_index[k] == form->step;
}

VECTORISED int frame_load(const struct frame_form *form, const float *csi, float *frame) {
    const int links = form->chains * form->streams, plane = form->plane, row = form->row;
    for (int link = 0, tones = form->tones; link < links; link++) {
        const float *from = csi + 2 * link;
        float *restrict re = frame + link * row, *restrict im = re + plane;
#pragma GCC unroll 4
        for (int k = 0; k < tones; k++, from += 2 * links) re[k] = from[0], im[k] = from[1];
        for (int k = tones; k < row; k++) re[k] = im[k] = 0;
    }
    int heard = 0;
    for (float *z = frame; z < frame + plane; z += form->chain) {
        float power = chain_dot(form, z, z).re;
        if (!isfinite(power)) return 0;
        lanes gain = 1 / sqrtf(power + TINY) - (lanes){0};
        for (int i = 0, count = form->chain; i < count; i += LANES)
            pairs_put(z + i, plane, pairs_scaled(pairs_at(z + i, plane), gain));
        heard |= power > TINY;
    }
    return heard;
}

INLINE void turns(const struct frame_form *form, float slope, float *restrict turn) {
    for (int k = 0; k < form->row; k += LANES)
#pragma omp simd
        for (int i = 0; i < LANES; i++)
            sine_cosine(slope * form->index[k + i], turn + TONES + k + i, turn + k + i);
}

// One Newton step towards the slope that makes the products, turned back by it, most coherent.
INLINE float refinement(const struct frame_form *form, float (*products)[2 * TONES], const float *turn) {
    float gradient = 0, curvature = 0;
    for (int chain = 0; chain < form->chains; chain++) {
        struct pairs moments[3] = {0};
        for (int k = 0; k < form->row; k += LANES) {
            struct pairs z = pairs_product(pairs_at(products[chain] + k, TONES), pairs_at(turn + k, TONES));
            for (int order = 0; order < 3; order++) {
                moments[order].re += z.re, moments[order].im += z.im;
                z = pairs_scaled(z, LANES_AT(form->index + k));
            }
        }
        struct pair m0 = pairs_sum(moments[0]), m1 = pairs_sum(moments[1]), m2 = pairs_sum(moments[2]);
        gradient += m1.im * m0.re - m1.re * m0.im;
        curvature += m2.re * m0.re + m2.im * m0.im - pair_power(m1);
    }
    float reach = 1 / -form->index[0], step = curvature > TINY ? gradient / curvature : 0;
    return step > reach ? reach : step < -reach ? -reach : step;
}

VECTORISED void frame_align(const struct frame_form *form, float *frame, const float *reference) {
    const int row = form->row, plane = form->plane, streams = form->streams;
    float products[POOL_MAX_CHAINS][2 * TONES], turn[2 * TONES];  // frame conj(reference)
    for (int chain = 0; chain < form->chains; chain++) {
        for (int k = 0; k < row; k += LANES) {
            struct pairs sum = {0};
            for (int stream = 0, at = chain * form->chain + k; stream < streams; stream++, at += row)
                sum = pairs_add_product(sum, pairs_at(frame + at, plane), pairs_at(reference + at, plane));
            pairs_put(products[chain] + k, TONES, sum);
        }
        products[chain][row] = products[chain][TONES + row] = 0;
    }
    struct pairs steps = {0};
    for (int chain = 0; chain < form->chains; chain++)
        steps = add_steps(form, steps, products[chain], TONES);
    struct pair step = pairs_sum(steps);
    float slope = arc_tangent(step.im, step.re) / form->step;
    turns(form, slope, turn);
    turns(form, slope + refinement(form, products, turn), turn);

    for (int chain = 0; chain < form->chains; chain++) {
        struct pairs sum = {0};
        for (int k = 0; k < row; k += LANES)
            sum = pairs_add_product(sum, pairs_at(products[chain] + k, TONES), pairs_at(turn + k, TONES));
        struct pairs phase = pairs_of(pair_phase(pairs_sum(sum)));
        phase.im = -phase.im;
        for (int k = 0; k < row; k += LANES) {
            struct pairs offset = pairs_product(pairs_at(turn + k, TONES), phase);
            for (int stream = 0, at = chain * form->chain + k; stream < streams; stream++, at += row)
                pairs_put(frame + at, plane, pairs_product(pairs_at(frame + at, plane), offset));
        }
    }
}
