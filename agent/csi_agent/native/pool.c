#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "angles.h"
#include "frame.h"

#define LEAST_CHANGE 1e-6f  // what single precision can resolve
#define LONGEST_GAP_S 5
#define MOST_PAIRS 32  // at each lag: neighbouring pairs say much the same
#define BURST_S 0.004f
#define SHORTEST_LAG_S 0.01f  // each further lag is twice the last
#define FADE 0.03f            // keeps a faded tone's noise from counting for too much
#define OUTLIER 6             // times the median distance from the mean

struct second {
    float *frames, *mean;
    float t[POOL_MAX_PACKETS];  // from the start of the newest second
    int packets, age;
};

struct pool {
    struct frame_form form;
    struct second seconds[3];  // newest first; the oldest keeps only its mean
    float *reference, *scratch, *profiles;
    float noise;  // log power in one packet, from the last second that had enough to tell
    float cosines[POOL_TERMS][POOL_MAX_TONES];
    float memory[];
};

struct pool *pool_new(int tones, int chains, int streams, const float *tone_index) {
    struct frame_form form;
    frame_form_init(&form, tones, chains, streams, tone_index);
    size_t frame = 2 * form.plane, floats = frame * (2 * POOL_MAX_PACKETS + 5 + PROFILES / 2);
    struct pool *pool = calloc(1, sizeof *pool + floats * sizeof(float));
    if (!pool) return NULL;
    pool->form = form;
    pool->noise = -6;
    float *next = pool->memory;
    for (int i = 0; i < 3; i++) pool->seconds[i].mean = next, next += frame;
    pool->reference = next, next += frame;
    pool->scratch = next, next += frame;
    for (int i = 0; i < 2; i++) pool->seconds[i].frames = next, next += frame * POOL_MAX_PACKETS;
    pool->profiles = next;
    for (int term = 0; term < POOL_TERMS; term++)
        for (int k = 0; k < tones; k++)
            pool->cosines[term][k] = cosf((float)M_PI * term * (k + 0.5f) / tones) / tones;
    return pool;
}

void pool_free(struct pool *pool) { free(pool); }

INLINE float *frame_at(const struct pool *pool, const struct second *second, int packet) {
    return second->frames + (size_t)packet * 2 * pool->form.plane;
}

INLINE float unlikeness(const struct frame_form *form, const float *a, const float *b, int chain) {
    a += chain * form->chain, b += chain * form->chain;
    float both = frame_dot(a, a, form->chain, form->plane).re *
                 frame_dot(b, b, form->chain, form->plane).re;
    float shared = pair_power(frame_dot(a, b, form->chain, form->plane));
    return both > 0 ? fmaxf(1 - shared / both, LEAST_CHANGE) : LEAST_CHANGE;
}

static void grow_older(struct pool *pool, int elapsed) {
    struct second *seconds = pool->seconds, oldest = seconds[2];
    if (seconds[0].packets) {
        seconds[2] = seconds[1], seconds[1] = seconds[0];
        seconds[0] = (struct second){.frames = seconds[2].frames, .mean = oldest.mean};
    }
    for (int i = 1; i < 3; i++) {
        seconds[i].age += elapsed;
        if (seconds[i].age > LONGEST_GAP_S + i) seconds[i].packets = seconds[i].age = 0;
    }
    for (int i = 0; i < seconds[1].packets; i++) seconds[1].t[i] -= elapsed;
}

INLINE void take_packets(struct pool *pool, const float *csi, const float *t, int packets) {
    const struct frame_form *form = &pool->form;
    struct second *now = pool->seconds;
    float *restrict reference = pool->reference;
    for (int i = 0; i < packets; i++) {
        float *frame = frame_at(pool, now, now->packets);
        if (!frame_load(form, csi + 2 * i * form->tones * form->chains * form->streams, frame))
            continue;
        // The reference follows the channel slowly, so that a bad packet cannot derail it.
        int first = !now->packets && !now[1].packets;
        if (first) memcpy(reference, frame, 2 * form->plane * sizeof(float));
        frame_align(form, frame, reference);
        for (int j = 0; j < 2 * form->plane; j++) reference[j] += 0.1f * (frame[j] - reference[j]);
        now->t[now->packets++] = t[i];
    }
}

