#include "frame.h"

#include <math.h>

#include "angles.h"

#define TINY 1e-20f

void frame_form_init(struct frame_form *form, int tones, int chains, int streams,
                     const float *tone_index) {
    int row = (tones + 7) / 8 * 8, usual = 0;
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
    int links = form->chains * form->streams, plane = form->plane, heard = 0;
    for (int link = 0; link < links; link++)
        for (int k = 0; k < form->tones; k++) {
            frame[link * form->row + k] = csi[2 * (k * links + link)];
            frame[plane + link * form->row + k] = csi[2 * (k * links + link) + 1];
        }
    for (int chain = 0; chain < form->chains; chain++) {
        float *values = frame + chain * form->chain;
        float power = frame_dot(values, values, form->chain, plane).re;
        if (!isfinite(power)) return 0;
        float gain = 1 / sqrtf(power + TINY);
        for (int i = 0; i < form->chain; i++) values[i] *= gain, values[plane + i] *= gain;
        heard |= power > TINY;
    }
    return heard;
}

INLINE void turns(const struct frame_form *form, float slope, float *restrict turn) {
    for (int k = 0; k < form->row; k++)
        sine_cosine(slope * form->index[k], turn + POOL_MAX_TONES + k, turn + k);
}

VECTORISED void frame_align(const struct frame_form *form, float *frame, const float *reference) {
    enum { IM = POOL_MAX_TONES };
    const int row = form->row, plane = form->plane;
    float product[POOL_MAX_CHAINS][2 * IM + 1], turn[2 * IM];

    // A first guess at the timing offset, from how frame conj(reference) turns between tones.
    float step_re = 0, step_im = 0;
    for (int chain = 0; chain < form->chains; chain++) {
        float *restrict p = product[chain];
        for (int k = 0; k <= 2 * IM; k++) p[k] = 0;
        for (int stream = 0; stream < form->streams; stream++) {
            const float *a = frame + chain * form->chain + stream * row;
            const float *b = reference + (a - frame);
            for (int k = 0; k < row; k++) {
                p[k] += a[k] * b[k] + a[plane + k] * b[plane + k];
                p[IM + k] += a[plane + k] * b[k] - a[k] * b[plane + k];
            }
        }
#pragma omp simd reduction(+ : step_re, step_im)
        for (int k = 0; k < row; k++) {
            step_re += form->neighbour[k] * (p[k + 1] * p[k] + p[IM + k + 1] * p[IM + k]);
            step_im += form->neighbour[k] * (p[IM + k + 1] * p[k] - p[k + 1] * p[IM + k]);
        }
    }
    float slope = atan2f(step_im, step_re) / form->step;

    // One Newton step on the coherence takes it to the best fit over the whole band.
    turns(form, slope, turn);
    float gradient = 0, curvature = 0;
    for (int chain = 0; chain < form->chains; chain++) {
        const float *p = product[chain];
        float re = 0, im = 0, re1 = 0, im1 = 0, re2 = 0, im2 = 0;
#pragma omp simd reduction(+ : re, im, re1, im1, re2, im2)
        for (int k = 0; k < row; k++) {
            float x = p[k] * turn[k] + p[IM + k] * turn[IM + k];
            float y = p[IM + k] * turn[k] - p[k] * turn[IM + k];
            float at = form->index[k];
            re += x, im += y, re1 += at * x, im1 += at * y, re2 += at * at * x, im2 += at * at * y;
        }
        gradient += im1 * re - re1 * im;
        curvature += re2 * re + im2 * im - re1 * re1 - im1 * im1;
    }
    float reach = 1 / -form->index[0];
    if (curvature > TINY) slope += fmaxf(-reach, fminf(reach, gradient / curvature));

    turns(form, slope, turn);
    for (int chain = 0; chain < form->chains; chain++) {
        struct pair phase = frame_dot(product[chain], turn, row, IM);
        float size = sqrtf(pair_power(phase));
        float c = size > TINY ? phase.re / size : 1, s = size > TINY ? phase.im / size : 0;
        for (int stream = 0; stream < form->streams; stream++) {
            float *a = frame + chain * form->chain + stream * row;
#pragma omp simd
            for (int k = 0; k < row; k++) {
                float x = c * turn[k] - s * turn[IM + k], y = c * turn[IM + k] + s * turn[k];
                float re = a[k], im = a[plane + k];
                a[k] = re * x + im * y;
                a[plane + k] = im * x - re * y;
            }
        }
    }
}
