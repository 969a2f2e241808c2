// How the amplitude's smooth part changes, over spans from an eighth of a second to four seconds.
//
// Bodies change neighbouring tones alike, so a few cosine terms keep their echo and lose most of
// the noise. Whitening by the change from packet to packet then hides whatever jumps at random:
// gain steps, interference, a fan.
#include "statistics.h"

#define EIGHTHS 8
#define NOISE_PACKETS 30  // how many packets the noise's covariance remembers
#define RIDGE 0.02f       // of the mean variance, so that a few packets give a full rank
#define FOLLOWING 0.3f
#define LEAST_POWER 1e-8f

INLINE void add_outer(lanes *matrix, lanes v, float weight) {
    for (int row = 0; row < LANES; row++) matrix[row] += v * (v[row] * weight);
}

INLINE float trace(const lanes *matrix) {
    float sum = LEAST_POWER;
    for (int row = 0; row < LANES; row++) sum += matrix[row][row];
    return sum;
}

INLINE void follow(lanes *matrix, const lanes *latest, float share) {
    for (int row = 0; row < LANES; row++) matrix[row] += share * (latest[row] - matrix[row]);
}

// The log of how many directions carry a covariance's power (its participation ratio).
INLINE float log_rank(const lanes *matrix) {
    lanes squares = {0};
    float scale = 1 / trace(matrix);
    for (int row = 0; row < LANES; row++) squares += matrix[row] * scale * (matrix[row] * scale);
    return -logf(fmaxf(lanes_sum(squares), 1.0f / LANES));
}

// Gauss-Jordan elimination needs no pivoting on a covariance. Gives the mean log pivot.
INLINE float invert(const lanes *covariance, lanes *inverse) {
    lanes left[LANES];
    double determinant = 1;
    float ridge = RIDGE * trace(covariance) / LANES;
    for (int row = 0; row < LANES; row++) {
        left[row] = covariance[row], left[row][row] += ridge;
        inverse[row] = (lanes){0}, inverse[row][row] = 1;
    }
    for (int at = 0; at < LANES; at++) {
        float pivot = left[at][at];
        determinant *= pivot, left[at] /= pivot, inverse[at] /= pivot;
        for (int row = 0; row < LANES; row++) {
            float factor = row == at ? 0 : left[row][at];
            left[row] -= factor * left[at], inverse[row] -= factor * inverse[at];
        }
    }
    return log(determinant) / LANES;
}

struct change {  // summed over pairs of blocks
    lanes covariance[LANES];
    float whitened;
    int pairs;
};

INLINE void compare(struct change *change, const struct block *a, const struct block *b,
                    const lanes *precision) {
    lanes apart = a->sum / a->packets - b->sum / b->packets, turned = {0};
    for (int row = 0; row < LANES; row++) turned += apart[row] * precision[row];
    add_outer(change->covariance, apart, 1);
    change->whitened += lanes_sum(turned * apart) / (LANES / a->packets + LANES / b->packets);
    change->pairs++;
}

INLINE void report(const struct change *change, int span, float *motion) {
    motion[MOTION_AMPLITUDE + span] = logf(trace(change->covariance) / change->pairs);
    motion[MOTION_OVER_NOISE + span] = logf(change->whitened / change->pairs + 0.01f);
}

INLINE void measure_chain(const struct frame_form *form, const struct second *now, int chain,
                          const lanes *basis, struct amplitude_past *past, float *motion) {
    struct block blocks[EIGHTHS] = {0};
    lanes jumps[LANES] = {0}, precision[LANES];
    for (int i = 0; i < now->packets; i++) {
        lanes terms = smooth_amplitude(form, frame_at(form, now, i) + chain * form->chain, basis);
        struct block *block = blocks + (int)fminf(fmaxf(now->t[i] * EIGHTHS, 0), EIGHTHS - 1);
        block->sum += terms, block->packets++;
        if (i || past->seconds) add_outer(jumps, terms - past->packet, 0.5f / now->packets);
        past->packet = terms;
    }
    float opening = 1.0f / ++past->seconds;  // Until then, a running mean is a plain one.
    follow(past->noise, jumps, fmaxf(opening, now->packets / (now->packets + (float)NOISE_PACKETS)));
    motion[MOTION_NOISE] = logf(trace(jumps));
    motion[MOTION_NOISE_FLOOR] = invert(past->noise, precision) + logf(LANES);

    int span = 0;
    for (int count = EIGHTHS; count; count /= 2, span++) {
        struct change change = {0};
        struct block *last = past->blocks + span;
        for (int i = 0; i < count; i++) {
            if (!blocks[i].packets) continue;
            if (last->packets) compare(&change, blocks + i, last, precision);
            *last = blocks[i];
        }
        for (int i = 0; i < count / 2; i++)
            blocks[i] = (struct block){blocks[2 * i].sum + blocks[2 * i + 1].sum,
                                       blocks[2 * i].packets + blocks[2 * i + 1].packets};
        if (past->seconds == 1) continue;
        report(&change, span, motion);
        if (count == EIGHTHS / 2) motion[MOTION_COVERAGE] = (float)change.pairs / count;
        if (count != EIGHTHS / 2 && count != 1) continue;
        int slow = count == 1;
        follow(past->change[slow], change.covariance, FOLLOWING);
        motion[MOTION_RANK + slow] = log_rank(past->change[slow]);
    }
    for (int back = 2; back <= AMPLITUDE_PAST_S && past->seconds > 1; back *= 2, span++) {
        struct change change = {0};
        compare(&change, blocks, past->means + (back < past->seconds ? back : past->seconds - 1) - 1, precision);
        report(&change, span, motion);
    }
    memmove(past->means + 1, past->means, sizeof past->means - sizeof *past->means);
    past->means[0] = blocks[0];
    if (past->seconds > AMPLITUDE_PAST_S + NOISE_PACKETS) past->seconds--;
}

void amplitude_basis(int tones, lanes *basis) {
    for (int k = 0; k < tones; k++)
        for (int term = 0; term < LANES; term++)
            basis[k][term] = cosf((float)M_PI * (term + 1) * (k + 0.5f) / tones) * sqrtf(2.0f / tones);
}

VECTORISED void measure_amplitude(const struct frame_form *form, const struct second *now,
                                  const lanes *basis, struct amplitude_past *past, float *motion) {
    for (int chain = 0; chain < form->chains; chain++)
        measure_chain(form, now, chain, basis, past + chain, motion + chain * MOTION_WIDTH);
}
