// The slow spectrum of one chain, where breathing and swaying show.
//
// Each half second is a block: the mean of a few cosine terms of amplitude and of phase across the
// tones. Blocks are whitened by the noise between packets, so noise has power 1 at every frequency.
#include "angles.h"
#include "statistics.h"

#define TERMS SLOW_TERMS
#define FIRST_BIN 4  // Bins are 1/64 Hz wide.
#define BREATH_FIRST 8
#define BREATH_END 36
#define BINS 50
#define NOISE_FADE 0.96f  // each second
#define RIDGE 0.02f       // of the mean variance, so that a few packets give a full rank
#define LEAST_CALM 8      // blocks
#define BURST 5           // times the typical step since, for two seconds: somebody moved
#define SUDDEN 10         // times the typical step, once: a door, or the radio
#define SHORTEST_PERIOD 10  // blocks
#define LONGEST_PERIOD 50
#define TINY 1e-12f

static const int BAND_EDGES[] = {BREATH_FIRST, 16, 29}, SWAY_LAGS[] = {4, 10};

struct series {  // oldest first
    float x[SLOW_BLOCKS][TERMS];
    float packets[SLOW_BLOCKS];
    int blocks;
    float directions;  // how many of the terms carry noise: half, on a radio that gives no phase
};

INLINE float dot(const float *a, const float *b) {
    return lanes_sum(LANES_AT(a) * LANES_AT(b) + LANES_AT(a + LANES) * LANES_AT(b + LANES));
}

INLINE void add_scaled(float *sum, const float *x, float factor) {
    LANES_AT(sum) += LANES_AT(x) * factor, LANES_AT(sum + LANES) += LANES_AT(x + LANES) * factor;
}

INLINE void subtract(const float *a, const float *b, float *apart) {
    for (int i = 0; i < TERMS; i += LANES) LANES_AT(apart + i) = LANES_AT(a + i) - LANES_AT(b + i);
}

// How the phase bends across the tones, which a radio's offsets leave alone.
INLINE lanes smooth_phase(const struct frame_form *form, const float *chain, const lanes *basis) {
    const int apart = tones_apart(form);
    struct pairs products[POOL_MAX_TONES / LANES], sum = {0};
    for (int k = 0; k < form->row; k += LANES) {
        lanes in_band;
        for (int i = 0; i < LANES; i++) in_band[i] = k + i + apart < form->tones;
        struct pairs here = pairs_scaled(pairs_at(chain + k, form->plane), in_band);
        struct pairs z = products[k / LANES] = pairs_product(pairs_at(chain + k + apart, form->plane), here);
        sum.re += z.re, sum.im += z.im;
    }
    struct pairs slope = pairs_of(pair_phase(pairs_sum(sum)));
    lanes terms[2] = {0};
    for (int k = 0; k < form->row; k += LANES) {
        lanes bend = pairs_product(products[k / LANES], slope).im;
        for (int i = 0; i < LANES; i++) terms[i % 2] += bend[i] * basis[k + i];
    }
    return (terms[0] + terms[1]) * sqrtf(form->tones * form->streams);
}

INLINE void add_block(struct slow_past *past, const float *sum, int packets, bool *joined) {
    int at = past->newest = (past->newest + 1) % SLOW_BLOCKS;
    past->blocks += past->blocks < SLOW_BLOCKS;
    past->packets[at] = packets;
    memset(past->steps[at], 0, sizeof past->steps[at]);
    if (!packets) return;
    float mean[TERMS] = {0};
    add_scaled(mean, sum, 1.0f / packets);
    if (*joined) subtract(mean, past->last_block, past->steps[at]);
    memcpy(past->last_block, mean, sizeof mean);
    *joined = true;
}

