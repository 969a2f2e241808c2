// Eight floats at once, in whatever registers the CPU has: one for AVX, two for NEON or SSE.
#pragma once
#include <math.h>
#include <string.h>

#include "vector.h"

#define LANES 8
typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));
typedef float loose_lanes __attribute__((vector_size(sizeof(lanes)), aligned(4), may_alias));

#define LANES_AT(pointer) (*(loose_lanes *)(pointer))

struct pair {  // one complex number
    float re, im;
};

struct pairs {  // eight of them
    lanes re, im;
};

INLINE float lanes_sum(lanes v) {
    typedef float half __attribute__((vector_size(sizeof(lanes) / 2)));
    half both = (half){v[0], v[1], v[2], v[3]} + (half){v[4], v[5], v[6], v[7]};
    return (both[0] + both[2]) + (both[1] + both[3]);
}

INLINE lanes lanes_root(lanes v) {
    float values[LANES];
    LANES_AT(values) = v;
#pragma omp simd
    for (int i = 0; i < LANES; i++) values[i] = sqrtf(values[i]);
    return LANES_AT(values);
}

// Complex values are kept in two planes: each imaginary part lies `plane` after its real part.
INLINE struct pairs pairs_at(const float *re, int plane) {
    struct pairs z;  // GCC before 9 refuses these in an initialiser
    z.re = LANES_AT(re), z.im = LANES_AT(re + plane);
    return z;
}

INLINE void pairs_put(float *re, int plane, struct pairs z) {
    LANES_AT(re) = z.re, LANES_AT(re + plane) = z.im;
}

// sum + a conj(b)
INLINE struct pairs pairs_add_product(struct pairs sum, struct pairs a, struct pairs b) {
    return (struct pairs){sum.re + (a.re * b.re + a.im * b.im), sum.im + (a.im * b.re - a.re * b.im)};
}

// a conj(b)
INLINE struct pairs pairs_product(struct pairs a, struct pairs b) {
    return (struct pairs){a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im};
}

INLINE struct pairs pairs_of(struct pair z) { return (struct pairs){z.re - (lanes){0}, z.im - (lanes){0}}; }
INLINE struct pairs pairs_scaled(struct pairs z, lanes by) { return (struct pairs){z.re * by, z.im * by}; }
INLINE lanes pairs_power(struct pairs z) { return z.re * z.re + z.im * z.im; }
INLINE struct pair pairs_sum(struct pairs z) { return (struct pair){lanes_sum(z.re), lanes_sum(z.im)}; }
INLINE float pair_power(struct pair z) { return z.re * z.re + z.im * z.im; }

// The number of size 1 at the angle of z.
INLINE struct pair pair_phase(struct pair z) {
    float size = sqrtf(pair_power(z));
    return size > 1e-18f ? (struct pair){z.re / size, z.im / size} : (struct pair){1, 0};
}
