#include <stdlib.h>

#include "antennas.h"
#include "statistics.h"

#define LONGEST_GAP_S 5
#define FOLLOWING 0.1f  // The reference follows the channel slowly, so no one packet derails it.
#define OUTLIER 6       // times the median distance from the mean
#define MOMENT_S 0.2f

struct pool {
    void *block;  // as allocated
    struct frame_form form;
    struct second seconds[3];  // newest first; the oldest keeps only its mean
    float *reference, *scratch;
    float noise;  // log power in one packet, from the last second that had enough to tell
    float cosines[POOL_TERMS][POOL_MAX_TONES];
    lanes basis[POOL_MAX_TONES];
    struct amplitude_past amplitudes[POOL_MAX_CHAINS];
    struct antennas antennas;
    struct slow_past *slow;  // for each chain
    lanes memory[];
};

struct pool *pool_new(int tones, int chains, int streams, const float *tone_index) {
    if (tones < 2 || tones > POOL_MAX_TONES) return NULL;
    if (chains < 1 || chains > POOL_MAX_CHAINS || streams < 1 || streams > POOL_MAX_CHAINS) return NULL;
    struct frame_form form;
    frame_form_init(&form, tones, chains, streams, tone_index);
    if (!(form.step > 0)) return NULL;
    // Loops read a few tones past a frame and mask them, so the scratch comes last.
    size_t frame = 2 * form.plane, floats = frame * (4 + 2 * POOL_MAX_PACKETS + PROFILES / 2);
    // calloc leaves the frames that a slow link never fills out of memory, but aligns too loosely.
    size_t bytes = sizeof(struct pool) + (floats + 2 * LANES) * sizeof(float);
    char *block = calloc(1, bytes + chains * sizeof(struct slow_past));
    if (!block) return NULL;
    struct pool *pool = (struct pool *)(block + -(uintptr_t)block % sizeof(lanes));
    pool->block = block;
    pool->form = form;
    pool->noise = -6;
    float *next = (float *)pool->memory;
    for (int i = 0; i < 3; i++) pool->seconds[i].mean = next, next += frame;
    for (int i = 0; i < 2; i++) pool->seconds[i].frames = next, next += frame * POOL_MAX_PACKETS;
    pool->reference = next;
    pool->scratch = next + frame;
    pool->slow = (struct slow_past *)(block + bytes);
    for (int term = 0; term < POOL_TERMS; term++)
        for (int k = 0; k < tones; k++)
            pool->cosines[term][k] = cosf((float)M_PI * term * (k + 0.5f) / tones) / tones;
    amplitude_basis(tones, pool->basis);
    return pool;
}

void pool_free(struct pool *pool) { free(pool ? pool->block : NULL); }

static void grow_older(struct second *seconds, int elapsed) {
    if (seconds[0].packets) {
        float *spare = seconds[2].mean;
        seconds[2] = seconds[1], seconds[1] = seconds[0];
        seconds[0] = (struct second){.frames = seconds[2].frames, .mean = spare};
    }
    for (int i = 1; i < 3; i++) {
        seconds[i].age += elapsed;
        if (seconds[i].age > LONGEST_GAP_S + i) seconds[i].packets = seconds[i].age = 0;
    }
    for (int i = 0; i < seconds[1].packets; i++) seconds[1].t[i] -= elapsed;
}

// Turned to match a flat first stream, so that the first packet's own offsets do not linger.
static void begin_reference(struct pool *pool, const float *frame) {
    const struct frame_form *form = &pool->form;
    for (int i = 0; i < 2 * form->plane; i++)
        pool->scratch[i] = i < form->plane && i % form->chain < form->tones;
    memcpy(pool->reference, frame, 2 * form->plane * sizeof(float));
    frame_align(form, pool->reference, pool->scratch);
}

INLINE void keep_packet(const struct frame_form *form, struct second *now, int packet) {
    if (now->packets < packet)
        memcpy(frame_at(form, now, now->packets), frame_at(form, now, packet), 2 * form->plane * sizeof(float));
    now->t[now->packets++] = now->t[packet];
}

