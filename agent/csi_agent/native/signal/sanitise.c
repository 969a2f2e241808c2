// The least-squares slope of an unwrapped phase is a weighted sum of the steps between neighbouring
// tones, so nothing needs unwrapping. Every loop then runs straight through a packet, whatever the
// number of links.
#include "api/sanitise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "angles.h"

// Sums [row][width] over its rows into the first, by folding it in half.
INLINE void sum_rows(float *values, size_t rows, size_t width) {
    for (; rows > 1; rows -= rows / 2) {
        const float *upper = values + (rows - rows / 2) * width;
        size_t count = rows / 2 * width;
#pragma omp simd
        for (size_t i = 0; i < count; i++) values[i] += upper[i];
    }
}

INLINE void repeat_row(float *values, size_t rows, size_t width) {
    for (size_t done = 1; done < rows; done *= 2)
        memcpy(values + done * width, values,
               (done < rows - done ? done : rows - done) * width * sizeof *values);
}

// Each array has a value for every tone and link.
struct work {
    float *restrict weight;    // of the step up to this tone in the slope
    float *restrict distance;  // from the reference tone
    float *restrict slope, *restrict gain, *restrict offset_re, *restrict offset_im;
};

WIDELY_VECTORISED static void sanitise_packet(const float *restrict h, size_t tones, size_t links,
                                              struct work work, float *restrict amplitude,
                                              float *restrict clean) {
    size_t count = tones * links;
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        work.gain[i] = amplitude[i] = sqrtf(h[2 * i] * h[2 * i] + h[2 * i + 1] * h[2 * i + 1]);
    const float *above = h + 2 * links;
#pragma omp simd
    for (size_t i = 0; i < count - links; i++) {
        float re = above[2 * i] * h[2 * i] + above[2 * i + 1] * h[2 * i + 1];
        float im = above[2 * i + 1] * h[2 * i] - above[2 * i] * h[2 * i + 1];
        work.slope[i] = work.weight[links + i] * arc_tangent(im, re);
    }
    memset(work.slope + count - links, 0, links * sizeof(float));
    sum_rows(work.gain, tones, links);
    sum_rows(work.slope, tones, links);

    for (size_t link = 0; link < links; link++) {
        size_t reference = tones / 2 * links + link;
        float gain = work.gain[link] > 0 ? (float)tones / work.gain[link] : 0,
              size = amplitude[reference];
        work.gain[link] = gain;
        work.offset_re[link] = size > 0 ? gain * (h[2 * reference] / size) : gain;
        work.offset_im[link] = size > 0 ? gain * (h[2 * reference + 1] / size) : 0;
    }
    repeat_row(work.slope, tones, links);
    repeat_row(work.gain, tones, links);
    repeat_row(work.offset_re, tones, links);
    repeat_row(work.offset_im, tones, links);

#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        float cosine, sine;
        sine_cosine(work.slope[i] * work.distance[i], &sine, &cosine);
        float re = work.offset_re[i] * cosine - work.offset_im[i] * sine;
        float im = work.offset_re[i] * sine + work.offset_im[i] * cosine;
        clean[2 * i] = h[2 * i] * re + h[2 * i + 1] * im;
        clean[2 * i + 1] = h[2 * i + 1] * re - h[2 * i] * im;
        amplitude[i] *= work.gain[i];
    }
}

static void plan(const float *tones, size_t tone_count, size_t links, struct work work) {
    double mean = 0, spread = 0, from_here_up = 0;
    for (size_t k = 0; k < tone_count; k++) mean += (double)tones[k] / (double)tone_count;
    for (size_t k = 0; k < tone_count; k++) spread += (tones[k] - mean) * (tones[k] - mean);
    for (size_t k = tone_count; k--;) {
        from_here_up += spread > 0 ? (tones[k] - mean) / spread : 0;
        for (size_t i = k * links; i < (k + 1) * links; i++) {
            work.weight[i] = (float)from_here_up;
            work.distance[i] = tones[k] - tones[tone_count / 2];
        }
    }
}

bool sanitise_packets(const float *csi, const float *tones, size_t packets, size_t tone_count,
                      size_t links, float *amplitude, float *clean) {
    size_t count = tone_count * links;
    if (!count) return true;
    float *room = calloc(count, 6 * sizeof *room);
    if (!room) return false;
    struct work work = {
        room, room + count, room + 2 * count, room + 3 * count, room + 4 * count, room + 5 * count};
    plan(tones, tone_count, links, work);
    for (size_t at = 0; at < packets * count; at += count)
        sanitise_packet(csi + 2 * at, tone_count, links, work, amplitude + at, clean + 2 * at);
    free(room);
    return true;
}