INLINE void average(struct pool *pool) {
    struct second *now = pool->seconds;
    float *restrict mean = now->mean, share = 1.0f / now->packets;
    memset(mean, 0, 2 * pool->form.plane * sizeof(float));
    for (int i = 0; i < now->packets; i++) {
        const float *frame = frame_at(pool, now, i);
        for (int j = 0; j < 2 * pool->form.plane; j++) mean[j] += share * frame[j];
    }
}

// Drops the packets that interference hit: bodies do not come and go in one packet.
INLINE void drop_outliers(struct pool *pool) {
    struct second *now = pool->seconds;
    int floats = 2 * pool->form.plane, kept = 0;
    float distances[POOL_MAX_PACKETS];
    for (int i = 0; i < now->packets; i++) {
        const float *frame = frame_at(pool, now, i);
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int j = 0; j < floats; j++) sum += (frame[j] - now->mean[j]) * (frame[j] - now->mean[j]);
        distances[i] = sum;
    }
    for (int i = 0; i < now->packets; i++) {
        int far_nearer = 0;
        for (int j = 0; j < now->packets; j++) far_nearer += OUTLIER * distances[j] < distances[i];
        if (2 * far_nearer > now->packets) continue;
        if (kept < i) memcpy(frame_at(pool, now, kept), frame_at(pool, now, i), floats * sizeof(float));
        now->t[kept++] = now->t[i];
    }
    if (kept < now->packets) now->packets = kept, average(pool);
}

// The mean log change between packets at each lag. A lag without pairs copies its neighbour.
INLINE void compare_packets(const struct pool *pool, float *motion) {
    const struct frame_form *form = &pool->form;
    const struct second *now = pool->seconds, *last = now + 1;
    float t[2 * POOL_MAX_PACKETS];
    const float *frames[2 * POOL_MAX_PACKETS];
    int count = 0, stride = (now->packets + MOST_PAIRS - 1) / MOST_PAIRS;
    for (const struct second *second = last; second >= now; second--)
        for (int i = 0; i < second->packets; i++, count++)
            t[count] = second->t[i], frames[count] = frame_at(pool, second, i);

    for (int lag = 0; lag < POOL_LAGS; lag++) {
        float aim = lag ? SHORTEST_LAG_S * (1 << (lag - 1)) : 0;
        float slack = lag ? aim / 3 : BURST_S;
        double product[POOL_MAX_CHAINS];
        for (int chain = 0; chain < form->chains; chain++) product[chain] = 1;
        int pairs = 0, j = 0;
        for (int i = last->packets; i < count; i += stride) {
            while (j + 1 < i && t[i] - (t[j] + t[j + 1]) / 2 >= aim) j++;
            if (j >= i || fabsf(t[i] - t[j] - aim) > slack) continue;
            for (int chain = 0; chain < form->chains; chain++) {
                int at = chain * form->chain;
                struct pair dot = frame_dot(frames[i] + at, frames[j] + at, form->chain, form->plane);
                float change = 1 - pair_power(dot);
                product[chain] *= change > LEAST_CHANGE && change < 1 ? change : LEAST_CHANGE;
            }
            pairs++;
        }
        for (int chain = 0; chain < form->chains; chain++) {
            float *row = motion + chain * MOTION_WIDTH;
            row[MOTION_MEASURED + lag] = pairs > 0;
            row[MOTION_CHANGE + lag] = pairs ? log(product[chain]) / pairs : NAN;
        }
    }
    for (int chain = 0; chain < form->chains; chain++) {
        float *row = motion + chain * MOTION_WIDTH, known = row[MOTION_SLOW_CHANGE];
        for (int lag = POOL_LAGS - 1; lag >= 0; lag--) {
            if (isnan(row[MOTION_CHANGE + lag])) row[MOTION_CHANGE + lag] = known;
            known = row[MOTION_CHANGE + lag];
        }
    }
}

INLINE void compare_seconds(struct pool *pool, float *motion) {
    const struct frame_form *form = &pool->form;
    const struct second *now = pool->seconds;
    for (int back = 1; back < 3; back++) {
        const struct second *then = now[back].packets ? now + back : now + 1;
        memcpy(pool->scratch, then->mean, 2 * form->plane * sizeof(float));
        frame_align(form, pool->scratch, now->mean);
        for (int chain = 0; chain < form->chains; chain++)
            motion[chain * MOTION_WIDTH + MOTION_SLOW_CHANGE + back - 1] =
                logf(unlikeness(form, pool->scratch, now->mean, chain));
    }
}

