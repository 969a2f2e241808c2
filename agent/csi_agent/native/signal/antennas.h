// Parts the packets of a sender that switches between antennas, or between any other settings
// that each give the channel a shape of its own.
#pragma once
#include <stdbool.h>

#include "lanes.h"

#define ANTENNA_SHAPES 6
#define ANTENNA_RECENT 3

struct antenna_shape {
    lanes amplitude;  // its smooth part, in the latest packets
    float packets;    // fading
    float jump;       // the squared size of the jumps back to it, or 0 if there were none
};

// All zeros is a fresh start.
struct antennas {
    struct antenna_shape shapes[ANTENNA_SHAPES];
    lanes recent[ANTENNA_RECENT];  // packets, newest first
    float scatter;                 // the median squared distance from a packet to the nearest of those
    int packets, last, followed;
};

// Takes a second's packets and marks those to keep. True if it now follows another antenna.
bool antennas_part(struct antennas *antennas, const lanes *amplitudes, int packets, bool *keep);