// Keeps the packets from one of the sender's antennas. Another's past would look like movement.
INLINE void take_packets(struct pool *pool, const float *csi, const float *t, int packets) {
    const struct frame_form *form = &pool->form;
    struct second *now = pool->seconds;
    lanes amplitudes[POOL_MAX_PACKETS] = {0};
    int loaded = 0;
    for (int i = 0; i < packets; i++, csi += 2 * form->tones * form->chains * form->streams) {
        float *frame = frame_at(form, now, loaded);
        if (frame_load(form, csi, frame)) {
            amplitudes[loaded] = smooth_amplitude(form, frame, pool->basis);
            now->t[loaded++] = t[i];
        } else {
            memset(frame, 0, 2 * form->plane * sizeof(float));  // A masked NaN would still be NaN.
        }
    }
    bool keep[POOL_MAX_PACKETS];
    if (antennas_part(&pool->antennas, amplitudes, loaded, keep)) now[1].packets = now[2].packets = 0;
    for (int i = 0; i < loaded; i++)
        if (keep[i]) keep_packet(form, now, i);
}

INLINE void align(struct pool *pool) {
    const struct frame_form *form = &pool->form;
    struct second *now = pool->seconds;
    float *reference = pool->reference;
    if (!now[1].packets) begin_reference(pool, now->frames);
    for (int i = 0; i < now->packets; i++) {
        float *frame = frame_at(form, now, i);
        frame_align(form, frame, reference);
        for (int j = 0; j < 2 * form->plane; j += LANES)
            LANES_AT(reference + j) += FOLLOWING * (LANES_AT(frame + j) - LANES_AT(reference + j));
    }
}

INLINE void average(const struct frame_form *form, struct second *now) {
    for (int j = 0; j < form->plane; j += LANES) {
        struct pairs sum = {0};
        for (int i = 0; i < now->packets; i++) {
            struct pairs z = pairs_at(frame_at(form, now, i) + j, form->plane);
            sum.re += z.re, sum.im += z.im;
        }
        pairs_put(now->mean + j, form->plane, pairs_scaled(sum, 1.0f / now->packets - (lanes){0}));
    }
}

// Drops the packets that interference hit: bodies do not come and go in one packet.
INLINE void drop_outliers(const struct frame_form *form, struct second *now) {
    const int packets = now->packets;
    float distances[POOL_MAX_PACKETS];
    for (int i = 0; i < packets; i++) {
        lanes sum = {0};
        for (int j = 0; j < form->plane; j += LANES) {
            struct pairs z = pairs_at(frame_at(form, now, i) + j, form->plane);
            struct pairs mean = pairs_at(now->mean + j, form->plane);
            sum += pairs_power((struct pairs){z.re - mean.re, z.im - mean.im});
        }
        distances[i] = lanes_sum(sum);
    }
    now->packets = 0;
    for (int i = 0; i < packets; i++) {
        int far_nearer = 0;
        for (int j = 0; j < packets; j++) far_nearer += OUTLIER * distances[j] < distances[i];
        if (2 * far_nearer <= packets) keep_packet(form, now, i);
    }
    if (now->packets < packets) average(form, now);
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

static float count_moments(const struct second *now) {
    float moments = 0, last = now[1].t[now[1].packets - 1];
    for (int i = 0; i < now->packets; last = now->t[i++])
        moments += now->t[i] - last < MOMENT_S ? (now->t[i] - last) / MOMENT_S : 1;
    return moments;
}

VECTORISED int pool_second(struct pool *pool, const float *csi, const float *t, int packets,
                           int elapsed, float *mean, float *spectrum, float *shape, float *stir) {
    float motion[POOL_MAX_CHAINS * MOTION_WIDTH];  // a row for each chain
    const struct frame_form *form = &pool->form;
    struct second *now = pool->seconds;
    grow_older(pool->seconds, elapsed);
    take_packets(pool, csi, t, packets < POOL_MAX_PACKETS ? packets : POOL_MAX_PACKETS);
    if (!now->packets) return 0;
    align(pool);
    average(form, now);
    drop_outliers(form, now);
    memset(spectrum, 0, SPECTRUM_WIDTH * sizeof(float));
    for (int chain = 0; chain < form->chains; chain++)
        measure_spectrum(form, now, chain, pool->basis, elapsed, pool->slow + chain, spectrum);
    if (!now[1].packets) memset(pool->amplitudes, 0, sizeof pool->amplitudes);
    measure_amplitude(form, now, pool->basis, pool->amplitudes, motion);
    if (!now[1].packets) return 0;
    measure_change(form, pool->seconds, pool->scratch, motion);
    measure_profiles(form, now, pool->cosines, pool->scratch, motion, shape);
    weigh_stir(pool, motion, stir);
    for (int i = 0; i < MOTION_CHAINS; i++) {
        mean[i] = 0;
        for (int chain = 0; chain < form->chains; chain++)
            mean[i] += motion[chain * MOTION_WIDTH + i] / form->chains;
    }
    mean[MOTION_CHAINS] = logf(form->chains);
    mean[MOTION_MOMENTS] = count_moments(now);
    return 1;
}
