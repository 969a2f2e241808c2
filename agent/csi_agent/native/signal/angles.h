// Trigonometry without branches or calls, so that the loops around it vectorise.
#pragma once
#include "vector.h"

// Good to about 2e-6 for angles of up to some thousands of radians.
INLINE void sine_cosine(float radians, float *sine, float *cosine) {
    const float ROUND = 12582912.0f;  // 1.5 * 2^23: adding it drops a float's fraction
    float half_turns = (radians * 0.318309886f + ROUND) - ROUND;
    float x = (radians - half_turns * 3.140625f) - half_turns * 9.67653590e-4f, xx = x * x;
    float sign = (int32_t)half_turns & 1 ? -1.0f : 1.0f;
    // Taylor series, on a quarter turn either side of zero.
    *sine = sign * x * (1 + xx * (-1.0f / 6 + xx * (1.0f / 120 + xx * (-1.0f / 5040 +
                        xx * (1.0f / 362880 - xx * (1.0f / 39916800))))));
    *cosine = sign * (1 + xx * (-1.0f / 2 + xx * (1.0f / 24 + xx * (-1.0f / 720 +
                      xx * (1.0f / 40320 - xx * (1.0f / 3628800))))));
}

// The angle of x + jy, good to about 1e-6; 0 at the origin.
INLINE float arc_tangent(float y, float x) {
    const float PI = 3.14159265f;
    float ax = __builtin_fabsf(x), ay = __builtin_fabsf(y);
    float small = ax < ay ? ax : ay, large = ax < ay ? ay : ax;
    // Taylor series about the nearer of 0 and PI / 4, with its last term trimmed for the rest.
    int far = small > 0.41421356f * large;
    float below = far ? small + large : large;
    float r = (far ? small - large : small) / (below > 0 ? below : 1), rr = r * r;
    float angle = r * (1 + rr * (-1.0f / 3 + rr * (1.0f / 5 + rr * (-1.0f / 7 + rr * (1.0f / 9 +
                       rr * (-1.0f / 11 + rr * (1.0f / 15)))))));
    angle += far ? PI / 4 : 0;
    angle = ax < ay ? PI / 2 - angle : angle;
    angle = x < 0 ? PI - angle : angle;
    return y < 0 ? -angle : angle;
}