INLINE void add_second(const struct frame_form *form, const struct second *now, int chain,
                       const lanes *basis, int elapsed, struct slow_past *past) {
    float sums[2][TERMS] = {0}, jumps[TERMS][TERMS] = {0}, power = 0;
    int packets[2] = {0}, pairs = 0;
    bool joined = now[1].packets;  // Otherwise the last block may be another antenna's.
    for (int i = 0; i < now->packets; i++) {
        const float *frame = frame_at(form, now, i) + chain * form->chain;
        float terms[TERMS], jump[TERMS];
        LANES_AT(terms) = smooth_amplitude(form, frame, basis);
        LANES_AT(terms + LANES) = smooth_phase(form, frame, basis);
        int half = now->t[i] >= 0.5f;
        add_scaled(sums[half], terms, 1), packets[half]++;
        subtract(terms, past->last_packet, jump);
        memcpy(past->last_packet, terms, sizeof terms);
        if (!i && !joined) continue;
        for (int row = 0; row < TERMS; row++) add_scaled(jumps[row], jump, jump[row]);
        power += dot(jump, jump), pairs++;
    }
    // A second weighs less the more it jumps, so that a walk hardly adds to the noise.
    float weight = pairs / (power + TINY);
    past->noise_weight = NOISE_FADE * past->noise_weight + 2 * pairs * weight;
    for (int row = 0; row < TERMS; row++)
        for (int i = 0; i < TERMS; i++)
            past->noise[row][i] = NOISE_FADE * past->noise[row][i] + weight * jumps[row][i];
    for (int silent = 2; silent < 2 * elapsed && silent < SLOW_BLOCKS; silent++) add_block(past, NULL, 0, &joined);
    for (int half = 0; half < 2; half++) add_block(past, sums[half], packets[half], &joined);
}

// The inverse of the noise's Cholesky factor, transposed. Gives `series.directions`.
INLINE float whitening(const struct slow_past *past, float (*whiten)[TERMS]) {
    float scale = 1 / (past->noise_weight + TINY), ridges[2] = {TINY, TINY}, directions = TERMS;
    for (int i = 0; i < TERMS; i++) ridges[i / LANES] += RIDGE / LANES * scale * past->noise[i][i];
    ridges[1] += 1e-4f * ridges[0];  // Rounding alone is no phase.
    float root[TERMS][TERMS] = {0}, inverse[TERMS][TERMS] = {0};
    for (int row = 0; row < TERMS; row++) {
        for (int i = 0; i < row; i++) {
            root[row][i] = (scale * past->noise[row][i] - dot(root[row], root[i])) / root[i][i];
            add_scaled(inverse[row], inverse[i], -root[row][i]);
        }
        float left = scale * past->noise[row][row] - dot(root[row], root[row]);
        root[row][row] = sqrtf(fmaxf(left, 0) + ridges[row / LANES]);
        inverse[row][row] = 1;
        for (int i = 0; i < TERMS; i++) {
            whiten[i][row] = inverse[row][i] /= root[row][row];
            directions -= ridges[i / LANES] * inverse[row][i] * inverse[row][i];
        }
    }
    return fmaxf(directions, 1);
}

// What noise alone gives the difference between two blocks.
INLINE float noise_between(const float *packets, int a, int b) {
    return 1 / fmaxf(packets[a], 1) + 1 / fmaxf(packets[b], 1);
}

// Sums the whitened steps since the last burst of movement, less the sudden ones.
INLINE void calm_series(const struct slow_past *past, float (*whiten)[TERMS], struct series *series, float *found) {
    float steps[SLOW_BLOCKS][TERMS], packets[SLOW_BLOCKS + 1], powers[SLOW_BLOCKS];  // newest first
    int blocks = past->blocks, calm = 0, heard = 0;
    for (int back = 0; back <= blocks; back++)
        packets[back] = past->packets[(past->newest + 2 * SLOW_BLOCKS - back) % SLOW_BLOCKS];
    for (int back = 0; back < blocks; back++) {
        const float *step = past->steps[(past->newest + SLOW_BLOCKS - back) % SLOW_BLOCKS];
        float turned[TERMS] = {0};
        for (int i = 0; i < TERMS; i++) add_scaled(turned, whiten[i], step[i]);
        memcpy(steps[back], turned, sizeof turned);
        powers[back] = dot(turned, turned) / series->directions / noise_between(packets, back, back + 1);
    }
    float roots = 0, typical = 1;  // A mean of fourth roots minds a few large steps little.
    for (; calm < blocks; calm++) {
        if (calm >= LEAST_CALM && calm + 5 < blocks) {
            const float *next = powers + calm + 2;  // A burst fades out, so stop a second short.
            float burst = fminf(next[0] + next[1], next[2] + next[3]) / 2;
            if (burst > BURST * typical) {
                found[SPECTRUM_BURST] = logf(burst);
                break;
            }
        }
        if (!powers[calm]) continue;
        roots += sqrtf(sqrtf(powers[calm])), heard++;
        typical = roots / heard * (roots / heard), typical = fmaxf(typical * typical, 0.5f);
    }
    float sum[TERMS] = {0};
    for (int back = calm - 1; back >= 0; back--) {
        if (powers[back] <= SUDDEN * typical) add_scaled(sum, steps[back], 1);
        memcpy(series->x[calm - 1 - back], sum, sizeof sum);
        series->packets[calm - 1 - back] = packets[back];
    }
    series->blocks = calm;
    found[SPECTRUM_CALM] = logf(calm / 2.0f);
}