INLINE void add_products(float *restrict re, float *restrict im, const float *a, const float *b,
                         int count, int plane) {
    for (int k = 0; k < count; k++) {
        re[k] += a[k] * b[k] + a[plane + k] * b[plane + k];
        im[k] += a[plane + k] * b[k] - a[k] * b[plane + k];
    }
}

// Takes out the phase that a profile's links share: it is the radio's, not the room's.
INLINE void unturn(float *re, float *im, int count, struct pair phase, float scale) {
    scale /= sqrtf(pair_power(phase)) + 1e-20f;
    for (int k = 0; k < count; k++) {
        float x = re[k], y = im[k];
        re[k] = scale * (x * phase.re + y * phase.im);
        im[k] = scale * (y * phase.re - x * phase.im);
    }
}

INLINE struct pair total(const float *re, const float *im, int count) {
    struct pair sum = {0, 0};
    for (int k = 0; k < count; k++) sum.re += re[k], sum.im += im[k];
    return sum;
}

INLINE void describe(struct pool *pool, float *motion, float *shape) {
    const struct frame_form *form = &pool->form;
    const struct second *now = pool->seconds;
    const int plane = form->plane, row = form->row, tones = form->tones;
    const int apart = tones >= 20 ? tones / 10 : 1;
    float *profile[PROFILES];
    memset(pool->profiles, 0, PROFILES * plane * sizeof(float));
    for (int p = 0; p < PROFILES; p++) profile[p] = pool->profiles + p * plane;
    float smooth[POOL_MAX_CHAINS] = {0};

    for (int link = 0; link < form->chains * form->streams; link++) {
        int at = link * row, next = (at + form->chain) % plane;
        struct pair along = {0, 0};
        for (int i = 0; i < now->packets; i++) {
            const float *frame = frame_at(pool, now, i), *z = frame + at, *mean = now->mean + at;
            float off[2 * POOL_MAX_TONES];
#pragma omp simd
            for (int k = 0; k < row; k++) {
                float x = off[k] = z[k] - mean[k];
                float y = off[POOL_MAX_TONES + k] = z[plane + k] - mean[plane + k];
                profile[PROFILE_AMPLITUDE][at + k] += sqrtf(z[k] * z[k] + z[plane + k] * z[plane + k]);
                profile[PROFILE_SPREAD][at + k] += x * x + y * y;
            }
            struct pair dot = frame_dot(off + apart, off, tones - apart, POOL_MAX_TONES);
            along.re += dot.re, along.im += dot.im;
            add_products(profile[PROFILE_PRODUCT_REAL] + at, profile[PROFILE_PRODUCT_IMAG] + at, z + apart,
                         z, tones - apart, plane);
            if (form->chains > 1)
                add_products(profile[PROFILE_CROSS_REAL] + at, profile[PROFILE_CROSS_IMAG] + at, z,
                             frame + next, row, plane);
        }
        smooth[link / form->streams] += sqrtf(pair_power(along)) * tones / (tones - apart);
    }

    // Scaled so that a typical value is 1, whatever the number of tones and streams.
    float unit = (float)tones * form->streams, scale = unit / now->packets;
    // Across a gap in the tones, the timing offset has turned the product further.
    struct pair step = {0, 0};
    for (int at = 0; at < plane; at += form->chain)
        for (int k = 0; k + 1 < tones; k++) {
            struct pair dot = frame_dot(now->mean + at + k + 1, now->mean + at + k, 1, plane);
            step.re += form->neighbour[k] * dot.re, step.im += form->neighbour[k] * dot.im;
        }
    float slope = atan2f(step.im, step.re) / form->step;
    for (int k = 0; k + apart < tones; k++) {
        struct pair turn;
        sine_cosine(slope * (form->index[k + apart] - form->index[k]), &turn.im, &turn.re);
        for (int at = k; at < plane; at += row)
            unturn(profile[PROFILE_PRODUCT_REAL] + at, profile[PROFILE_PRODUCT_IMAG] + at, 1, turn, 1);
    }
    for (int stream = 0; stream < form->streams; stream++) {
        struct pair phase = {0, 0};
        for (int at = stream * row; at < plane; at += form->chain) {
            struct pair sum = total(profile[PROFILE_PRODUCT_REAL] + at, profile[PROFILE_PRODUCT_IMAG] + at, row);
            phase.re += sum.re, phase.im += sum.im;
        }
        for (int at = stream * row; at < plane; at += form->chain)
            unturn(profile[PROFILE_PRODUCT_REAL] + at, profile[PROFILE_PRODUCT_IMAG] + at, row, phase, scale);
    }
    for (int chain = 0; chain < form->chains; chain++) {
        int at = chain * form->chain;
        float *re = profile[PROFILE_CROSS_REAL] + at, *im = profile[PROFILE_CROSS_IMAG] + at;
        unturn(re, im, form->chain, total(re, im, form->chain), scale);
        float spread = 0, amplitudes = 0, squares = 0;
        for (int i = at; i < at + form->chain; i++) {
            float amplitude = profile[PROFILE_AMPLITUDE][i] *= sqrtf(unit) / now->packets;
            spread += profile[PROFILE_SPREAD][i], amplitudes += amplitude, squares += amplitude * amplitude;
        }
        float *out = motion + chain * MOTION_WIDTH;
        out[MOTION_SPREAD] = logf(spread / fmaxf(now->packets - 1, 1) + LEAST_CHANGE);
        out[MOTION_SMOOTHNESS] = smooth[chain] / (spread + 1e-20f);
        out[MOTION_PACKETS] = logf(now->packets);
        out[MOTION_STREAMS] = logf(form->streams);
        out[MOTION_SELECTIVITY] = logf(fmaxf(squares * unit / (amplitudes * amplitudes + 1e-20f) - 1, 1e-3f));
    }
    // Relative to the amplitude, the other profiles do not depend on the radio's filters.
    float *amplitude = profile[PROFILE_AMPLITUDE];
    for (int i = 0; i < plane; i++) {
        float own = amplitude[i], nearby = i % row + apart < row ? amplitude[i + apart] : 0;
        float bend = 1 / (own * nearby + FADE), cross = 1 / (own * amplitude[(i + form->chain) % plane] + FADE);
        profile[PROFILE_BEND_REAL][i] = bend * profile[PROFILE_PRODUCT_REAL][i];
        profile[PROFILE_BEND_IMAG][i] = bend * profile[PROFILE_PRODUCT_IMAG][i];
        profile[PROFILE_CROSS_REAL][i] *= cross, profile[PROFILE_CROSS_IMAG][i] *= cross;
        profile[PROFILE_SPREAD][i] = logf(profile[PROFILE_SPREAD][i] * scale / (own * own + FADE) + 1e-3f);
    }
    for (int i = 0; i < plane; i++) amplitude[i] = logf(amplitude[i] + FADE);
    for (int at = 0; at < plane; at += row)
        for (int p = 0; p < PROFILES; p++)
            for (int term = 0; term < POOL_TERMS; term++) {
                float sum = 0;
#pragma omp simd reduction(+ : sum)
                for (int k = 0; k < row; k++) sum += pool->cosines[term][k] * profile[p][at + k];
                *shape++ = sum;
            }
}

