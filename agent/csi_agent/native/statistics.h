// What is measured on a second of aligned frames. `api/pool.h` lays out the results.
#pragma once
#include "frame.h"

#define LEAST_CHANGE 1e-6f  // what single precision can resolve

// The change between packets, and between seconds. `seconds` has three, newest first.
void measure_change(const struct frame_form *form, const struct second *seconds, float *scratch,
                    float *motion);

// The profiles across tones, and the rest of `motion`. `scratch` holds PROFILES planes.
void measure_profiles(const struct frame_form *form, const struct second *now,
                      const float (*cosines)[POOL_MAX_TONES], float *scratch, float *motion,
                      float *shape);
