#include "statistics.h"

#define MOST_PAIRS 32  // at each lag: neighbouring pairs say much the same
#define BURST_S 0.004f
#define SHORTEST_LAG_S 0.01f  // each further lag is twice the last

// 1 - coherence squared, of two chains whose powers multiply to `both`. A dead chain is still.
INLINE float change(const struct frame_form *form, const float *a, const float *b, float both) {
    float left = 1 - pair_power(chain_dot(form, a, b)) / both;
    return left > LEAST_CHANGE && left < 1 ? left : LEAST_CHANGE;
}

INLINE void between_seconds(const struct frame_form *form, const struct second *now, float *then, float *motion) {
    for (int back = 1; back < 3; back++) {
        memcpy(then, now[now[back].packets ? back : 1].mean, 2 * form->plane * sizeof(float));
        frame_align(form, then, now->mean);
        for (int chain = 0; chain < form->chains; chain++) {
            const float *a = then + chain * form->chain, *b = now->mean + chain * form->chain;
            float both = chain_dot(form, a, a).re * chain_dot(form, b, b).re;
            motion[chain * MOTION_WIDTH + MOTION_SLOW_CHANGE + back - 1] = logf(change(form, a, b, both));
        }
    }
}

// The mean log change at each lag. A lag that no pair of packets has copies the next longer one.
INLINE void between_packets(const struct frame_form *form, const struct second *now, float *motion) {
    const struct second *last = now + 1;
    float t[2 * POOL_MAX_PACKETS];
    const float *frames[2 * POOL_MAX_PACKETS];
    int count = 0, stride = (now->packets + MOST_PAIRS - 1) / MOST_PAIRS;
    for (int back = 1; back >= 0; back--)
        for (int i = 0; i < now[back].packets; i++, count++)
            t[count] = now[back].t[i], frames[count] = frame_at(form, now + back, i);

    for (int lag = POOL_LAGS - 1; lag >= 0; lag--) {
        float aim = lag ? SHORTEST_LAG_S * (1 << (lag - 1)) : 0, slack = lag ? aim / 3 : BURST_S;
        double product[POOL_MAX_CHAINS];  // one logarithm then serves every pair
        for (int chain = 0; chain < form->chains; chain++) product[chain] = 1;
        int pairs = 0;
        for (int i = last->packets, j = 0; i < count; i += stride) {
            while (j + 1 < i && t[i] - (t[j] + t[j + 1]) / 2 >= aim) j++;
            if (fabsf(t[i] - t[j] - aim) > slack) continue;
            for (int chain = 0, at = 0; chain < form->chains; chain++, at += form->chain)
                product[chain] *= change(form, frames[i] + at, frames[j] + at, 1);
            pairs++;
        }
        for (int chain = 0; chain < form->chains; chain++) {
            float *at = motion + chain * MOTION_WIDTH + MOTION_CHANGE + lag;
            at[0] = pairs ? log(product[chain]) / pairs : at[1];
        }
    }
}

VECTORISED void measure_change(const struct frame_form *form, const struct second *seconds,
                               float *scratch, float *motion) {
    between_seconds(form, seconds, scratch, motion);
    between_packets(form, seconds, motion);
}