static void weigh_stir(struct pool *pool, const float *motion, float *stir) {
    const struct second *now = pool->seconds;
    float change = 0, noise = 0, share = 1.0f / pool->form.chains;
    for (int chain = 0; chain < pool->form.chains; chain++) {
        const float *row = motion + chain * MOTION_WIDTH;
        float least = row[MOTION_SPREAD] + logf(fmaxf(1 - row[MOTION_SMOOTHNESS], 0.02f));
        for (int lag = 0; lag < POOL_LAGS; lag++)
            least = fminf(least, row[MOTION_CHANGE + lag] - (float)M_LN2);
        noise += share * least;
        change += share * (row[MOTION_SLOW_CHANGE] + row[MOTION_SLOW_CHANGE + 1]) / 2;
    }
    if (now->packets > 2) pool->noise = noise;
    stir[0] = change;
    stir[1] = pool->noise + logf(1.0f / now->packets + 1.0f / now[1].packets);
}

VECTORISED int pool_second(struct pool *pool, const float *csi, const float *t, int packets,
                           int elapsed, float *motion, float *shape, float *stir) {
    const struct second *now = pool->seconds;
    grow_older(pool, elapsed);
    take_packets(pool, csi, t, packets < POOL_MAX_PACKETS ? packets : POOL_MAX_PACKETS);
    if (!now->packets) return 0;
    average(pool);
    drop_outliers(pool);
    if (!now[1].packets) return 0;
    compare_seconds(pool, motion);
    compare_packets(pool, motion);
    describe(pool, motion, shape);
    weigh_stir(pool, motion, stir);
    return 1;
}