// Of the series less its straight line, under a Hann window: [bin, (cosine, sine), term].
INLINE void transform(const struct series *series, float (*bins)[2][TERMS]) {
    const int blocks = series->blocks;
    float waves[2][SLOW_BLOCKS], weights[SLOW_BLOCKS], total = TINY, middle = 0, spread = TINY, noise = TINY;
    for (int i = 0; i < SLOW_BLOCKS; i++) {
        float sine, cosine;
        sine_cosine((float)M_PI * (i + 1) / (blocks + 1), &sine, &cosine);
        weights[i] = sine * sine;
        sine_cosine(2 * (float)M_PI * i / SLOW_BLOCKS, waves[1] + i, waves[0] + i);
    }
    for (int i = 0; i < blocks; i++) {
        noise += weights[i] * weights[i] * series->packets[i];
        total += weights[i] *= series->packets[i], middle += weights[i] * i;
    }
    middle /= total;
    for (int i = 0; i < blocks; i++) spread += weights[i] * (i - middle) * (i - middle);
    float mean[TERMS] = {0}, slope[TERMS] = {0}, windowed[SLOW_BLOCKS][TERMS] = {0};
    for (int i = 0; i < blocks; i++) {
        add_scaled(mean, series->x[i], weights[i] / total);
        add_scaled(slope, series->x[i], weights[i] * (i - middle) / spread);
    }
    for (int i = 0; i < blocks; i++) {
        float rest[TERMS];
        subtract(series->x[i], mean, rest), add_scaled(rest, slope, middle - i);
        add_scaled(windowed[i], rest, weights[i] / sqrtf(noise));
    }
    for (int bin = FIRST_BIN; bin < BINS; bin++) {
        float sums[2][TERMS] = {0};
        for (int i = 0; i < blocks; i++)
            for (int part = 0; part < 2; part++)
                add_scaled(sums[part], windowed[i], waves[part][(unsigned)(bin * i) % SLOW_BLOCKS]);
        memcpy(bins[bin], sums, sizeof sums);
    }
}

// By power iteration.
INLINE void main_direction(float (*bins)[2][TERMS], float *main) {
    for (int i = 0; i < TERMS; i++) main[i] = 1;
    for (int round = 0; round < 6; round++) {
        float next[TERMS] = {0};
        for (int bin = BREATH_FIRST - 2; bin < BREATH_END; bin++)
            for (int part = 0; part < 2; part++) add_scaled(next, bins[bin][part], dot(bins[bin][part], main));
        float size = sqrtf(dot(next, next)) + TINY;
        for (int i = 0; i < TERMS; i++) main[i] = next[i] / size;
    }
}

INLINE float mean_of(const float *powers, int first, int end) {
    float sum = 0;
    for (int i = first; i < end; i++) sum += powers[i];
    return sum / (end - first) + 0.1f;
}

INLINE void measure_breathing(float (*bins)[2][TERMS], const float *main, float *found) {
    float powers[BINS], prominence = 0;
    for (int bin = FIRST_BIN; bin < BINS; bin++) {
        float re = dot(bins[bin][0], main), im = dot(bins[bin][1], main);
        powers[bin] = re * re + im * im;
    }
    for (int band = 0; band < 2; band++)
        found[SPECTRUM_BREATHING + band] = logf(mean_of(powers, BAND_EDGES[band], BAND_EDGES[band + 1]));
    for (int bin = BREATH_FIRST; bin < BREATH_END; bin++) {
        float sides = fmaxf(mean_of(powers, bin / 2, bin - 2), mean_of(powers, bin + 4, bin + 14));
        prominence = fmaxf(prominence, mean_of(powers, bin - 1, bin + 2) / (sides + 2));
    }
    found[SPECTRUM_PROMINENCE] = logf(prominence);
}

