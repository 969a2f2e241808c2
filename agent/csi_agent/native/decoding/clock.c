#include "api/clock.h"

#include <math.h>

static const int64_t SECOND_US = 1000000;
#define PLAIN_STEP_US (30 * SECOND_US)      // A longer step counts only once it is confirmed.
#define WRAPPED_GAP_US (600 * SECOND_US)    // a longer one across a wrap is more likely a reset
#define LONGEST_GAP_US (86400 * SECOND_US)  // a longer one is somebody setting the date
#define ASSUMED_STEP_US 10000
// The parts of an aggregate share a timestamp, so a clock that has run is trusted for longer.
#define STUCK_AFTER 256
#define STUCK_FROM_START_AFTER 2

static int64_t step_between(int64_t from, int64_t to, bool wraps) {
    return wraps ? (int32_t)(uint32_t)(to - from) : to - from;
}

static bool is_plain(int64_t step) { return step >= 0 && step <= PLAIN_STEP_US; }

// A jump takes no time until the next packet shows what it was: a glitch if the old clock carries
// on, a gap in the traffic if it went forward, and otherwise a reset.
static int64_t settle_jump(struct clock *clock, int64_t raw, bool wraps) {
    if (is_plain(step_between(clock->before_jump, raw, wraps))) {
        clock->last = clock->before_jump;
        return 0;
    }
    int64_t gap = step_between(clock->before_jump, clock->last, wraps);
    int64_t longest = clock->last < clock->before_jump ? WRAPPED_GAP_US : LONGEST_GAP_US;
    bool carries_on = step_between(clock->last, raw, wraps) >= 0;
    return carries_on && gap > 0 && gap <= longest ? gap : 0;
}

double clock_tick(struct clock *clock, int64_t raw, bool wraps, double arrival) {
    if (!clock->started)
        *clock =
            (struct clock){.last = raw, .last_arrival = arrival, .repeats = -1, .started = true};
    if (clock->jumped) clock->now_us += settle_jump(clock, raw, wraps);
    int64_t step = step_between(clock->last, raw, wraps);
    clock->repeats = step ? 0 : clock->repeats + (clock->repeats < STUCK_AFTER);
    clock->has_run |= step != 0;
    clock->stuck = clock->repeats >= (clock->has_run ? STUCK_AFTER : STUCK_FROM_START_AFTER);
    clock->jumped = false;

    if (is_plain(step) && !clock->stuck) {
        clock->now_us += step;
    } else if (!isnan(arrival)) {
        clock->now_us +=
            (int64_t)fmin(fmax(arrival - clock->last_arrival, 0) * 1e6, LONGEST_GAP_US);
    } else if (clock->stuck) {
        clock->now_us += ASSUMED_STEP_US;
    } else {
        clock->jumped = true;
        clock->before_jump = clock->last;
    }
    clock->last = raw;
    clock->last_arrival = arrival;
    return (double)clock->now_us / 1e6;
}

size_t clock_ticks(struct clock *clock, double *times, size_t count, bool wraps) {
    size_t stuck = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(times[i])) {
            int64_t raw = llrint(times[i]);
            clock_tick(clock, wraps ? (uint32_t)raw : raw, wraps, NAN);
            stuck += clock->stuck;
        }
        times[i] = (double)clock->now_us / 1e6;
    }
    return stuck;
}
