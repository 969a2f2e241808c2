// People bend the channel gradually, and never back to just where it was. So a shape that the
// channel jumps back to belongs to the sender. Any packet in doubt is kept, and counts as movement.
#include "antennas.h"

#include "api/pool.h"

#define SAME 10       // times the scatter, within which a packet has a shape
#define APART 25      // and beyond which it has jumped
#define NEAR 0.15f    // of the jump between antennas, within which shapes are one antenna's
#define FOLLOWING 0.4f
#define SETTLED 2.5f  // packets that make a shape more than a stray
#define FADE 0.98f    // each second, so that an antenna is remembered for minutes
#define LOYALTY 4     // Another antenna needs this many times the packets to be followed instead.

INLINE float distance(lanes a, lanes b) { return lanes_sum((a - b) * (a - b)); }

// A running median, in steps that start large.
INLINE void follow_scatter(struct antennas *antennas, lanes amplitude) {
    float away = INFINITY, *scatter = &antennas->scatter;
    for (int i = ANTENNA_RECENT - 1; i >= 0; i--) {
        away = fminf(away, distance(amplitude, antennas->recent[i]));
        antennas->recent[i] = i ? antennas->recent[i - 1] : amplitude;
    }
    antennas->packets += antennas->packets < 1000;
    float step = 1.1f + 4.0f / antennas->packets;
    if (antennas->packets <= ANTENNA_RECENT + 1)
        *scatter = antennas->packets > 2 ? fminf(*scatter, away) : away;
    else
        *scatter *= away > *scatter ? step : 1 / step;
    *scatter = fmaxf(*scatter, 1e-9f);
}

// The room's own changes make several shapes of one antenna. They lie close together.
INLINE void mark_antenna(struct antennas *antennas, lanes amplitude, float jump) {
    for (struct antenna_shape *shape = antennas->shapes; shape < antennas->shapes + ANTENNA_SHAPES; shape++)
        if (distance(amplitude, shape->amplitude) < NEAR * jump) shape->jump = fmaxf(shape->jump, jump);
}

// Gives the packet's shape, which is a new one if it fits none.
INLINE int place(struct antennas *antennas, lanes amplitude) {
    struct antenna_shape *shapes = antennas->shapes;
    float away[ANTENNA_SHAPES], scatter = antennas->scatter;
    float leap = distance(amplitude, antennas->recent[1]);  // from the packet before
    int own = 0, rarest = !antennas->followed, last = antennas->last;
    for (int i = 0; i < ANTENNA_SHAPES; i++) {
        away[i] = shapes[i].packets ? distance(amplitude, shapes[i].amplitude) : INFINITY;
        if (away[i] < away[own]) own = i;
        if (shapes[i].packets < shapes[rarest].packets && i != antennas->followed) rarest = i;
    }
    for (int i = 0; i < ANTENNA_SHAPES; i++)  // Of several that fit, the commonest takes it.
        if (away[i] < SAME * scatter && shapes[i].packets > shapes[own].packets) own = i;

    if (away[own] > SAME * scatter || antennas->packets <= ANTENNA_RECENT) {
        float jump = away[own] < NEAR * shapes[own].jump ? shapes[own].jump : 0;
        shapes[own = rarest] = (struct antenna_shape){.amplitude = amplitude, .jump = jump};
    } else if (leap > APART * fmaxf(away[own], scatter) && own != last &&
               fminf(shapes[own].packets, shapes[last].packets) > SETTLED) {
        mark_antenna(antennas, amplitude, leap);
        mark_antenna(antennas, shapes[last].amplitude, leap);
    }
    shapes[own].amplitude += FOLLOWING * (amplitude - shapes[own].amplitude);
    shapes[own].packets++;
    return antennas->last = own;
}

INLINE bool is_another_antenna(const struct antennas *antennas, const struct antenna_shape *shape, lanes amplitude) {
    const struct antenna_shape *followed = antennas->shapes + antennas->followed;
    float jump = fminf(shape->jump, followed->jump);
    return jump && distance(amplitude, followed->amplitude) > fmaxf(2 * NEAR * jump, SAME * antennas->scatter);
}

VECTORISED bool antennas_part(struct antennas *antennas, const lanes *amplitudes, int packets, bool *keep) {
    struct antenna_shape *shapes = antennas->shapes;
    int places[POOL_MAX_PACKETS], counts[2][ANTENNA_SHAPES] = {0}, others = 0;  // [is another's]
    for (int i = 0; i < packets; i++) {
        follow_scatter(antennas, amplitudes[i]);
        places[i] = place(antennas, amplitudes[i]);
    }
    for (int i = 0; i < packets; i++) {
        bool other = is_another_antenna(antennas, shapes + places[i], amplitudes[i]);
        counts[other][places[i]]++, others += other;
    }
    bool switched = others > LOYALTY * (packets - others);
    for (int i = 0; i < ANTENNA_SHAPES; i++) {
        shapes[i].packets *= FADE;
        // A mark that people's own changes could match would throw their packets away.
        if (shapes[i].jump < APART / 2 * antennas->scatter) shapes[i].jump = 0;
        if (counts[switched][i] > counts[switched][antennas->followed]) antennas->followed = i;
    }
    for (int i = 0; i < packets; i++) keep[i] = !is_another_antenna(antennas, shapes + places[i], amplitudes[i]);
    return switched;
}