// The typical power of the change over `lag` blocks, along `main` or (NULL) in all directions.
INLINE float typical_change(const struct series *series, const float *main, int lag) {
    float roots = 0, pairs = TINY;
    lag = lag < series->blocks / 2 ? lag : series->blocks / 2;
    for (int i = lag; i < series->blocks; i++) {
        if (!series->packets[i] || !series->packets[i - lag]) continue;
        float apart[TERMS];
        subtract(series->x[i], series->x[i - lag], apart);
        float power = main ? dot(apart, main) * dot(apart, main) : dot(apart, apart) / series->directions;
        roots += sqrtf(sqrtf(power / noise_between(series->packets, i, i - lag))), pairs++;
    }
    return 4 * logf(roots / pairs + 0.1f);
}

// The squared change over `lag` blocks, summed over the series.
INLINE float summed_change(const struct series *series, int lag) {
    lanes sums[2] = {0};
    for (int i = lag; i < series->blocks; i++)
        for (int half = 0; half < 2; half++) {
            lanes apart = LANES_AT(series->x[i] + half * LANES) - LANES_AT(series->x[i - lag] + half * LANES);
            sums[half] += apart * apart;
        }
    return lanes_sum(sums[0] + sums[1]);
}

INLINE float change_between(const struct series *series, int a, int b) {
    float apart[TERMS];
    subtract(series->x[a], series->x[b], apart);
    return dot(apart, apart);
}

// A period is no whole number of blocks, so each lag may slide a little towards the next.
INLINE float unrepeated_change(const struct series *series) {
    const int blocks = series->blocks;
    if (3 * SHORTEST_PERIOD > 2 * blocks) return typical_change(series, NULL, SHORTEST_PERIOD);
    float steps[SLOW_BLOCKS] = {0};  // the squared steps, summed up to each block
    for (int i = 1; i < blocks; i++) steps[i] = steps[i - 1] + change_between(series, i, i - 1);
    float least = INFINITY, packets = mean_of(series->packets, 0, blocks);
    float next = summed_change(series, SHORTEST_PERIOD);
    for (int lag = SHORTEST_PERIOD; lag <= LONGEST_PERIOD && 3 * lag <= 2 * blocks; lag++) {
        const int pairs = blocks - lag - 1;
        float here = next - change_between(series, lag, 0), slide = steps[pairs];
        next = summed_change(series, lag + 1);
        // The change is a parabola in how far the lag slides, from `here` to `next`.
        float pull = (here + slide - next) / 2, by = fminf(fmaxf(pull / (slide + TINY), 0), 1);
        least = fminf(least, (here - 2 * by * pull + by * by * slide) * packets / (2 * series->directions * pairs));
    }
    return logf(fmaxf(least, 0.01f));
}

INLINE void analyse(struct slow_past *past) {
    float *found = past->found, whiten[TERMS][TERMS], bins[BINS][2][TERMS], main[TERMS];
    struct series series;
    found[SPECTRUM_BURST] = 0;
    series.directions = whitening(past, whiten);
    calm_series(past, whiten, &series, found);
    transform(&series, bins);
    main_direction(bins, main);
    measure_breathing(bins, main, found);
    for (int i = 0; i < 2; i++) found[SPECTRUM_SWAY + i] = typical_change(&series, main, SWAY_LAGS[i]);
    found[SPECTRUM_UNREPEATED] = unrepeated_change(&series);
}

VECTORISED void measure_spectrum(const struct frame_form *form, const struct second *now, int chain,
                                 const lanes *basis, int elapsed, struct slow_past *past, float *spectrum) {
    add_second(form, now, chain, basis, elapsed, past);
    // A minute's spectrum changes slowly, so the chains take turns.
    past->turn = (past->turn + 1) % form->chains;
    if (past->turn == chain || past->blocks <= LEAST_CALM) analyse(past);
    for (int i = 0; i < SPECTRUM_WIDTH; i++) spectrum[i] += fminf(fmaxf(past->found[i], -30), 30) / form->chains;
}
